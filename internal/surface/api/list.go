package api

import "net/http"

// A long list is one JSON object, laid out so that a reader can pass its items on without parsing them:
//
//	{"head":7,"rows":[
//	{"n":1},
//	{"n":2}
//	]}

// ListEnd is what the last line of a list may add.
type ListEnd struct {
	// Problem is why the list stopped short, after its status had been sent.
	Problem *Problem `json:"problem,omitempty"`
}

// beginList writes the first line: about, whose last member must be an empty array.
func (c *call) beginList(about any) {
	line, _ := Marshal(about) // with no items, it has only strings and numbers
	c.begin(http.StatusOK, "application/json")
	c.write(line[:len(line)-len("]}\n")])
}

// startItem appends what comes before an item.
func startItem(b []byte, first bool) []byte {
	if first {
		return append(b, '\n')
	}
	return append(b, ',', '\n')
}

// endList writes the items that remain, and the last line.
func (c *call) endList(items []byte, cause error) {
	end := []byte("\n]}\n")
	if cause != nil {
		members, _ := Marshal(ListEnd{Problem: new(problemOf(cause))}) // it has only strings and numbers
		end = append([]byte("\n],"), members[1:]...)
	}
	c.write(append(items, end...))
}
