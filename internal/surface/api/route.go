package api

import (
	"net/http"
	"reflect"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/classify"
)

// route is one method on one path, with what the OpenAPI document says of it.
type route struct {
	method, path, summary string
	// query names the parameters that it takes. Any other is refused.
	query []string
	// in and out are the types of the bodies, or nil.
	in, out reflect.Type
	// public routes need no token.
	public bool
	// need is filled in from needs.
	need access.Verb
	// serve answers, or returns an error having written nothing.
	serve func(*call) error
}

// answering makes a route that answers with JSON, and reads any body by itself.
func answering[Out any](method, path, summary string, answer func(*call) (Out, error), query ...string) route {
	return route{
		method: method, path: path, summary: summary, query: query, out: reflect.TypeFor[Out](),
		serve: func(c *call) error {
			out, err := answer(c)
			if err != nil {
				return err
			}
			if c.reveals {
				out = revealed(out)
			}
			return c.answer(out)
		},
	}
}

func get[Out any](path, summary string, answer func(*call) (Out, error), query ...string) route {
	return answering(http.MethodGet, path, summary, answer, query...)
}

func revealed[Out any](out Out) Out {
	classify.Reveal(&out)
	return out
}

// post makes a route that takes a JSON object and answers with JSON. No body stands for {}.
func post[In, Out any](path, summary string, answer func(*call, In) (Out, error), query ...string) route {
	rt := answering(http.MethodPost, path, summary, func(c *call) (out Out, err error) {
		var in In
		if err := c.decode(&in); err != nil {
			return out, err
		}
		return answer(c, in)
	}, query...)
	rt.in = reflect.TypeFor[In]()
	return rt
}
