package httpfetch_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tarski/tarski/internal/capability/httpfetch"
	"github.com/tarski/tarski/internal/effect"
)

func compressed[W io.WriteCloser](open func(io.Writer) W, text string) string {
	var b bytes.Buffer
	w := open(&b)
	_, _ = io.WriteString(w, text)
	w.Close()
	return b.String()
}

func reply(status int, headers, body string) string {
	return fmt.Sprintf("HTTP/1.1 %d X\r\n%sContent-Length: %d\r\n\r\n%s", status, headers, len(body), body)
}

const gzipped = "Content-Encoding: gzip\r\n"

func TestAReceiptHoldsTheRequestTheResponseAndTheRoute(t *testing.T) {
	url := serveRaw(t, func(c net.Conn, in *bufio.Reader) {
		answer(c, in, reply(201, "X-Tag: a\r\nSet-Cookie: session=1\r\nx-tag: b\r\n", `{"id":9007199254740993}`))
	})
	want := `{"request":{"method":"POST","url":"` + url + `/","headers":{"content-type":"application/json","idempotency-key":"e1"},` +
		`"body":"{\"v\":\"x\"}","idempotency_key":"e1"},` +
		`"response":{"status":201,"headers":{"content-length":"23","x-tag":"a, b"},"body":"{\"id\":9007199254740993}"},` +
		`"egress":{"host":"127.0.0.1","address":"` + strings.TrimPrefix(url, "http://") + `","rule":"base_url"}}`
	if got := newApp(t, local(url), keyed, httpfetch.Env{}).send("x"); string(got.Receipt) != want {
		t.Errorf("got  %s\nwant %s", got.Receipt, want)
	}
}

func TestCompressionLeavesTheReceiptTheSame(t *testing.T) {
	const text = `{"id":"r1"}`
	for _, binding := range []string{get, `request = { method = "GET", path = "/", headers = { Accept-Encoding = "identity" } }`} {
		var want string
		for _, raw := range []string{
			reply(200, "", text),
			reply(200, gzipped, compressed(gzip.NewWriter, text)),
			reply(200, "Content-Encoding: X-GZIP\r\n", compressed(gzip.NewWriter, text[:4])+compressed(gzip.NewWriter, text[4:])),
			reply(200, "Content-Encoding: deflate\r\n", compressed(zlib.NewWriter, text)),
		} {
			url := serveRaw(t, func(c net.Conn, in *bufio.Reader) { answer(c, in, raw) })
			got := newApp(t, local(url), binding, httpfetch.Env{}).send("x")
			expect(t, got, effect.Done, "")
			if want == "" {
				want = field(got, "response")
			} else if field(got, "response") != want {
				t.Errorf("got %s, want %s", field(got, "response"), want)
			}
		}
	}
}

