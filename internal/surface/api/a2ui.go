package api

import (
	"net/http"
	"time"

	"github.com/tarski/tarski/internal/effect"
)

func a2uiRoutes() []route {
	const path = "/v1/lineages/{name}/a2ui"
	return []route{
		{method: http.MethodGet, path: path, serve: serveClient, summary: "Take the lineage's A2UI function calls, as server-sent events"},
		{method: http.MethodPost, path: path, serve: takeAnswer, summary: "Answer an A2UI function call"},
	}
}

func serveClient(c *call) error {
	s := eventStream{call: c, checked: time.Now()}
	if c.r.Method == http.MethodHead { // it could be given a call, and not pass it on
		s.open()
		return nil
	}
	client, err := c.node.ConnectClient(c.ctx(), c.r.PathValue("name"))
	if err != nil {
		return err
	}
	defer client.Close()
	s.open()
	s.text(LiveComment, "\n\n")
	beat := time.NewTicker(heartbeat)
	defer beat.Stop()
	for s.flush(); !s.over; s.flush() {
		event := ":"
		select {
		case message, connected := <-client.Calls():
			if !connected {
				return nil
			}
			event = "data: " + string(message)
		case <-beat.C:
		case <-c.ctx().Done():
			return nil
		case <-c.node.Stopping():
			return nil
		}
		if err := s.checkToken(); err != nil {
			s.end(err)
			return nil
		}
		s.text(event, "\n\n")
	}
	return nil
}

func takeAnswer(c *call) error {
	message, err := c.text(effect.MaxInput)
	if err == nil {
		err = c.node.AnswerCall(c.ctx(), c.r.PathValue("name"), message)
	}
	if err != nil {
		return err
	}
	return c.answer(struct{}{})
}
