package app

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tarski/tarski/internal/app/manifest"
	"github.com/tarski/tarski/internal/capability/a2a"
	"github.com/tarski/tarski/internal/capability/credential"
	"github.com/tarski/tarski/internal/capability/httpfetch"
	"github.com/tarski/tarski/internal/capability/mcptool"
	"github.com/tarski/tarski/internal/effect"
)

var (
	// remoteName has no dot, since one parts a server's name from its tool's.
	remoteName   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`) })
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	schemaDigest = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[0-9a-f]{32}$`) })
)

func (l *loader) readRemotes(root *manifest.Key) {
	l.MCP, l.A2A = map[string]*mcptool.Resource{}, map[string]*a2a.Resource{}
	for _, entry := range root.Get("resources").Get("mcp").Entries() {
		l.MCP[entry.Name] = l.readServer(entry)
	}
	for _, entry := range root.Get("resources").Get("a2a").Entries() {
		r := &a2a.Resource{
			Name: entry.Name, Description: entry.Get("description").Text(),
			PollInterval: entry.Get("poll_interval").Duration(30 * time.Second), Deadline: entry.Get("deadline").Duration(24 * time.Hour),
			Mode: readMode(entry), Idempotent: entry.Get("idempotent").Bool(false), Internal: entry.Get("internal").Bool(false),
		}
		r.HTTP, r.URL = l.readEndpoint(entry, "a2a:")
		r.URL = strings.TrimRight(r.URL, "/")
		r.Retry, r.Queue = l.readRemoteTerms(entry)
		l.A2A[entry.Name] = r
		if root.Get("tools").Get(entry.Name).Set() {
			entry.Errorf("tool.duplicate", "a peer is a tool, and there is also a [tools.%s]", entry.Name)
		}
	}
}

// readEndpoint declares the HTTP resource behind a remote, and returns its name and its URL.
func (l *loader) readEndpoint(entry *manifest.Key, prefix string) (name, url string) {
	name, config := prefix+entry.Name, readResource(entry)
	if l.HTTP[name] != nil {
		entry.Invalid("an http resource may not be named %q beside this one", name)
	}
	if config.CredentialField != "" {
		entry.Get("credential_field").Invalid("this protocol takes its credential in a header")
	}
	entry.Need("base_url")
	resource, problems := httpfetch.NewResource(name, config)
	reportAll(entry, problems)
	l.HTTP[name] = resource
	return name, strings.TrimSpace(config.BaseURL)
}

func (l *loader) readRemoteTerms(entry *manifest.Key) (effect.RetryPolicy, *effect.QueuePolicy) {
	if !remoteName().MatchString(entry.Name) {
		entry.Invalid("this name is up to 64 letters, digits, _ and -")
	}
	calls := &Intent{Retry: new(effect.DefaultRetry()), Queue: new(effect.DefaultQueue(entry.Name))}
	l.readPolicies(entry, entry.Name, calls)
	return *calls.Retry, calls.Queue
}

func readMode(entry *manifest.Key) effect.Mode {
	if mode := entry.Get("mode").Choice("undeclared", string(effect.Journaled), string(effect.Ambient)); mode != "undeclared" {
		return effect.Mode(mode)
	}
	return effect.Undeclared
}

