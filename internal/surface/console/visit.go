package console

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
)

const (
	maxForm = 4 << 20
	// liveHeader marks the script's requests, which leave out what never changes.
	liveHeader = "Tarski-Live"
	// pageSize is the number of rows in a list.
	pageSize = 50
	// within is the most lineages that one page loads.
	within = 100
)

// visit is one request, and what templates are given.
type visit struct {
	*console
	w       http.ResponseWriter
	r       *http.Request
	query   url.Values
	session session

	// Principal is nil until the visitor is known.
	Principal *access.Principal
	Section   string
	Live      bool
	// Said is the outcome of the form that led here, and Problem why one was refused.
	Said    string
	Problem *diag.Error
	// Data is the page's own.
	Data any
}

func (c *console) serving(serve func(*visit) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		protect(w.Header())
		v := &visit{console: c, w: w, r: r, query: r.URL.Query()}
		err := v.readForm()
		if err == nil {
			err = serve(v)
		}
		if err != nil {
			v.fail(err)
		}
	}
}

func (v *visit) readForm() error {
	if !v.Posted() {
		return nil
	}
	if err := v.origins.Check(v.r); err != nil {
		return diag.New("console.origin.refused", "the form was sent from another site, so nothing was done").WithClass(diag.Forbidden)
	}
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, maxForm)
	if err := v.r.ParseForm(); err != nil {
		return invalid("the form cannot be read, or is over %d MiB", maxForm>>20)
	}
	return nil
}

func invalid(format string, args ...any) *diag.Error {
	return diag.New("console.request.invalid", format, args...)
}

func (p page) render(v *visit) (err error) {
	v.Section = p.section
	if v.Data, err = p.show(v); err != nil {
		return err
	}
	v.Live = !p.still
	status := http.StatusOK
	if v.Problem != nil {
		status = v.Status(v.Problem)
	}
	return v.write(status, p.name)
}

// submit shows the page again: by a redirect if the form was taken, else with what was typed.
func (p page) submit(v *visit) error {
	said, err := p.act(v)
	if err != nil {
		v.Problem = diag.From(err).Masked()
		return p.render(v)
	}
	v.say(said)
	if p.name == "hold" {
		return v.redirect(link(home)) // a waived hold has no page
	}
	return v.redirect(v.Here())
}

func (v *visit) fail(err error) {
	v.Problem, v.Live, v.Data = diag.From(err).Masked(), false, nil
	status, name := v.Status(err), "problem"
	if status == http.StatusUnauthorized {
		v.w.Header().Set("WWW-Authenticate", "Bearer")
		v.Principal, name = nil, "sign-in"
	}
	if err := v.write(status, name); err != nil {
		http.Error(v.w, v.Problem.Code, http.StatusInternalServerError)
	}
}

// redirect keeps the address relative, as http.Redirect would not.
func (v *visit) redirect(to string) error {
	v.w.Header().Set("Location", to)
	v.w.WriteHeader(http.StatusSeeOther)
	return nil
}

func (v *visit) ctx() context.Context { return node.As(v.r.Context(), v.Principal) }

func (v *visit) polled() bool { return v.r.Header.Get(liveHeader) != "" }

func (v *visit) field(name string) string { return strings.TrimSpace(v.r.PostFormValue(name)) }

// number reads a parameter or field, which is 0 if it is left out.
func (v *visit) number(name string) (uint64, error) {
	text := cmp.Or(v.field(name), v.Query(name), "0")
	n, err := strconv.ParseUint(text, 10, 53)
	if err != nil {
		return 0, invalid("%s is %.40q, which is not a whole number", name, text)
	}
	return n, nil
}

func (v *visit) operator() lineage.Operator {
	return lineage.Operator{Actor: v.Principal.Name, Reason: v.field("reason")}
}

// accountable is operator for a change that needs a reason.
func (v *visit) accountable() (lineage.Operator, error) {
	if v.field("reason") == "" {
		return lineage.Operator{}, invalid("give a reason: it goes on the record, for whoever looks next")
	}
	return v.operator(), nil
}

// Query returns a parameter of the address.
func (v *visit) Query(name string) string { return strings.TrimSpace(v.query.Get(name)) }

// Here returns the page's own address, with some parameters replaced.
func (v *visit) Here(pairs ...any) string {
	return address(strings.TrimPrefix(v.r.URL.Path, "/"), v.r.URL.Query(), pairs...)
}

// Typed returns what was in a field of a form that was refused.
func (v *visit) Typed(form, name string) string {
	if v.field("do") != form {
		return ""
	}
	return v.r.PostFormValue(name)
}

// May reports whether the principal has a verb in a lineage.
func (v *visit) May(verb access.Verb, name string) bool {
	return v.Principal.Check(access.Need{Verb: verb, Lineage: name}) == nil
}

// MayEverywhere reports whether the principal has a verb for what belongs to no one lineage.
func (v *visit) MayEverywhere(verb access.Verb) bool {
	return v.Principal.Check(access.Need{Verb: verb, Store: true}) == nil
}

// Posted reports whether the request brought a form.
func (v *visit) Posted() bool { return v.r.Method == http.MethodPost }

// App returns the app's id.
func (v *visit) App() string { return v.Node.App().ID }
