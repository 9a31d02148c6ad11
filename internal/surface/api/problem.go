package api

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/tarski/tarski/internal/diag"
)

// ProblemType is the content type of a Problem.
const ProblemType = "application/problem+json"

const codeMethod = "route.method"

var statuses = []int{
	diag.Invalid:      http.StatusBadRequest,
	diag.NotFound:     http.StatusNotFound,
	diag.Conflict:     http.StatusConflict,
	diag.TooLarge:     http.StatusRequestEntityTooLarge,
	diag.Busy:         http.StatusTooManyRequests,
	diag.Unauthorized: http.StatusUnauthorized,
	diag.Forbidden:    http.StatusForbidden,
	diag.Refused:      http.StatusFailedDependency,
	diag.Unavailable:  http.StatusServiceUnavailable,
	diag.Failed:       http.StatusInternalServerError,
}

// Notice is something that the caller should know: an error, or a warning beside an answer.
type Notice struct {
	Code     string   `json:"code"`
	Detail   string   `json:"detail"`
	Position diag.Pos `json:"position,omitzero"`
	Excerpt  string   `json:"excerpt,omitempty"`
	Hint     string   `json:"hint,omitempty"`
}

// NoticeOf returns the wire form of e.
func NoticeOf(e *diag.Error) Notice {
	e = e.Masked()
	return Notice{Code: e.Code, Detail: e.Message, Position: e.Pos, Excerpt: e.Excerpt, Hint: e.Hint}
}

// Err is the reverse of NoticeOf.
func (n Notice) Err() *diag.Error {
	return &diag.Error{Code: n.Code, Message: n.Detail, Pos: n.Position, Excerpt: n.Excerpt, Hint: n.Hint}
}

// Problem is an error as RFC 9457 has it.
type Problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Notice
	ToolDetails

	wrapped *diag.Error
}

func (p *Problem) Error() string { return p.Unwrap().Error() }

// Unwrap gives the same error each time, so that a caller can add the name of its file.
func (p *Problem) Unwrap() error {
	if p.wrapped == nil {
		p.wrapped = p.Err()
	}
	return p.wrapped
}

func problemOf(err error) Problem {
	e := diag.From(err)
	status := statuses[e.Class]
	if e.Code == codeMethod {
		status = http.StatusMethodNotAllowed
	}
	return Problem{Title: http.StatusText(status), Status: status, Notice: NoticeOf(e), ToolDetails: toolDetails(err)}
}

// Err returns the error that the server had.
func (p Problem) Err() *diag.Error {
	class := diag.Failed
	if i := slices.Index(statuses, p.Status); i >= 0 {
		class = diag.Class(i)
	}
	p.Detail = cmp.Or(p.Detail, p.Title)
	return p.Notice.Err().WithClass(class)
}

func (c *call) fail(err error) {
	p := problemOf(err)
	if e := diag.From(err); c.reveals {
		p.Detail, p.Excerpt, p.Hint = e.Message, e.Excerpt, e.Hint
	}
	switch p.Status {
	case http.StatusUnauthorized:
		c.w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		c.w.Header().Set("Retry-After", "1")
	}
	body, _ := Marshal(p) // its data was JSON when it was recorded
	c.begin(p.Status, ProblemType)
	c.write(body)
}
