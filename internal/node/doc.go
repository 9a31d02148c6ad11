// Package node is the one service behind every surface. It loads lineages, commits what they
// write, dispatches attempts and wakes timers. It owns the goroutines and the clock, and decides
// nothing that a lineage or the queue can.
//
// Each feature has a file, or several with one prefix, that holds its exported methods and the
// requests behind them. These files are what the features stand on:
//
//   - node, session and shutdown: a node's life, from Open through Start to Close.
//   - authority and enter: who may call, and the calls that Close waits for.
//   - command and turn: reading and writing one lineage, which resident keeps in memory.
//   - dispatch and attempt: from the queue's directive to the recorded result.
//   - watch and alarms: what time alone makes due.
//   - listing and locate: going through many lineages, and finding the one that has an id.
//   - forward and cluster: running a request at its lineage's owner, and taking shards on and off.
//   - retry and settings: outlasting a store that fails, and the values kept beside the logs.
package node
