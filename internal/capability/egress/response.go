package egress

import (
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tarski/tarski/internal/effect"
)

// Response is an answer whose body is still to be read.
type Response struct {
	Status int
	// Header describes the decoded body: it loses the Content-Encoding of one that was compressed.
	Header http.Header
	Audit  Audit

	exchange exchange
	// length is that of the decoded body, or -1 if it is not known.
	length  int64
	coding  string
	decoded io.Reader
}

func (r *Response) open(head *http.Response) {
	r.Status, r.Header, r.length = head.StatusCode, head.Header, head.ContentLength
	if head.Body == http.NoBody {
		// For HEAD, 204 and 304 the headers describe a body that is not sent.
		r.length = 0
	} else if r.coding = compression(head.Header); r.coding != "" {
		r.length = -1
		delete(r.Header, "Content-Encoding")
		delete(r.Header, "Content-Length")
	}
}

// compression names the codings that compress. Servers put other things in the header, such as a charset.
func compression(header http.Header) string {
	var codings []string
	for _, line := range header["Content-Encoding"] {
		for coding := range strings.SplitSeq(strings.ToLower(line), ",") {
			switch coding = strings.TrimPrefix(strings.TrimSpace(coding), "x-"); coding {
			case "gzip", "deflate", "br", "zstd", "compress":
				codings = append(codings, coding)
			}
		}
	}
	return strings.Join(codings, ", ")
}

// Read reads the decoded body. Every error but io.EOF is a *Failure.
func (r *Response) Read(p []byte) (n int, err error) {
	if r.decoded == nil {
		r.decoded, err = r.decoder()
	}
	if err == nil {
		n, err = r.decoded.Read(p)
	}
	switch {
	case r.exchange.failed != nil:
		return n, r.exchange.failed
	case err == nil || errors.Is(err, io.EOF):
		return n, err
	case errors.Is(err, io.ErrUnexpectedEOF):
		r.exchange.failed = failure(effect.Unknown, CodeLost, "the %s body was cut short", r.coding)
	default:
		r.exchange.failed = failure(effect.Done, CodeUndecodable, "the body cannot be decoded from %.40s", r.coding)
	}
	return n, r.exchange.failed
}

func (r *Response) decoder() (io.Reader, error) {
	switch r.coding {
	case "":
		return &r.exchange, nil
	case "gzip":
		decoded, err := gzip.NewReader(&r.exchange)
		if err != nil {
			return nil, err
		}
		return decoded, nil
	case "deflate":
		return zlib.NewReader(&r.exchange)
	}
	return nil, errors.ErrUnsupported
}

// ReadAll returns the decoded body, if it has at most limit bytes.
func (r *Response) ReadAll(limit int) ([]byte, *Failure) {
	if r.length > int64(limit) {
		return nil, TooLarge(limit)
	}
	// A stated length is trusted only so far, since it costs the server nothing.
	body := make([]byte, 0, min(r.length, 64<<10)+1)
	for {
		if len(body) == cap(body) {
			body = slices.Grow(body, min(max(len(body), 512), limit+1-len(body)))
		}
		n, err := r.Read(body[len(body):cap(body)])
		switch body = body[:len(body)+n]; {
		case len(body) > limit:
			return nil, TooLarge(limit)
		case errors.Is(err, io.EOF):
			if r.coding != "" {
				r.Header["Content-Length"] = []string{strconv.Itoa(len(body))}
			}
			return body, nil
		case err != nil:
			return nil, r.exchange.failed
		}
	}
}

// Close ends the exchange. The connection is reused only if the body was read to its end.
func (r *Response) Close() { r.exchange.finish() }
