package credential

import (
	"bytes"
	"io"
)

const (
	// widest is how many bytes can stand for one: \u00XX, in each of maxLayers.
	widest = 6 * 6 * 6
	// leastWindow is the least that a Stream takes in at a time.
	leastWindow = 512 << 10
)

// Stream is Scrub for text of any length, in bounded memory.
type Stream struct {
	secret *Secret
	from   io.Reader
	// reach is the length of the longest echo.
	reach int
	// window[:done] has been passed on, and is kept so that what follows is read in its context.
	window bytes.Buffer
	done   int

	out      bytes.Buffer
	err      error
	redacted bool
}

// ScrubStream returns a reader of from with each echo of the secret replaced.
func (s *Secret) ScrubStream(from io.Reader) *Stream {
	stream := &Stream{secret: s, from: from}
	if s != nil {
		stream.reach = widest * len(s.spellings[len(s.spellings)-1])
	}
	return stream
}

// Redacted reports whether an echo has been replaced.
func (s *Stream) Redacted() bool { return s.redacted }

func (s *Stream) Read(p []byte) (int, error) {
	if s.secret == nil {
		return s.from.Read(p)
	}
	for s.out.Len() == 0 {
		if s.err != nil {
			return 0, s.err
		}
		s.advance()
	}
	return s.out.Read(p)
}

// advance passes on all of the next window but its end, where an echo may have begun. If the text
// fails, that end is never passed on.
func (s *Stream) advance() {
	_, s.err = io.CopyN(&s.window, s.from, int64(max(leastWindow, 2*s.reach)))
	text := s.window.String()
	settled := len(text)
	if s.err != io.EOF { //nolint:errorlint // only io.EOF itself is the end
		settled -= s.reach
	}
	for _, echo := range merge(s.secret.find(text, maxLayers)) {
		if echo.end > s.done && echo.start < settled {
			s.out.WriteString(text[s.done:max(s.done, echo.start)])
			s.out.WriteString(Redacted)
			s.done, s.redacted = echo.end, true
		}
	}
	settled = max(settled, s.done)
	s.out.WriteString(text[s.done:settled])
	s.done = min(settled, s.reach)
	s.window.Next(settled - s.done)
}
