package mcptool

import (
	"encoding/base64"
	"net/http"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// mirror adds the headers in which a schema asks for arguments to be repeated. The SDK would do so
// from its cache of the listing, which is empty for as long as another call is listing.
func mirror(header http.Header, schema, arguments gjson.Result) {
	for name, property := range schema.Get("properties").ForEach {
		argument := arguments.Get(gjson.Escape(name.Str))
		if argument.IsObject() {
			mirror(header, property, argument)
		} else if as := property.Get("x-mcp-header").Str; as != "" && argument.Type != gjson.Null {
			header.Set("Mcp-Param-"+as, headerText(argument))
		}
	}
}

func headerText(argument gjson.Result) string {
	if argument.Type == gjson.Number {
		return strconv.FormatInt(argument.Int(), 10)
	}
	text := argument.String()
	unsafe := strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
	if unsafe || strings.TrimSpace(text) != text || strings.HasPrefix(text, "=?base64?") {
		return "=?base64?" + base64.StdEncoding.EncodeToString([]byte(text)) + "?="
	}
	return text
}
