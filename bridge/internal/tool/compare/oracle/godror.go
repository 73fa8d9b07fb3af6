//go:build cgo

package oracle

import (
	"database/sql"

	"github.com/godror/godror"
)

func isGodror(conn *sql.Conn) (is bool) {
	_ = conn.Raw(func(driverConn any) error {
		_, is = driverConn.(godror.Conn)
		return nil
	})
	return is
}

func fetchOptions(rows int) []any {
	return []any{godror.FetchArraySize(rows), godror.PrefetchCount(rows)}
}
