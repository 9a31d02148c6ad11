package egress

import (
	"io"
	"time"
)

// stride is how much of a long body must arrive within each timeout.
const stride = 256 << 10

// Patient returns the decoded body, under a timeout that starts again with each stride. A download
// of any length then finishes if it keeps moving, and one that trickles does not hold on for ever.
func (r *Response) Patient() io.Reader { return &patient{response: r} }

type patient struct {
	response *Response
	// due is what is left of this stride.
	due int
}

func (p *patient) Read(b []byte) (int, error) {
	if e := &p.response.exchange; p.due <= 0 {
		p.due = stride
		_ = e.conn.socket.SetDeadline(time.Now().Add(e.client.config.Timeout)) // on a closed socket, the read says why
	}
	n, err := p.response.Read(b[:min(len(b), p.due)])
	p.due -= n
	return n, err
}
