package node

import (
	"context"

	"github.com/tarski/tarski/internal/cluster"
)

// answers has every kind of request that another node may send.
func answers() map[string]answer {
	return map[string]answer{
		appendRequest{}.kind().name:    answering[appendRequest],
		callRequest{}.kind().name:      answering[callRequest],
		factsRequest{}.kind().name:     answering[factsRequest],
		startRequest{}.kind().name:     answering[startRequest],
		awaitRequest{}.kind().name:     answering[awaitRequest],
		signalRequest{}.kind().name:    answering[signalRequest],
		cancelRequest{}.kind().name:    answering[cancelRequest],
		receiveRequest{}.kind().name:   answering[receiveRequest],
		changeRequest{}.kind().name:    answering[changeRequest],
		changeAllRequest{}.kind().name: answering[changeAllRequest],
		waiveRequest{}.kind().name:     answering[waiveRequest],
		heedRequest{}.kind().name:      answering[heedRequest],
		rereadRequest{}.kind().name:    answering[rereadRequest],
		controlRequest{}.kind().name:   answering[controlRequest],
		denialRequest{}.kind().name:    answering[denialRequest],
		deleteRequest{}.kind().name:    answering[deleteRequest],
		createdRequest{}.kind().name:   answering[createdRequest],
		ticksRequest{}.kind().name:     answering[ticksRequest],
		lateRequest{}.kind().name:      answering[lateRequest],
		queuesRequest{}.kind().name:    answering[queuesRequest],
		seriesRequest{}.kind().name:    answering[seriesRequest],
		censusRequest{}.kind().name:    answering[censusRequest],
		idleRequest{}.kind().name:      answering[idleRequest],
		answerRequest{}.kind().name:    answering[answerRequest],
		followRequest{}.kind().name:    streaming[followRequest],
		clientRequest{}.kind().name:    streaming[clientRequest],
	}
}

// These answer with no more than that they were done.
var _ = []request[struct{}]{lateRequest{}, ticksRequest{}, answerRequest{}, controlRequest{}, denialRequest{}, idleRequest{}, createdRequest{}, heedRequest{}, rereadRequest{}}

type answer func(context.Context, *Node, cluster.Incoming) error
