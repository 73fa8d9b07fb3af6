package marker

import (
	"context"
	"fmt"

	"github.com/ebrgate/ebrgate/events"
)

var calls = map[events.InstallKind]string{
	events.Started:    `BEGIN ebrgate.install.started(:1, :2); END;`,
	events.Completed:  `BEGIN ebrgate.install.completed(:1, :2); END;`,
	events.RolledBack: `BEGIN ebrgate.install.rolledback(:1, :2); END;`,
}

// Mark commits a marker, or returns the package's [*Refusal]. After any other
// error the marker may have been committed; a repeat is safe and changes nothing.
// An empty gate means the user's own, or else the only one.
func (db *DB) Mark(ctx context.Context, kind events.InstallKind, gate events.Gate, run events.RunID) error {
	call, ok := calls[kind]
	if !ok {
		return fmt.Errorf("%q is not a kind of marker", kind)
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, err := db.sql.ExecContext(ctx, call, string(run), string(gate))
	return explain(err)
}
