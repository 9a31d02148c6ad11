package console

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// maxShown is the most of one value that a page shows, in bytes.
const maxShown = 64 << 10

func clip(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}

// pretty indents JSON, and leaves other text as it is. What is too long is cut, and says so.
func pretty(text []byte) string {
	// Indenting grows with the square of the depth, so only what is small and shallow gets it.
	var indented bytes.Buffer
	if len(text) <= maxShown && bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) < 1000 && json.Indent(&indented, text, "", "  ") == nil {
		text = indented.Bytes()
	}
	if len(text) > maxShown {
		return clip(string(text[:maxShown+1]), maxShown) + "\n(cut short: the command line shows all of it)"
	}
	return string(text)
}

type member struct{ Name, Value string }

// members lists the start of a JSON object for a glance. Integers keep every digit.
func members(object []byte) (all []member) {
	const most = 12
	gjson.ParseBytes(object).ForEach(func(name, value gjson.Result) bool {
		if len(all) == most {
			all = append(all, member{"and more", "…"})
			return false
		}
		text := value.Raw
		if value.Type == gjson.String && value.Str != "" {
			text = value.Str
		}
		all = append(all, member{clip(name.String(), 60), clip(text, 160)})
		return true
	})
	return all
}

func stamp(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }

func ago(t time.Time) string {
	d := time.Since(t)
	switch {
	case d.Abs() < 5*time.Second:
		return "just now"
	case d < 0:
		return "in " + span(-d)
	}
	return span(d) + " ago"
}

// atLeast dates what began at some time up to t. If t is recent that says nothing.
func atLeast(t time.Time) string {
	if d := time.Since(t); d >= time.Minute {
		return "for at least " + span(d)
	}
	return ""
}

func span(d time.Duration) string {
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%d s", d/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%d min", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%d h %d min", d/time.Hour, d%time.Hour/time.Minute)
	}
	return fmt.Sprintf("%d days", d/(24*time.Hour))
}

// count groups the digits of a number that is not negative.
func count(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", count(n/1000), n%1000)
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return count(n) + " " + noun
}

// words makes a name such as send_back into a label.
func words(name string) string {
	name = strings.NewReplacer("_", " ", "-", " ").Replace(name)
	return strings.ToUpper(name[:min(1, len(name))]) + name[min(1, len(name)):]
}
