package sandbox

import (
	"context"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/ebrgate/ebrgate/bridge/internal/base/marker"
	"github.com/ebrgate/ebrgate/gg/sim"
	"github.com/ebrgate/ebrgate/gg/sim/simsql"
)

// TargetUser owns the target schema, and sees nothing else.
const TargetUser = sim.TargetSchema

const (
	oraLoginDenied = 1017
	oraNoListener  = 12541
)

// Driver is the [marker.Driver] of a simulated database.
func Driver(l marker.Login) (driver.Connector, error) {
	return simsql.Connector(l.DSN, l.User, l.Password)
}

// SQL runs a script as one transaction in the sandbox of dir, with a replication
// tag if one is given, and writes each result row as a JSON object on a line.
func SQL(ctx context.Context, w io.Writer, dir, user, tag, script string) error {
	if tag != "" {
		script = "CALL DBMS_STREAMS.SET_TAG('" + strings.ReplaceAll(tag, "'", "''") + "');" + script
	}
	results, err := query(ctx, dir, user, script)
	if err != nil {
		return err
	}
	for _, result := range results {
		for _, row := range result.Rows {
			line, err := jsonRow(result.Columns, row)
			if err != nil {
				return err
			}
			if _, err := fmt.Fprintln(w, line); err != nil {
				return err
			}
		}
	}
	return nil
}

func query(ctx context.Context, dir, user, script string) ([]simsql.Result, error) {
	dsn, err := readDSN(dir)
	if err != nil {
		return nil, err
	}
	var password string
	if strings.EqualFold(user, sim.BridgeUser) {
		password = sim.BridgePassword
	}
	results, err := simsql.Run(ctx, dsn, user, password, script)
	if e, ok := errors.AsType[*sim.OraError](err); ok {
		switch e.Code() {
		case oraNoListener:
			return nil, notRunning(dir)
		case oraLoginDenied:
			return nil, fmt.Errorf("the sandbox has no user %q; use %s, %s, a gate's user or %s", user, sim.AppUser, sim.InstallUser, sim.DBA)
		}
	}
	return results, err
}

// jsonRow keeps the columns in the query's order.
func jsonRow(columns []string, values []sim.Value) (string, error) {
	members := make([]string, len(columns))
	for i, column := range columns {
		member, err := json.Marshal(map[string]sim.Value{column: values[i]})
		if err != nil {
			return "", fmt.Errorf("column %s: %w", column, err)
		}
		members[i] = string(member[1 : len(member)-1])
	}
	return "{" + strings.Join(members, ",") + "}", nil
}