func (l *loader) readServer(entry *manifest.Key) *mcptool.Resource {
	r := &mcptool.Resource{Name: entry.Name, Tools: map[string]mcptool.Policy{}}
	if entry.Get("command").Set() {
		l.readCommand(entry, r)
	} else {
		r.HTTP, r.URL = l.readEndpoint(entry, "mcp:")
		r.Timeout, r.PerTenant = l.HTTP[r.HTTP].Timeout(), strings.Contains(entry.Get("credential_ref").Word(""), "${tenant}")
	}
	r.Retry, r.Queue = l.readRemoteTerms(entry)
	if allowed := entry.Get("allowed_tools"); allowed.Set() {
		r.Allowed = []string{}
		for _, item := range allowed.Items() {
			if _, err := path.Match(item.Word(""), ""); err != nil {
				item.Invalid("this is neither a name nor a pattern such as read_*")
			}
			r.Allowed = append(r.Allowed, item.Word(""))
		}
	}
	internal := entry.Get("internal").Bool(false)
	r.Unlisted = mcptool.Policy{Internal: internal}
	for _, tool := range entry.Get("tools").Entries() {
		if err := r.Allows(tool.Name); err != nil {
			tool.Report(err)
		}
		p := mcptool.Policy{
			Mode: readMode(tool), Idempotent: tool.Get("idempotent").Bool(false), ReadOnly: tool.Get("read_only").Bool(false),
			Internal: tool.Get("internal").Bool(internal), Schema: tool.Get("schema_digest").Word(""),
		}
		if key := tool.Get("on_error"); key.Set() {
			if p.OnError = new(effect.Unknown); key.Choice("unknown", "refused") == "refused" {
				p.OnError = new(effect.Refused)
			}
		}
		if p.Schema != "" && !schemaDigest().MatchString(p.Schema) {
			tool.Get("schema_digest").Invalid("a digest is 32 hexadecimal digits").WithHint("tarski tools list --json shows it")
		}
		r.Tools[tool.Name] = p
	}
	return r
}

func (l *loader) readCommand(entry *manifest.Key, r *mcptool.Resource) {
	command := entry.Get("command")
	r.Command, r.Timeout = []string{}, entry.Get("timeout").Duration(30*time.Second)
	if _, listed := command.Any().([]any); !listed || len(command.Items()) == 0 {
		command.Invalid("a command is a list of the program and its arguments, and no shell reads it").WithHint(`as in ["node", "server.js"]`)
	}
	for _, item := range command.Items() {
		r.Command = append(r.Command, item.Text())
	}
	if url := entry.Get("base_url"); url.Set() {
		url.Invalid("a server has a command or a base_url, not both")
	}
	r.Env, r.Inherit, r.Secrets = readTexts(entry.Get("env")), entry.Get("inherit_env").Words(), map[string]credential.Ref{}
	for _, key := range slices.Concat(entry.Get("env").Entries(), entry.Get("secret_env").Entries()) {
		if !variableName.MatchString(key.Name) {
			key.Invalid("this cannot name an environment variable")
		}
	}
}

// readCommandSecrets comes last, when every secret of the app's own is known. A command is given none of those.
func (l *loader) readCommandSecrets(root *manifest.Key) {
	own := slices.Clone(l.Secrets)
	isOwn := func(name string) bool {
		ref, _ := credential.ParseRef(name) // the zero Ref is nobody's
		return strings.HasPrefix(strings.ToUpper(name), "TARSKI_") || slices.Contains(own, ref)
	}
	for _, entry := range root.Get("resources").Get("mcp").Entries() {
		r := l.MCP[entry.Name]
		if r.Command == nil {
			continue
		}
		for _, key := range entry.Get("secret_env").Entries() {
			if refs := l.readSecretRefs(key); len(refs) > 1 {
				key.Invalid("a variable has one value")
			} else if len(refs) == 1 && isOwn(key.Items()[0].Text()) {
				key.Errorf(codeOwnSecret, "this is one of the runtime's own secrets, which no command is given")
			} else if len(refs) == 1 {
				r.Secrets[key.Name] = refs[0]
			}
		}
		for _, item := range entry.Get("inherit_env").Items() {
			ref, _ := credential.ParseRef(item.Word(""))
			if isOwn(item.Word("")) {
				item.Errorf(codeOwnSecret, "this is one of the runtime's own secrets, which no command is given")
			} else if slices.ContainsFunc(slices.Collect(maps.Values(l.HTTP)), func(h *httpfetch.Resource) bool { return h.Sends(ref) }) {
				item.Errorf(codeOwnSecret, "this is a resource's credential").WithHint("if the command needs it too, name it under secret_env, which keeps it out of results")
			}
		}
	}
}

const codeOwnSecret = "mcp.env.secret"
