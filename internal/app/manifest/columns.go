package manifest

import (
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/value"
)

// Column returns the place of a column that this key names, or -1 if the relation has no such column.
func (k *Key) Column(name, relation string, columns []value.Column) int {
	names := value.ColumnNames(columns)
	i := slices.Index(names, name)
	if i < 0 {
		k.Report(diag.New("manifest.column.unknown", "%s has no column %q", relation, name).
			WithHint("it is declared as %s(%s)", relation, strings.Join(names, ", ")).Suggest(name, names))
	}
	return i
}

// Columns returns the places of the columns that an array names, in the order given. It is never nil.
func (k *Key) Columns(relation string, columns []value.Column) []int {
	places := []int{}
	for _, item := range k.Items() {
		name := item.Word("")
		if name == "" {
			continue
		}
		switch i := item.Column(name, relation, columns); {
		case slices.Contains(places, i):
			item.Invalid("%q is listed twice", name)
		case i >= 0:
			places = append(places, i)
		}
	}
	return places
}
