package api

// SnapshotSelection names a lineage, or none for all.
type SnapshotSelection struct {
	Lineage string `json:"lineage,omitempty"`
}

// DroppedSnapshots counts those that were removed.
type DroppedSnapshots struct {
	Dropped int `json:"dropped"`
}

func snapshotRoutes() []route {
	return []route{
		post("/v1/snapshots/drop", "Remove the snapshot of one lineage, or of all", func(c *call, in SnapshotSelection) (DroppedSnapshots, error) {
			dropped, err := c.node.DropSnapshots(c.ctx(), in.Lineage)
			return DroppedSnapshots{Dropped: dropped}, err
		}),
	}
}
