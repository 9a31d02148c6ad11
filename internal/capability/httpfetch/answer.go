package httpfetch

import (
	"bytes"
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tarski/tarski/internal/capability/blob"
	"github.com/tarski/tarski/internal/capability/credential"
	"github.com/tarski/tarski/internal/capability/egress"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/value"
)

// maxResponse bounds a response's decoded body.
const maxResponse = 10 << 20

// answer is what a provider sent back.
type answer struct {
	status int
	header http.Header
	body   []byte
	// stored is set in place of body, and redacted if it differs from what was sent.
	stored   *blob.Info
	redacted bool
	// failed says why there is no body.
	failed *egress.Failure
	audit  egress.Audit
	secret *credential.Secret
	// read, unless nil, makes the result of a response that arrived whole.
	read Reader
}

// Answer returns the result that an attempt at req would have on getting this response, whose body
// is already decoded. It opens nothing, and the receipt's egress rule is "fixture".
func Answer(req effect.Request, status int, header http.Header, body []byte, now time.Time) effect.Result {
	return AnswerInto(nil, req, status, header, body, now)
}

// AnswerInto is Answer for a request that may have response = "blob".
func AnswerInto(blobs blob.Store, req effect.Request, status int, header http.Header, body []byte, now time.Time) effect.Result {
	return Reader(nil).answer(blobs, req, status, header, body, now)
}

// Answer is the function Answer for a capability that reads the response itself.
func (read Reader) Answer(req effect.Request, status int, header http.Header, body []byte, now time.Time) effect.Result {
	return read.answer(nil, req, status, header, body, now)
}

func (read Reader) answer(blobs blob.Store, req effect.Request, status int, header http.Header, body []byte, now time.Time) effect.Result {
	sent, ok := decodeRequest(req.Input)
	origin, _, err := egress.SplitURL(sent.url)
	if !ok || err != nil {
		return unreadable
	}
	a := answer{status: status, header: http.Header{}, body: body, audit: egress.Audit{Host: origin.Host, Rule: "fixture"}, read: read}
	for name, values := range header {
		for _, v := range values {
			a.header.Add(name, v)
		}
	}
	if a.isBlob(&sent) {
		a.download(context.Background(), blobs, bytes.NewReader(body))
	} else if len(body) > maxResponse {
		a.failed = egress.TooLarge(maxResponse)
	}
	return a.result(req, &sent, func() time.Time { return now })
}

func (a *answer) result(frozen effect.Request, req *request, now func() time.Time) effect.Result {
	result := classify(req, frozen.Safety, a.status, a.secret.Stamp())
	switch {
	case a.failed == nil && a.read != nil:
		result = a.read(Reply{Status: a.status, Body: a.secret.Scrub(string(a.body)), answer: a, request: req, safety: frozen.Safety})
	case a.failed == nil:
		result.Receipt = a.receipt(frozen.Input)
	case a.failed.Outcome == effect.Unknown || result.Outcome == effect.Done:
		// Half an answer settles nothing, and a success needs its body.
		result = a.failed.Result()
		result.Detail += " (status " + strconv.Itoa(a.status) + ")"
	default:
		result.Detail += "; " + a.failed.Detail
	}
	if result.Outcome != effect.Done {
		result.RetryAfter = retryAfter(a.header, now())
	}
	return result
}

func (a *answer) receipt(input []byte) []byte {
	b := make([]byte, 0, 192+len(input)+64*len(a.header)+len(a.body)*5/4)
	b = append(append(b, `{"request":`...), input...)
	b = a.openResponse(append(b, ','))
	if a.stored != nil {
		b = a.appendBlob(append(b, "},"...))
	} else {
		b = append(appendBody(b, a.secret.Scrub(string(a.body))), '}')
	}
	return a.closeReceipt(b)
}

func (a *answer) openResponse(b []byte) []byte {
	b = strconv.AppendInt(append(b, `"response":{"status":`...), int64(a.status), 10)
	return a.appendHeaders(append(b, `,"headers":`...))
}

func (a *answer) closeReceipt(b []byte) []byte {
	b = value.AppendQuoted(append(b, `,"egress":{"host":`...), a.audit.Host)
	b = value.AppendQuoted(append(b, `,"address":`...), a.audit.Address)
	b = value.AppendQuoted(append(b, `,"rule":`...), a.audit.Rule)
	return append(b, "}}"...)
}

func (a *answer) appendHeaders(b []byte) []byte {
	fields := make([]egress.Field, 0, 16)
	for name, values := range a.header {
		if name = strings.ToLower(name); name != "set-cookie" && name != "set-cookie2" && !a.secret.InName(name) {
			fields = append(fields, egress.Field{Name: name, Value: a.secret.Scrub(strings.Join(values, ", "))})
		}
	}
	sortFields(fields)
	return appendFields(b, fields)
}
