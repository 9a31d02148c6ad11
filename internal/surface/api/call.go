package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/node"
)

const (
	codeRequest = "request.invalid"
	// maxBody has room for a result as large as a receipt.
	maxBody = 16 << 20
	// writeTimeout is for each part of an answer, so that a long wait or a long stream is not cut.
	writeTimeout = 5 * time.Minute
)

// call is one authorised request.
type call struct {
	// reveals is true if the principal has asked for classified values, and may have them.
	reveals bool

	node        *node.Node
	w           http.ResponseWriter
	r           *http.Request
	query       url.Values
	principal   string
	serverToken string
}

func (c *call) ctx() context.Context { return c.r.Context() }

// readQuery is strict because a misspelt filter would otherwise select everything.
func (c *call) readQuery(known []string) (err error) {
	if c.r.URL.RawQuery == "" {
		return nil
	}
	if c.query, err = url.ParseQuery(c.r.URL.RawQuery); err != nil {
		return diag.New(codeRequest, "the query cannot be read: %w", err)
	}
	for name, values := range c.query {
		if !slices.Contains(known, name) {
			return diag.New(codeRequest, "this route has no parameter %.40q", name).Suggest(name, known)
		}
		if len(values) > 1 {
			return diag.New(codeRequest, "the parameter %q is given twice", name)
		}
	}
	return nil
}

// number returns a query parameter that is a whole number, or 0 if it is absent.
func (c *call) number(name string) (uint64, error) {
	text := c.query.Get(name)
	if text == "" {
		return 0, nil
	}
	n, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return 0, diag.New(codeRequest, "%s is %.40q, which is not a whole number", name, text)
	}
	return n, nil
}

// limit returns the size of a page. One that is too large is cut, since the cursor gives the rest.
func (c *call) limit(usual, most int) (int, error) {
	n, err := c.number("limit")
	if n == 0 {
		return usual, err
	}
	return int(min(n, uint64(most))), nil
}

// text returns the body as UTF-8, and refuses one of more than limit bytes.
func (c *call) text(limit int64) ([]byte, error) {
	if c.r.ContentLength > limit {
		return nil, TooLarge(limit)
	}
	body, claimed := diag.Text(http.MaxBytesReader(c.w, c.r.Body, limit)), max(c.r.ContentLength, 0)
	var text bytes.Buffer
	// A buffer that is left to grow takes several times the room. But a length is only a claim, until some of it has come.
	if claimed < trustedLength || arrives(&text, body, claimed/16) {
		text.Grow(int(claimed) - text.Len() + bytes.MinRead)
	}
	_, err := text.ReadFrom(body)
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, TooLarge(limit)
	}
	if err != nil {
		return nil, diag.New(codeRequest, "the body cannot be read: %w", err)
	}
	return text.Bytes(), nil
}

const trustedLength = 64 << 10

// arrives leaves any error for the next read of body, which repeats it.
func arrives(text *bytes.Buffer, body io.Reader, n int64) bool {
	_, err := io.CopyN(text, body, n)
	return err == nil
}

// TooLarge returns the error for a body of more than limit bytes.
func TooLarge(limit int64) *diag.Error {
	return diag.New("request.too_large", "one request may have at most %d MiB", limit>>20).WithClass(diag.TooLarge)
}

func (c *call) decode(into any) error {
	text, err := c.text(maxBody)
	if err != nil || len(bytes.TrimSpace(text)) == 0 {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return diag.New(codeRequest, "the body is not what this route takes: %.200s", err.Error())
	}
	if len(bytes.TrimSpace(text[decoder.InputOffset():])) > 0 {
		return diag.New(codeRequest, "the body goes on after its object")
	}
	return nil
}

func (c *call) answer(out any) error {
	body, err := Marshal(out)
	if err != nil {
		return err
	}
	c.begin(http.StatusOK, "application/json")
	c.write(body)
	return nil
}

func (c *call) begin(status int, contentType string) {
	header := c.w.Header()
	header.Set("Content-Type", contentType)
	header.Set("X-Content-Type-Options", "nosniff")
	c.w.WriteHeader(status)
}

// write reports whether the caller is still there.
func (c *call) write(part []byte) bool {
	_ = http.NewResponseController(c.w).SetWriteDeadline(time.Now().Add(writeTimeout)) // only a socket has one
	_, err := c.w.Write(part)
	return err == nil
}
