package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/tokenjig/tokenjig/internal/api"
)

func TestCommandsAndFlagsStay(t *testing.T) {
	var facts []string
	for _, cmd := range newRootCommand().Commands() {
		facts = append(facts, cmd.Name())
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			facts = append(facts, strings.TrimSpace(fmt.Sprintf("%s --%s %s %s", cmd.Name(), f.Name, f.Value.Type(), f.DefValue)))
			if f.Shorthand != "" {
				facts = append(facts, fmt.Sprintf("%s -%s is --%s", cmd.Name(), f.Shorthand, f.Name))
			}
		})
	}
	api.Hold(t, "testdata/flags.txt", facts)
}
