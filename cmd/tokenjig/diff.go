package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tokenjig/tokenjig/grammar"
	"github.com/tokenjig/tokenjig/internal/userfile"
	"github.com/tokenjig/tokenjig/schemas"
)

func newDiffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Prove what a new revision of a schema or tool list changes",
		Long: `Compare the values that two schemas, or two lists of tools, allow.

NEW is equivalent, wider, narrower or incomparable, or unknown if a limit is
met. Each direction that differs comes with a small document and the keyword
that rejects it. The exit status is 1 unless every old value is still valid.`,
		Example: `  tokenjig diff order-v1.json order-v2.json
  git show HEAD:order.json | tokenjig diff - order.json --json
  tokenjig diff tools-v1.json tools-v2.json`,
		Args: cobra.ExactArgs(2),
	}
	var opts optionFlags
	opts.registerMeaning(cmd)
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		report, err := diffFiles(cmd, &opts, args[0], args[1])
		if err != nil {
			return err
		}
		if *asJSON {
			err = printJSON(cmd.OutOrStdout(), report)
		} else {
			err = printText(cmd.OutOrStdout(), report.text())
		}
		if err == nil && !report.Compatible {
			return errReported
		}
		return err
	}
	return cmd
}

// anyEnvelope lets tools compile. It has no bearing on how they compare.
var anyEnvelope = grammar.Envelope{Forms: []grammar.CallForm{{CallOpen: "<call>", Separator: " ", CallClose: "</call>"}}}

func diffFiles(cmd *cobra.Command, opts *optionFlags, oldSource, newSource string) (*diffReport, error) {
	if oldSource == "-" && newSource == "-" {
		return nil, errors.New("only one of OLD and NEW can be standard input")
	}
	var files [2]schemaFile
	areTools := true
	for i, source := range []string{oldSource, newSource} {
		var err error
		if files[i], err = readSchema(cmd, source); err != nil {
			return nil, err
		}
		areTools = areTools && files[i].fragment == "" && userfile.HoldsTools(files[i].text)
	}
	var revisions [2]*grammar.Grammar
	for i, file := range files {
		var err error
		if areTools {
			revisions[i], err = opts.compileTools(cmd, file, grammar.ToolOptions{Envelope: anyEnvelope})
		} else if revisions[i], err = opts.compileFile(cmd, file); errors.Is(err, grammar.ErrUnsatisfiable) {
			warnf(cmd, "%v", err)
			continue
		}
		if err != nil {
			return nil, err
		}
	}
	return newDiffReport(schemas.Diff(revisions[0], revisions[1])), nil
}

type diffReport struct {
	Name       string           `json:"name,omitempty"` // of a tool
	Relation   schemas.Relation `json:"relation"`
	Compatible bool             `json:"compatible"`
	OnlyOld    string           `json:"only_old,omitempty"`
	NewRejects *rejection       `json:"only_old_rejected_by,omitempty"`
	OnlyNew    string           `json:"only_new,omitempty"`
	OldRejects *rejection       `json:"only_new_rejected_by,omitempty"`
	Undecided  string           `json:"undecided,omitempty"`
	Tools      []*diffReport    `json:"tools,omitempty"`
}

type rejection struct {
	Keyword       string `json:"keyword"`
	SchemaPointer string `json:"schema_pointer"`
	Pointer       string `json:"pointer"`
}

func newDiffReport(c schemas.Comparison) *diffReport {
	r := &diffReport{Relation: c.Relation, Compatible: c.Compatible}
	if w := c.OnlyOld; w != nil {
		r.OnlyOld, r.NewRejects = w.JSON, &rejection{w.Keyword, w.SchemaPointer, w.Pointer}
	}
	if w := c.OnlyNew; w != nil {
		r.OnlyNew, r.OldRejects = w.JSON, &rejection{w.Keyword, w.SchemaPointer, w.Pointer}
	}
	if c.Undecided != nil {
		r.Undecided = c.Undecided.Error()
	}
	for _, tool := range c.Tools {
		report := newDiffReport(tool.Comparison)
		report.Name = tool.Name
		r.Tools = append(r.Tools, report)
	}
	return r
}

func (r *diffReport) text() string {
	var out strings.Builder
	fmt.Fprintln(&out, r.Relation)
	if r.Tools == nil {
		r.writeFindings(&out, "")
	}
	for _, tool := range r.Tools {
		if tool.Relation != schemas.Equivalent {
			fmt.Fprintf(&out, "%s: %s\n", tool.Name, tool.Relation)
			tool.writeFindings(&out, "  ")
		}
	}
	return out.String()
}

func (r *diffReport) writeFindings(out *strings.Builder, indent string) {
	var lines []string
	if r.OnlyOld != "" {
		lines = append(lines, "only old: "+r.OnlyOld, r.NewRejects.text("new"))
	}
	if r.OnlyNew != "" {
		lines = append(lines, "only new: "+r.OnlyNew, r.OldRejects.text("old"))
	}
	if r.Undecided != "" {
		lines = append(lines, "undecided: "+r.Undecided)
	}
	for _, line := range lines {
		fmt.Fprintln(out, indent+safeLine(line))
	}
}

func (r *rejection) text(side string) string {
	text := fmt.Sprintf("  %s rejects %s", side, cmp.Or(r.Pointer, "it"))
	if r.Keyword != "" {
		text += fmt.Sprintf(" by %q", r.Keyword)
	}
	if r.SchemaPointer != "" {
		text += " at " + r.SchemaPointer
	}
	return text
}