func TestEveryShapeOfResponseHasItsClass(t *testing.T) {
	const limit = 10 << 20
	full := strings.Repeat("a", limit)
	small := compressed(gzip.NewWriter, "hello")
	bomb := strings.Repeat(compressed(gzip.NewWriter, full), 200)
	const chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
	const noReceipt = "\x00"
	for name, c := range map[string]struct {
		raw        string
		outcome    effect.Outcome
		code, body string
	}{
		"interim answers":      {"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\nLink: x\r\n\r\n" + reply(200, "", "a"), effect.Done, "", "a"},
		"chunked":              {chunked + "1\r\na\r\n1\r\nb\r\n0\r\nX-Sum: 1\r\n\r\n", effect.Done, "", "ab"},
		"ended by closing":     {"HTTP/1.0 200 OK\r\n\r\nab", effect.Done, "", "ab"},
		"204 with a coding":    {"HTTP/1.1 204 X\r\n" + gzipped + "\r\n", effect.Done, "", ""},
		"304 with a length":    {"HTTP/1.1 304 X\r\n" + gzipped + "Content-Length: 99999999\r\n\r\n", effect.Refused, "http.status.304", ""},
		"empty with a coding":  {"HTTP/1.1 200 X\r\n" + gzipped + "\r\n", effect.Done, "", ""},
		"a charset as coding":  {reply(200, "Content-Encoding: UTF-8\r\n", "a"), effect.Done, "", "a"},
		"at the cap":           {reply(200, "", full), effect.Done, "", full},
		"at the cap, decoded":  {reply(200, gzipped, compressed(gzip.NewWriter, full)), effect.Done, "", full},
		"over the cap":         {"HTTP/1.1 200 OK\r\n\r\n" + full + "a", effect.Done, "http.response.too_large", noReceipt},
		"said to be over":      {"HTTP/1.1 200 OK\r\nContent-Length: 99999999999\r\n\r\n", effect.Done, "http.response.too_large", noReceipt},
		"gzip bomb":            {reply(200, gzipped, bomb), effect.Done, "http.response.too_large", noReceipt},
		"refusal over the cap": {reply(400, gzipped, bomb), effect.Refused, "http.status.400", noReceipt},
		"not gzip":             {reply(200, gzipped, "this is plain text"), effect.Done, "http.response.undecodable", noReceipt},
		"unknown compression":  {reply(200, "Content-Encoding: br\r\n", "a"), effect.Done, "http.response.undecodable", noReceipt},
		"cut gzip":             {reply(200, gzipped, small[:len(small)-3]), effect.Unknown, "http.connection.lost", noReceipt},
		"cut body":             {"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nab", effect.Unknown, "http.connection.lost", noReceipt},
		"cut chunks":           {chunked + "1\r\na\r\n", effect.Unknown, "http.connection.lost", noReceipt},
		"cut head":             {"HTTP/1.1 200 OK\r\nContent-Le", effect.Unknown, "http.connection.lost", noReceipt},
		"bad chunks":           {chunked + "zz\r\na\r\n", effect.Unknown, "http.response.malformed", noReceipt},
		"not HTTP":             {"220 caf\xe9 \x00 ready\r\n", effect.Unknown, "http.response.malformed", noReceipt},
		"an upgrade":           {"HTTP/1.1 101 Switching\r\n\r\n", effect.Unknown, "http.response.malformed", noReceipt},
		"huge headers":         {reply(200, "X: "+full+"\r\n", ""), effect.Unknown, "http.response.malformed", noReceipt},
		"endless interims":     {strings.Repeat("HTTP/1.1 102 X\r\n\r\n", 1<<16), effect.Unknown, "http.response.malformed", noReceipt},
	} {
		t.Run(name, func(t *testing.T) {
			url := serveRaw(t, func(conn net.Conn, in *bufio.Reader) { answer(conn, in, c.raw) })
			got := newApp(t, local(url), get, httpfetch.Env{}).send("x")
			expect(t, got, c.outcome, c.code)
			if (got.Receipt == nil) != (c.body == noReceipt) || got.Receipt != nil && field(got, "response.body") != c.body {
				t.Errorf("receipt: %.300s", got.Receipt)
			}
			if !utf8.ValidString(got.Detail) {
				t.Errorf("detail: %q", got.Detail)
			}
		})
	}
}

func TestHeadKeepsTheHeadersOfTheBodyItDoesNotGet(t *testing.T) {
	url := serveRaw(t, func(c net.Conn, in *bufio.Reader) {
		answerAll(c, in, "HTTP/1.1 200 OK\r\n"+gzipped+"Content-Length: 99999999\r\n\r\n")
	})
	got := newApp(t, local(url), `request = { method = "head", path = "/" }`, httpfetch.Env{}).send("x")
	if want := `{"content-encoding":"gzip","content-length":"99999999"}`; field(got, "response.headers") != want {
		t.Errorf("got %+v", got)
	}
}

func TestTheTimeoutCoversTheWholeAnswer(t *testing.T) {
	for name, handle := range map[string]http.HandlerFunc{
		"silence": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"an endless body": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			for z := gzip.NewWriter(w); r.Context().Err() == nil; {
				_ = z.Flush()
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := newApp(t, local(serve(t, handle).URL)+`timeout = "300ms"`, get, httpfetch.Env{}).send("x")
			expect(t, got, effect.Unknown, "http.timeout")
		})
	}
}

func TestAnyBytesSurviveTheRoundTrip(t *testing.T) {
	p := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = w.Write(body)
	})
	a := newApp(t, local(p.URL), `request = { method = "PUT", path = "/", body = "$v" }`, httpfetch.Env{})
	for _, text := range []string{"nul \x00", "caf\xe9", "\xed\xa0\x80", "\xed\xa0\x80\xed\xb0\x80", `"\ud800"`, "\u2028😀\ufffd\x7f"} {
		got := a.send(text)
		for _, side := range []string{"request", "response"} {
			body := field(got, side+".body")
			if !utf8.ValidString(text) {
				decoded, _ := base64.StdEncoding.DecodeString(field(got, side+".body_base64"))
				body = string(decoded)
			}
			if body != text {
				t.Errorf("%s: got %q, want %q", side, body, text)
			}
		}
	}
}
