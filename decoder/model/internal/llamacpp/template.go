//go:build llama

package llamacpp

// libllama's own function knows a fixed list of templates and no tools, so the
// model's Jinja source is run here.

import (
	"cmp"
	"fmt"
	"strconv"
	"sync"

	"github.com/ardanlabs/jinja"

	"github.com/tokenjig/tokenjig/decoder/model/internal/fault"
	"github.com/tokenjig/tokenjig/internal/jsontree"
)

// chatML is what llama-server too applies to a model that has no template.
const chatML = "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}<|im_start|>assistant\n{{ '' }}"

type renderer struct {
	compiled   func() (*jinja.Template, error)
	begin, end string
}

func newRenderer(source, begin, end string) *renderer {
	compile := func() (*jinja.Template, error) { return jinja.Compile(cmp.Or(source, chatML)) }
	return &renderer{sync.OnceValues(compile), begin, end}
}

func (r *renderer) render(input *jsontree.Value) (text string, err error) {
	defer func() {
		// The engine asserts the types of values, which a conversation may not have.
		if p := recover(); p != nil {
			err = fmt.Errorf("%v", p)
		}
		if err != nil {
			err = fmt.Errorf("%w: %.300q", fault.ErrTemplate, err.Error())
		}
	}()
	template, err := r.compiled()
	if err != nil {
		return "", err
	}
	variables := map[string]jinja.Value{
		"add_generation_prompt": jinja.NewBool(true),
		"bos_token":             jinja.NewString(r.begin),
		"eos_token":             jinja.NewString(r.end),
	}
	for _, m := range input.Members {
		variables[m.Key] = jinjaValue(m.Value)
	}
	return template.RenderValues(variables)
}

// jinjaValue keeps the order of keys, which a Go map would lose.
func jinjaValue(v *jsontree.Value) jinja.Value {
	switch v.Kind {
	case jsontree.Bool:
		return jinja.NewBool(v.Bool)
	case jsontree.Number:
		if n, ok := v.Number.Int64(); ok {
			return jinja.NewInt(n)
		}
		f, _ := strconv.ParseFloat(string(v.Number.AppendCompact(nil)), 64)
		return jinja.NewFloat(f)
	case jsontree.String:
		return jinja.NewString(v.Text)
	case jsontree.Array:
		items := make([]jinja.Value, len(v.Items))
		for i, item := range v.Items {
			items[i] = jinjaValue(item)
		}
		return jinja.NewList(items)
	case jsontree.Object:
		dict := jinja.NewDict()
		for _, m := range v.Members {
			dict.AsDict().Set(m.Key, jinjaValue(m.Value))
		}
		return dict
	default:
		return jinja.None()
	}
}
