package main

// #include "tokenjig.h"
import "C"

import (
	"fmt"
	"slices"

	"github.com/tokenjig/tokenjig/corpus/capture"
	"github.com/tokenjig/tokenjig/decoder"
)

type recording struct {
	exclusive
	writer *capture.Writer
}

// Close waits for a call in progress, as its handle is already gone.
func (r *recording) Close() error {
	r.Lock()
	defer r.Unlock()
	return r.writer.Close()
}

func guardCapture(h C.tokenjig_capture, report *C.tokenjig_error, body func(*capture.Writer) error) C.tokenjig_status {
	return guard(report, func() error {
		r := lookup[*recording](h, "capture")
		r.enter()
		defer r.Unlock()
		return ofFile(body(r.writer))
	})
}

//export tokenjig_capture_create
func tokenjig_capture_create(engine C.tokenjig_engine, g C.tokenjig_grammar, path, options *C.tokenjig_char,
	out *C.tokenjig_capture, report *C.tokenjig_error,
) C.tokenjig_status {
	return guard(report, func() error {
		require(path != nil && out != nil, "the path or the place for the handle is NULL")
		var o struct {
			Labels    map[string]string `json:"labels"`
			Top       int               `json:"top"`
			Policy    *decoder.Policy   `json:"policy"`
			Prompt    []int32           `json:"prompt"`
			RequestID string            `json:"request_id"`
		}
		readOptions(options, &o)
		w, err := capture.Create(goString(path), engineOf(engine).Tokenizer(), capture.Options{
			Labels: o.Labels, Top: o.Top, Grammar: optionalGrammar(g), Policy: o.Policy, Prompt: o.Prompt, RequestID: o.RequestID,
		})
		if err != nil {
			return ofFile(err)
		}
		return issue(out, &recording{writer: w})
	})
}

//export tokenjig_capture_add
func tokenjig_capture_add(h C.tokenjig_capture, logits *C.tokenjig_logit, count C.size_t, token C.int32_t,
	report *C.tokenjig_error,
) C.tokenjig_status {
	return guardCapture(h, report, func(w *capture.Writer) error {
		return w.Add(decoder.Row{Logits: view[float32](logits, count)}, int32(token))
	})
}

var finishes = []decoder.Finish{
	decoder.FinishEndToken, decoder.FinishStopString, decoder.FinishSchemaComplete, decoder.FinishToolCalls,
	decoder.FinishLength, decoder.FinishCancelled, decoder.FinishEmptySupport, decoder.FinishError,
}

//export tokenjig_capture_commit
func tokenjig_capture_commit(h C.tokenjig_capture, finish *C.tokenjig_char, report *C.tokenjig_error) C.tokenjig_status {
	return guardCapture(h, report, func(w *capture.Writer) error {
		reason := decoder.Finish(goString(finish))
		if reason != "" && !slices.Contains(finishes, reason) {
			return fmt.Errorf("%w: the finish reason is %q; choose from %q", errArgument, reason, finishes)
		}
		return w.Commit(reason)
	})
}
