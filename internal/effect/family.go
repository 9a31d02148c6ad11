package effect

import "strings"

// Family is the tools of another system, each named PREFIX.member. Which names can be called, and
// how each is declared, is fixed like the rest of the registry. Only what is known of them changes,
// so neither an admission nor a replay depends on that system being up.
type Family interface {
	Tool
	// Member returns the offer for a name, and false if it may not be called.
	Member(name string) (Offer, bool)
	// Members returns the names that the system is known to have.
	Members() []string
}

type family struct {
	Family
	tool *registered
}

// RegisterFamily adds a family. A tool that is registered by name comes before any member.
func (r *Registry) RegisterFamily(prefix string, f Family) {
	r.families[prefix] = family{f, r.wrap(Declaration{}, f)}
}

// Member returns the offer for a full name, if a family has it.
func (r *Registry) Member(name string) (Offer, bool) {
	prefix, member, _ := strings.Cut(name, ".")
	f, found := r.families[prefix]
	if !found || r.tools[name] != nil {
		return Offer{}, false
	}
	return f.Member(member)
}

// Members returns the full names that the families are known to have.
func (r *Registry) Members() (names []string) {
	for prefix, f := range r.families {
		for _, member := range f.Members() {
			if name := prefix + "." + member; r.tools[name] == nil {
				names = append(names, name)
			}
		}
	}
	return names
}

func (r *Registry) findMember(name string) *registered {
	o, found := r.Member(name)
	if !found {
		return nil
	}
	prefix, _, _ := strings.Cut(name, ".")
	t := *r.families[prefix].tool
	t.Declaration = o.Declaration
	return &t
}
