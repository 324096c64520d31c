package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"
)

// jsonFlag adds --json to cmd.
func jsonFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("json", false, "print the result as JSON")
}

// printJSON writes v as one line of JSON that is safe to show on a terminal.
func printJSON(w io.Writer, v any) error {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return err
	}
	return printText(w, line.String())
}

// printText writes text that is safe to show on a terminal.
func printText(w io.Writer, text string) error {
	_, err := io.WriteString(w, safeText(text))
	return err
}

// warnf writes a warning to standard error.
func warnf(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintln(cmd.ErrOrStderr(), "warning:", safeLine(fmt.Sprintf(format, args...)))
}

// safeText escapes what a terminal would obey rather than show, keeping line
// feeds and tabs. Characters get JSON's escapes, so a JSON string keeps its value.
func safeText(s string) string { return escapeControls(s, "\n\t") }

// safeLine is safeText for a value that must stay on its line or in its column.
func safeLine(s string) string { return escapeControls(s, "") }

func escapeControls(s, keep string) string {
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, `\x%02x`, s[0])
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) && !strings.ContainsRune(keep, r):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteString(s[:size])
		}
		s = s[size:]
	}
	return out.String()
}
