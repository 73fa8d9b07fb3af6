//go:build !cgo

package marker

import "database/sql/driver"

// OracleDriver fails, since godror needs cgo.
func OracleDriver(Login) (driver.Connector, error) {
	return nil, &permanentError{ErrNoClient, "this ebrgate was built without cgo", "build it with CGO_ENABLED=1 and a C compiler"}
}
