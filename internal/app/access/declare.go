package access

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/tarski/tarski/internal/app/manifest"
)

// A name has no space or colon, so it cannot pass for "admin (a person)" or "webhook:NAME".
var principalName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`) })

// reserved are the actors that the runtime itself records.
var reserved = []string{Admin.Name, Local.Name, "schedule", "runtime"}

// Declare reads a [principals] entry, all but its token_ref.
func Declare(entry *manifest.Key) *Principal {
	p := &Principal{Name: entry.Name, allow: map[Verb]globs{}, lineages: everything}
	if !principalName().MatchString(p.Name) {
		entry.Invalid("a principal's name is up to 64 letters and digits, with . _ or - after the first")
	} else if slices.Contains(reserved, strings.ToLower(p.Name)) {
		entry.Invalid("the runtime records %q as an actor of its own", strings.ToLower(p.Name)).WithHint("give the principal another name")
	}
	for _, item := range entry.Need("allow").Items() {
		if word := item.Word(""); word != "" {
			p.grant(item, word)
		}
	}
	if lineages := entry.Get("lineages"); lineages.Set() {
		p.lineages = nil
		for i, item := range lineages.Items() {
			glob := item.Word("*")
			p.lineages = p.lineages.with(item, glob)
			start, _, _ := strings.Cut(glob, "*")
			if i == 0 {
				p.prefix = start
			}
			for !strings.HasPrefix(start, p.prefix) {
				_, size := utf8.DecodeLastRuneInString(p.prefix)
				p.prefix = p.prefix[:len(p.prefix)-size]
			}
		}
	}
	return p
}

func (p *Principal) grant(item *manifest.Key, word string) {
	name, glob, narrowed := strings.Cut(word, ":")
	switch verb := Verb(name); {
	case !slices.Contains(verbs, verb):
		names := make([]string, len(verbs))
		for i, v := range verbs {
			names[i] = string(v)
		}
		item.Errorf("principal.allow.unknown", "%.60q is not one of %s", name, strings.Join(names, ", ")).Suggest(name, names)
	case verb.takesGlob() && glob == "":
		item.Invalid("%s needs a name or a glob after it", verb).WithHint(`"%s:*" allows all`, verb)
	case verb.takesGlob():
		p.allow[verb] = p.allow[verb].with(item, glob)
	case narrowed:
		item.Invalid("%s takes nothing after it", verb).WithHint("narrow it with lineages")
	default:
		p.allow[verb] = everything
	}
}

// with adds a glob, in which * stands for any text.
func (g globs) with(item *manifest.Key, glob string) globs {
	if strings.Trim(glob, "*") == "" {
		return everything
	}
	compiled, err := manifest.Glob(glob)
	if err != nil || strings.ContainsAny(glob, "?[]{}, ") {
		item.Invalid("%.200q is not a name or a glob of names", glob).WithHint("the only wildcard is *, and each glob is an item of its own")
		return g
	}
	return append(g, compiled)
}
