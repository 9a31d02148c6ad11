package journal

// The bits of a status's flags. Stores in the field hold them, and index by them.
const (
	FlagActive = 1 << iota
	FlagOpen
	FlagAttention
	FlagDetached
)

// Flags returns what a store keeps of s as bits.
func (s Status) Flags() (bits int64) {
	for bit, set := range [...]bool{s.Active, s.Open > 0, s.Attention, s.Detached} {
		if set {
			bits |= 1 << bit
		}
	}
	return bits
}

// SetFlags is the reverse of Flags, but for Open, which is a count.
func (s *Status) SetFlags(bits int64) {
	s.Active, s.Attention, s.Detached = bits&FlagActive != 0, bits&FlagAttention != 0, bits&FlagDetached != 0
}
