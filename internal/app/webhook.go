package app

import (
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/tarski/tarski/internal/app/manifest"
	"github.com/tarski/tarski/internal/app/mapper"
	"github.com/tarski/tarski/internal/capability/credential"
	"github.com/tarski/tarski/internal/diag"
)

// Scheme is how a webhook's sender proves who it is.
type Scheme string

// The values of verify.
const (
	Standard Scheme = "standard"
	Stripe   Scheme = "stripe"
	GitHub   Scheme = "github"
	Bearer   Scheme = "bearer"
)

const (
	defaultTolerance = 5 * time.Minute
	defaultBodyLimit = 4 << 20
	// githubBodyLimit is just above the largest body that GitHub sends, which it never resends by itself.
	githubBodyLimit = 25 << 20
	maxBodyLimit    = 64 << 20
)

// Webhook is one [webhooks] entry.
type Webhook struct {
	Name, Kind string
	Verify     Scheme
	// Secrets has more than one during a rotation. Any of them will do.
	Secrets   []credential.Ref
	Tolerance time.Duration
	MaxBody   int
	// ID, unless nil, is where a payload has its id, in place of the scheme's own.
	ID *mapper.Field
	// Lineage takes every delivery that lineage_path does not send elsewhere.
	Lineage string

	lineagePath   *mapper.Field
	lineagePrefix string
}

// Route returns the lineage for a compact JSON payload. With a flaw, it is where to quarantine it.
func (w *Webhook) Route(payload []byte) (lineage string, flaw *diag.Error) {
	if w.lineagePath == nil {
		return w.Lineage, nil
	}
	label := w.lineagePath.Label(payload)
	if label == "" {
		return w.Lineage, diag.New("webhook.lineage.missing", "the payload has no text or number at %s", w.lineagePath)
	}
	if err := CheckLineage(w.lineagePrefix + label); err != nil {
		return w.Lineage, diag.From(err)
	}
	return w.lineagePrefix + label, nil
}

var hookName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`) })

func (l *loader) readWebhooks(root *manifest.Key) {
	l.Webhooks = map[string]*Webhook{}
	for _, entry := range root.Get("webhooks").Entries() {
		kind := entry.Need("kind")
		w := &Webhook{
			Name: entry.Name, Kind: l.own(kind, "webhook"),
			Verify:  Scheme(entry.Need("verify").Choice(string(Standard), string(Stripe), string(GitHub), string(Bearer))),
			Secrets: l.readSecretRefs(entry.Need("secret_ref")),
			ID:      mapper.ReadField(entry.Get("id_path")),
		}
		w.readLimits(entry.Get("tolerance"), entry.Get("max_body"))
		w.readRoute(entry.Get("lineage"), entry.Get("lineage_path"), entry.Get("lineage_prefix"))
		if w.Kind != "" {
			l.expectMapper(kind, "webhook.kind.unmapped")
		}
		if !hookName().MatchString(w.Name) {
			entry.Invalid("a webhook's name ends its URL: use up to 64 letters and digits, with . _ or - after the first")
		}
		l.Webhooks[w.Name] = w
	}
}

func (w *Webhook) readLimits(tolerance, maxBody *manifest.Key) {
	if w.Tolerance = tolerance.Duration(defaultTolerance); tolerance.Set() && w.Verify != Standard && w.Verify != Stripe {
		tolerance.Errorf(codeConflict, "a %s delivery has no signed time", w.Verify)
	}
	if w.MaxBody = defaultBodyLimit; w.Verify == GitHub {
		w.MaxBody = githubBodyLimit
	}
	if w.MaxBody = maxBody.Size(w.MaxBody); w.MaxBody > maxBodyLimit {
		maxBody.Invalid("a body may have at most %d MiB", maxBodyLimit>>20)
	}
}

func (w *Webhook) readRoute(lineage, path, prefix *manifest.Key) {
	w.Lineage, w.lineagePath, w.lineagePrefix = lineage.Word("main"), mapper.ReadField(path), prefix.Text()
	checkLineage(lineage, w.Lineage)
	if checkLineage(prefix, w.lineagePrefix+"x"); prefix.Set() && !path.Set() {
		prefix.Errorf(codeConflict, "a prefix goes before the value at lineage_path, which is not set")
	}
}

// readSecretRefs never shows the line, since the mistake may be a secret pasted there.
func (l *loader) readSecretRefs(key *manifest.Key) []credential.Ref {
	if key.Set() && len(key.Items()) == 0 {
		key.Invalid("list at least one reference")
	}
	var refs []credential.Ref
	for _, item := range key.Items() {
		text, _ := item.Any().(string)
		ref, err := credential.ParseRef(text)
		if err == nil && !strings.Contains(text, "$") && !strings.HasPrefix(text, "whsec_") {
			refs = append(refs, ref)
			continue
		}
		problem := diag.New("manifest.value.invalid", "this must be the name of an environment variable, or file:PATH, with no placeholder, and not the secret itself")
		item.Report(problem)
		problem.Excerpt = ""
	}
	l.Secrets = append(l.Secrets, refs...)
	return refs
}
