package httpfetch

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/capability/credential"
	"github.com/tarski/tarski/internal/capability/egress"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/value"
)

// authorise puts the credential, if there is one, into a request that is about to be sent.
func (r *Resource) authorise(wire *egress.Request, secret *credential.Secret) *diag.Error {
	switch {
	case secret == nil:
	case r.credentialField == "":
		// The request may have been frozen before this header was the credential's.
		wire.Header = slices.DeleteFunc(wire.Header, func(f egress.Field) bool { return f.Name == r.credentialHeader })
		wire.Header = append(wire.Header, egress.Field{Name: r.credentialHeader, Value: secret.Header(r.credentialHeader)})
	default:
		if err := r.checkBody(wire.Body); err != nil {
			return err
		}
		body := value.AppendQuoted(appendName([]byte{'{'}, r.credentialField), secret.Header(""))
		rest := strings.TrimSpace(strings.TrimSpace(wire.Body)[1:])
		if rest != "}" {
			body = append(body, ',')
		}
		wire.Body = string(body) + rest
	}
	return nil
}

// checkBody refuses a body that has no room for the resource's credential_field.
func (r *Resource) checkBody(body string) *diag.Error {
	if r.credentialField == "" {
		return nil
	}
	object := gjson.Parse(body)
	if !validJSON(body) || !object.IsObject() {
		return invalid("the body must be a JSON object, to carry the credential as %q", r.credentialField)
	}
	for name := range object.ForEach {
		if name.Str == r.credentialField {
			return invalid("the member %q carries a credential, and a request is stored", name.Str).WithHint("leave it out: it is added as the request is sent")
		}
	}
	return nil
}
