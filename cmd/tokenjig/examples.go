package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tokenjig/tokenjig/schemas"
)

func newExamplesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "examples [NAME]",
		Short: "List the embedded example schemas, or print one",
		Example: `  tokenjig examples
  tokenjig examples weather > weather.json`,
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: schemas.Names(),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		out := cmd.OutOrStdout()
		switch {
		case len(args) == 1:
			schema, ok := schemas.Lookup(args[0])
			if !ok {
				return fmt.Errorf("no example is named %q; there are %s", args[0], strings.Join(schemas.Names(), ", "))
			}
			return printText(out, string(schema))
		case *asJSON:
			return printJSON(out, schemas.Names())
		default:
			return printText(out, strings.Join(schemas.Names(), "\n")+"\n")
		}
	}
	return cmd
}
