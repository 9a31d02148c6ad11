package webhook

import (
	"bytes"
	"encoding/json"
	"maps"
	"mime"
	"net/url"
	"slices"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/capability/credential"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/value"
)

// minScrubbed is the length below which a secret in a body is likelier a word than an echo.
const minScrubbed = 8

// scrub is for senders that put their token in the body too.
func scrub(body []byte, secrets []*credential.Secret) []byte {
	text := string(body)
	scrubbed := text
	for _, secret := range secrets {
		if len(secret.Header("")) >= minScrubbed {
			scrubbed = secret.Scrub(scrubbed)
		}
	}
	if scrubbed == text {
		return body
	}
	return []byte(scrubbed)
}

// payloadOf returns a body as compact JSON, and whether that is the fields of a form. With a flaw,
// the payload holds the body as it came.
// JSON is taken whatever its content type, which no scheme signs and many clients get wrong.
func payloadOf(body []byte, contentType string) (payload []byte, fields bool, flaw *diag.Error) {
	text := bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\uFEFF")))
	payload, err := compact(text)
	if err != nil && isForm(text, contentType) {
		payload, fields, err = fromForm(string(text))
	}
	if err == nil {
		return payload, fields, nil
	}
	flaw = diag.New("webhook.body.invalid", "the body is neither JSON nor a form: %w", err)
	if utf8.Valid(body) {
		return append(value.AppendQuoted([]byte(`{"body":`), string(body)), '}'), false, flaw
	}
	payload, _ = json.Marshal(map[string][]byte{"body_base64": body}) // bytes always encode
	return payload, false, flaw
}

func compact(text []byte) ([]byte, error) {
	payload := bytes.NewBuffer(make([]byte, 0, len(text)))
	err := json.Compact(payload, text)
	return payload.Bytes(), err
}

func isForm(text []byte, contentType string) bool {
	media, _, _ := mime.ParseMediaType(contentType)
	return media == "application/x-www-form-urlencoded" && bytes.ContainsRune(text, '=') && text[0] != '{' && text[0] != '['
}

// fromForm returns the JSON in a form's lone field "payload", or else an object of its fields.
func fromForm(text string) (payload []byte, fields bool, err error) {
	form, err := url.ParseQuery(text)
	if err != nil {
		return nil, false, err
	}
	if wrapped := form["payload"]; len(form) == 1 && len(wrapped) == 1 {
		payload, err = compact([]byte(wrapped[0]))
		return payload, false, err
	}
	b := []byte{'{'}
	for i, name := range slices.Sorted(maps.Keys(form)) {
		if i > 0 {
			b = append(b, ',')
		}
		b = appendField(append(value.AppendQuoted(b, name), ':'), form[name])
	}
	return append(b, '}'), true, nil
}

// appendField writes text, or an array of it for a field that was given more than once.
func appendField(b []byte, values []string) []byte {
	if len(values) == 1 {
		return value.AppendQuoted(b, values[0])
	}
	b = append(b, '[')
	for _, v := range values {
		b = append(value.AppendQuoted(b, v), ',')
	}
	return append(b[:len(b)-1], ']')
}

func eventID(payload []byte) string { return gjson.GetBytes(payload, "id").Str }
