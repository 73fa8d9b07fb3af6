//go:build !cgo

package oracle

import "database/sql"

func isGodror(*sql.Conn) bool { return false }

func fetchOptions(int) []any { return nil }
