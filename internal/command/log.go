package command

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarski/tarski/internal/surface/api"
	"github.com/tarski/tarski/internal/surface/client"
)

func logCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{Use: "log", Short: "Print a lineage's records", Args: takes(0, 0)}
	after := cmd.Flags().Uint64("after", 0, "start after this `head`")
	limit := cmd.Flags().Uint64("limit", 0, "print at most this `many` (default all)")
	follow := cmd.Flags().BoolP("follow", "f", false, "go on to print records as they are stored")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *follow {
			return e.followLog(cmd.Context(), *after, *limit)
		}
		query := client.Query{"after": strconv.FormatUint(*after, 10), "limit": strconv.FormatUint(*limit, 10)}
		list, err := e.api.List(cmd.Context(), client.Path("lineages", e.oneLineage(), "log"), query, new(api.Log))
		if err != nil {
			return err
		}
		defer list.Close()
		records, empty := recordListing(e), true
		defer records.end("")
		err = list.Each(func(item []byte) error {
			empty = false
			return e.printRecord(records, item)
		})
		if err == nil && empty && *after == 0 {
			e.warnEmpty()
		}
		return err
	}
	return cmd
}

func (e *env) followLog(ctx context.Context, after, limit uint64) error {
	records, printed := recordListing(e), uint64(0)
	f := follower{env: e, last: strconv.FormatUint(after, 10), table: func() *table { return records.table }}
	f.each = func(_ string, item []byte) error {
		err := e.printRecord(records, item)
		if printed++; err == nil && printed == limit {
			return errEnough
		}
		return err
	}
	return f.run(ctx)
}

func (e *env) printRecord(records listing[api.Record], item []byte) error {
	if e.json {
		return e.printRaw(item)
	}
	var r api.Record
	if err := json.Unmarshal(item, &r); err != nil {
		return err
	}
	return records.add(r)
}

func recordListing(e *env) listing[api.Record] {
	return newListing(e, "HEAD TIME KIND STATE DETAIL", func(r api.Record) []string {
		detail := brief(string(r.Payload))
		if r.Detail != "" {
			detail = brief(string(r.Detail)) + " " + detail
		}
		if r.Reason != "" {
			detail = r.Actor + ": " + brief(string(r.Reason)) + " " + detail
		}
		return []string{strconv.FormatUint(r.Head, 10), moment(r.Time), r.Kind, strings.TrimSpace(r.State + " " + r.Code), detail}
	})
}
