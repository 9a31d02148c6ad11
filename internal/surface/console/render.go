package console

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"html/template"
	"io/fs"
	"net/url"
	"strings"
	"sync"
)

// templates has each page with the layout and the shared parts, by name.
var templates = sync.OnceValue(func() map[string]*template.Template {
	shared := template.Must(template.New("").Funcs(template.FuncMap{
		"link": link, "ago": ago, "atLeast": atLeast, "stamp": stamp, "pretty": pretty, "members": members, "clip": clip, "count": count, "plural": plural,
		"words": words, "digest": digest, "list": func(items ...any) []any { return items },
		"causeOf": causeOf, "holdCause": holdCause, "stateName": stateName,
	}).ParseFS(files, "templates/shared/*.html"))
	names, _ := fs.Glob(files, "templates/*.html") // the pattern is well formed
	all := map[string]*template.Template{}
	for _, name := range names {
		all[name] = template.Must(template.Must(shared.Clone()).ParseFS(files, name))
	}
	return all
})

var assetsDigest = sync.OnceValue(func() string {
	names, _ := fs.Glob(files, "assets/*") // the pattern is well formed
	var all []any
	for _, name := range names {
		content, _ := files.ReadFile(name) // it has just been listed
		all = append(all, content)
	}
	return digest(all...)
})

// write sends nothing unless the whole page can be made.
func (v *visit) write(status int, name string) error {
	var out bytes.Buffer
	if err := templates()["templates/"+name+".html"].ExecuteTemplate(&out, "layout", v); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = v.w.Write(exposed(out.Bytes())) // the browser may have gone
	return nil
}

// link returns the address of a page. Parameters come as names and values.
func link(name string, pairs ...any) string { return address(name, url.Values{}, pairs...) }

func address(name string, query url.Values, pairs ...any) string {
	for i := 0; i+1 < len(pairs); i += 2 {
		key := fmt.Sprint(pairs[i])
		if query.Set(key, fmt.Sprint(pairs[i+1])); query.Get(key) == "" {
			query.Del(key)
		}
	}
	if name == home || name == "" {
		name = "./"
	}
	return strings.TrimSuffix(name+"?"+query.Encode(), "?")
}

// digest names some values in a few characters that fit an element's id.
func digest(parts ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:12])
}
