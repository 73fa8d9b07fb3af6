package gg

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
)

// Operations asks a running Extract how many row changes it has captured in this
// life, by upper-case table name. GoldenGate's own heartbeats are left out. A
// release that gives no figures, or none that can be read, is [ErrUnsupported].
func (c *Client) Operations(ctx context.Context, p Process) (map[string]int64, error) {
	data, err := sendCommand[statistics](ctx, c, p, "STATS", "TOTAL")
	if err != nil {
		return nil, err
	}
	counts, ok := data.byTable()
	if !ok {
		return nil, fmt.Errorf("%w what %s has captured", ErrUnsupported, p)
	}
	return counts, nil
}

// heartbeatTables begins the names of the tables that an Extract captures unasked.
const heartbeatTables = ".GG_HEARTBEAT"

type statistics struct {
	Schema string `json:"$schema"`
	Stats  []struct {
		SourceTable string
		Operations  []counter
	}
}

// byTable is not ok for a shape that it does not know. That must not pass for
// "nothing was captured", on which a gate may open.
func (s statistics) byTable() (counts map[string]int64, ok bool) {
	counts = map[string]int64{}
	var table string
	for _, entry := range s.Stats {
		rows, counted := rowsOf(entry.Operations)
		if entry.SourceTable != "" { // An entry without one goes on about the table before it.
			table = strings.ToUpper(strings.ReplaceAll(entry.SourceTable, `"`, ""))
		}
		switch {
		case counted && table == "", !counted && entry.SourceTable != "" && len(entry.Operations) > 0:
			return nil, false
		case table != "" && !strings.Contains(table, heartbeatTables):
			counts[table] = max(counts[table], rows) // of several periods, the one since the start
		}
	}
	return counts, s.Stats != nil || s.Schema == "ogg:stats"
}

type counter struct {
	Operation string
	Count     json.Number
}

// rowOperations are the counters of changed rows. Others are totals, or rows that were left out.
var rowOperations = []string{"insert", "update", "delete", "upsert", "truncate"}

func rowsOf(counters []counter) (rows int64, counted bool) {
	for _, c := range counters {
		count, err := c.Count.Float64()
		if err == nil && slices.Contains(rowOperations, strings.TrimSuffix(strings.ToLower(c.Operation), "s")) {
			rows, counted = rows+int64(math.Round(count)), true
		}
	}
	return rows, counted
}
