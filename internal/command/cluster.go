package command

import (
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/tarski/tarski/internal/cluster"
	"github.com/tarski/tarski/internal/surface/client"
)

func clusterCommand(e *env) *cobra.Command {
	status := &cobra.Command{Use: "status", Short: "List the nodes, and how many shards each owns", Args: takes(0, 0)}
	status.RunE = func(cmd *cobra.Command, _ []string) error {
		var s cluster.Status
		if err := e.api.Get(cmd.Context(), client.Path("cluster"), nil, &s); err != nil {
			return err
		}
		err := newListing(e, "NODE STATE SHARDS SESSION HOST PID ADDRESS APP LAST_BEAT", func(n cluster.NodeStatus) []string {
			return []string{
				strconv.FormatInt(n.Node, 10), n.State, strconv.Itoa(n.Shards), strconv.Itoa(n.Session), n.Host, strconv.Itoa(n.PID), n.Address,
				n.App[max(len(n.App)-12, 0):], (time.Duration(n.SilentMS) * time.Millisecond).String() + " ago",
			}
		}).all(s.Nodes, "no nodes")
		if s.Unowned > 0 && len(s.Nodes) > 0 {
			e.remark("%d of %d shards have no owner", s.Unowned, s.Shards)
		}
		return err
	}
	return group("cluster", "Inspect the nodes that share a PostgreSQL store", status)
}
