package egress

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/tarski/tarski/internal/diag"
)

// Request is what one exchange sends.
type Request struct {
	Method string
	// URL is absolute and already escaped.
	URL    string
	Header []Field
	Body   string
	// Repeatable says that losing the request to a stale connection would cost only a retry.
	Repeatable bool
	// Overdue, if set, is asked once connected. If it says so, nothing is sent.
	Overdue func() bool
}

// Field is a header, with its name in lower case.
type Field struct{ Name, Value string }

// CheckMethod refuses what is not a method, and those that tunnel or reflect a request.
func CheckMethod(method string) *diag.Error {
	if !httpguts.ValidHeaderFieldName(method) || method == http.MethodConnect || method == http.MethodTrace {
		return diag.New(CodeInvalid, "%.40q is not a method that can be sent", method)
	}
	return nil
}

// Check refuses a field that would not arrive as it is, or would change how the message is framed.
// Its error does not quote the value.
func (f Field) Check() *diag.Error {
	switch f.Name {
	case "host", "content-length", "transfer-encoding", "connection", "keep-alive", "upgrade", "te", "trailer", "expect":
		return diag.New(CodeInvalid, "the header %s belongs to the connection and cannot be set", f.Name)
	}
	switch {
	case !httpguts.ValidHeaderFieldName(f.Name):
		return diag.New(CodeInvalid, "%.80q is not a header name", f.Name)
	case !httpguts.ValidHeaderFieldValue(f.Value):
		return diag.New(CodeInvalid, "the header %s holds a line break or another control character", f.Name)
	case strings.Trim(f.Value, " \t") != f.Value:
		return diag.New(CodeInvalid, "the header %s starts or ends with a space, which HTTP drops", f.Name)
	}
	return nil
}

// Has reports whether a header is among fields.
func Has(fields []Field, name string) bool {
	return slices.ContainsFunc(fields, func(f Field) bool { return f.Name == name })
}

// check returns where the request goes, if nothing in it can break out of its place.
func (r *Request) check() (o Origin, target string, err *diag.Error) {
	if o, target, err = SplitURL(r.URL); err != nil {
		return o, "", err
	}
	if strings.ContainsFunc(target, func(r rune) bool { return r <= ' ' || r >= 0x7f || r == '#' }) {
		return o, "", diag.New(CodeInvalid, "the URL is not escaped")
	}
	if !strings.HasPrefix(target, "/") {
		target = "/" + target
	}
	for _, f := range r.Header {
		if err := f.Check(); err != nil {
			return o, "", err
		}
	}
	return o, target, CheckMethod(r.Method)
}

func (r *Request) appendHead(b []byte, o Origin, target string) []byte {
	b = append(append(append(b, r.Method...), ' '), target...)
	b = append(o.appendAuthority(append(b, " HTTP/1.1\r\nHost: "...)), "\r\n"...)
	for _, f := range r.Header {
		// Some servers still match names by their customary capitals.
		for i, c := range []byte(f.Name) {
			if 'a' <= c && c <= 'z' && (i == 0 || f.Name[i-1] == '-') {
				c -= 'a' - 'A'
			}
			b = append(b, c)
		}
		b = append(append(append(b, ": "...), f.Value...), "\r\n"...)
	}
	if !Has(r.Header, "user-agent") {
		b = append(b, "User-Agent: tarski\r\n"...)
	}
	// A range of a compressed body could not be decoded, and HEAD is asked for the plain length.
	if !Has(r.Header, "accept-encoding") && !Has(r.Header, "range") && r.Method != http.MethodHead {
		b = append(b, "Accept-Encoding: gzip\r\n"...)
	}
	if r.Body != "" || r.Method == http.MethodPost || r.Method == http.MethodPut || r.Method == http.MethodPatch {
		b = append(strconv.AppendInt(append(b, "Content-Length: "...), int64(len(r.Body)), 10), "\r\n"...)
	}
	return append(b, "\r\n"...)
}
