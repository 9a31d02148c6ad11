package main

import (
	"testing"

	"github.com/tarski/tarski/bench/internal/suite/suitetest"
)

func TestEveryFeatureGivesTheRightResultThroughEachServer(t *testing.T) {
	o := &options{Options: suitetest.Options(""), callers: 4, size: 2, ways: []string{goAPI, httpAPI, mcpServer}}
	suitetest.Run(t, o.run, "workflows: µs", "MCP, 20 ÷ MCP, 2", "blobs: µs")
}
