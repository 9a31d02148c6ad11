package app_test

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/pelletier/go-toml/v2"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/app/keys"
	"github.com/tarski/tarski/internal/schema"
)

var described = map[string]*jsonschema.Schema{"tarski.toml": keys.App(), "plugin.toml": keys.Plugin()}

// everyApp has each app in the repository and its docs that loads.
func everyApp(t *testing.T) (apps []app.Files) {
	t.Helper()
	err := filepath.WalkDir("../..", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case slices.Contains([]string{".git", "node_modules", "bad"}, entry.Name()) && entry.IsDir():
			return fs.SkipDir
		case entry.Name() == "tarski.toml":
			files, err := app.Read(filepath.Dir(name))
			apps = append(apps, files)
			return err
		case filepath.Ext(name) == ".md":
			page, err := os.ReadFile(name)
			for _, a := range appsIn(string(page)) {
				apps = append(apps, a.files)
			}
			return err
		}
		return nil
	})
	if err != nil || len(apps) < 30 {
		t.Fatalf("found %d apps: %v", len(apps), err)
	}
	return apps
}

func decodeTOML(t *testing.T, text []byte) map[string]any {
	t.Helper()
	values := map[string]any{}
	must(t, toml.Unmarshal(text, &values))
	return values
}

// validator judges a manifest by the schema's text, as an editor would.
func validator(t *testing.T, manifest string) func(text []byte) error {
	t.Helper()
	compiled, err := schema.Compile("s.json", map[string][]byte{"s.json": keys.JSON(described[manifest])})
	must(t, err)
	return func(text []byte) error {
		asJSON, err := json.Marshal(decodeTOML(t, text))
		if err != nil {
			return err
		}
		return compiled.Validate(asJSON)
	}
}

func TestEveryManifestFitsItsSchema(t *testing.T) {
	apps := everyApp(t)
	for manifest := range described {
		validate := validator(t, manifest)
		for _, files := range apps {
			for name, text := range files {
				if path.Base(name) == manifest {
					if err := validate(text); err != nil {
						t.Errorf("%v in:\n%.300s", err, text)
					}
				}
			}
		}
	}
}

func TestTheSchemaRefusesWhatTheLoaderDoes(t *testing.T) {
	validate := validator(t, "tarski.toml")
	for _, text := range []string{
		`appid = "a"`, `app_id = 1`, `work_queues.q.concurrency = "8"`, `work_queues.q.concurrency = 0`, `work_queues.q.ordering = "lifo"`,
		`resources.http.r.base_uri = "https://example.com"`, `schedules.s.kind = "k"`, `tools.t = { capability = "blob.put", retry = { jitter = "no" } }`,
	} {
		if _, err := app.Load(app.Files{"tarski.toml": []byte(text)}); err == nil || validate([]byte(text)) == nil {
			t.Errorf("the loader or the schema takes %s", text)
		}
	}
	if validator(t, "plugin.toml")([]byte(`capabilities.http_clients = []`)) == nil {
		t.Error("a plugin may list clients")
	}
}

// eachTable visits the tables in a value that take fixed keys. A place has "*" for a name of the user's.
func eachTable(place string, s *jsonschema.Schema, value any, visit func(place string, s *jsonschema.Schema, table map[string]any)) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			if s.Items != nil {
				eachTable(place, s.Items, item, visit)
			}
		}
	case map[string]any:
		if s.Properties != nil {
			visit(place, s, value)
		}
		for _, name := range slices.Sorted(maps.Keys(value)) {
			if member := s.Properties[name]; member != nil {
				eachTable(place+"."+name, member, value[name], visit)
			} else if s.Properties == nil && s.AdditionalProperties != nil {
				eachTable(place+".*", s.AdditionalProperties, value[name], visit)
			}
		}
	}
}

var (
	takesKeys    = regexp.MustCompile(`this table takes ([\w, ]+)`)
	takesChoices = regexp.MustCompile(`(?:is not one of|there are|those that can are) ([\w., ]+)|must be (.+), not `)
	listItem     = regexp.MustCompile(`[\w.]+`)
)

// The loader has no list of its keys, but names those of a table when it meets one that it does not know.
// So this puts a stray key, and a stray choice, into the tables of testdata/keys, which has every sort.
func TestTheSchemaHasTheLoadersKeysAndChoices(t *testing.T) {
	files, err := app.Read("testdata/keys")
	must(t, err)
	load(t, files)
	const stray = "qqqqqqqqqqqqqqqq"
	taken, tables := map[string][]string{}, map[string]*jsonschema.Schema{}
	for name, text := range files {
		root := described[path.Base(name)]
		if root == nil {
			continue
		}
		values := decodeTOML(t, text)
		complaint := func(table map[string]any, key string, list *regexp.Regexp) []string {
			before, edited := maps.Clone(table), maps.Clone(files)
			table[key] = stray
			edited[name], _ = toml.Marshal(values)
			clear(table)
			maps.Copy(table, before)
			_, err := app.Load(edited)
			if err == nil || !list.MatchString(err.Error()) {
				return nil
			}
			listed := strings.Join(list.FindStringSubmatch(err.Error())[1:], "")
			return listItem.FindAllString(strings.ReplaceAll(listed, " or ", ", "), -1)
		}
		eachTable(path.Base(name), root, values, func(place string, s *jsonschema.Schema, table map[string]any) {
			// Bindings and mappers are the same in both files, and some keys belong in only one.
			if strings.Contains(place, ".intents.") || strings.Contains(place, ".mappers") {
				place = strings.Replace(place, "plugin.toml", "tarski.toml", 1)
			}
			taken[place], tables[place] = append(taken[place], complaint(table, stray, takesKeys)...), s
			for key, member := range s.Properties {
				if member.Enum != nil {
					taken[place+"."+key], tables[place+"."+key] = append(taken[place+"."+key], complaint(table, key, takesChoices)...), member
				}
			}
		})
	}
	for place, s := range tables {
		want := slices.Collect(maps.Keys(s.Properties))
		for _, option := range s.Enum {
			want = append(want, option.(string))
		}
		slices.Sort(want)
		if got := slices.Compact(slices.Sorted(slices.Values(taken[place]))); !slices.Equal(got, want) {
			t.Errorf("%s: bring internal/app/keys up to date\nthe loader takes %v\nthe schema has   %v", place, got, want)
		}
	}
	var check func(place string, s *jsonschema.Schema)
	check = func(place string, s *jsonschema.Schema) {
		if s == nil {
			return
		}
		if s.Properties != nil && tables[place] == nil {
			t.Errorf("testdata/keys has no %s", place)
		}
		for name, member := range s.Properties {
			check(place+"."+name, member)
		}
		check(place, s.Items)
		check(place+".*", s.AdditionalProperties)
	}
	check("tarski.toml", described["tarski.toml"])
}
