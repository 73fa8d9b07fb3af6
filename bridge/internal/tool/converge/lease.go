package converge

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare/oracle"
	"github.com/ebrgate/ebrgate/events"
)

// Each gate has a lease: a row with a number, which a job raises before it writes. Every
// transaction of a job begins by locking that row and checking the number. So whoever
// gets the lock knows that no earlier transaction of the gate can still commit, and once
// the number is raised, no earlier job can begin another. No clock is involved.

// ErrDeposed ends a job that has lost its lease. To try it again at once would end the other.
var ErrDeposed = errors.New("another job or ebrgate setup has taken this gate's lease on the target")

// leasePatience is longer than a repair's transaction lasts, unless its process has stopped.
const leasePatience = 2 * compare.MaxPause

// lockLease locks a gate's lease until the transaction ends, and returns its number.
func lockLease(ctx context.Context, s oracle.Session, g events.Gate) (epoch int64, err error) {
	giveUp := time.Now().Add(leasePatience)
	err = compare.Poll(ctx, func() (bool, error) {
		rows, err := s.Texts(ctx, `SELECT epoch FROM ebrgate_target.leases WHERE gate = :1 FOR UPDATE WAIT 1`, string(g))
		switch {
		case oracle.IsBusy(err) && time.Now().After(giveUp):
			return false, fmt.Errorf("a session keeps the row of gate %s in %s.LEASES locked; if it is that of an actuator that has stopped, kill the session", g, Schema)
		case oracle.IsBusy(err):
			return false, nil
		case err != nil:
			return false, err
		case len(rows) == 0:
			return false, fmt.Errorf("gate %s has no row in %s.LEASES: run ebrgate setup", g, Schema)
		}
		epoch = number[int64](rows[0][0])
		return true, nil
	})
	return epoch, err
}

func raiseLease(ctx context.Context, s oracle.Session, g events.Gate) (int64, error) {
	epoch, err := lockLease(ctx, s, g)
	if err == nil {
		_, err = s.Exec(ctx, `UPDATE ebrgate_target.leases SET epoch = :1 WHERE gate = :2`, epoch+1, string(g))
	}
	return epoch + 1, err
}

// takeLease makes the job the gate's one writer, unless it is already.
func (j *job) takeLease(ctx context.Context) error {
	if j.epoch != 0 {
		return nil
	}
	var epoch int64
	err := j.target.Transact(ctx, func(s oracle.Session) (err error) {
		epoch, err = raiseLease(ctx, s, j.gate)
		return err
	})
	if err != nil {
		return onSide("target", err)
	}
	j.epoch = epoch
	// Setup raises every lease, so a catalog that is the same now stays so while the job can write.
	now, err := j.readCatalogFor(ctx, j.gate)
	if err == nil && !now.sameAs(j.catalog) {
		return ErrDeposed
	}
	return err
}

// awaitOtherGatesWrites returns when the transactions that other gates had open have ended.
func (j *job) awaitOtherGatesWrites(ctx context.Context) error {
	for _, g := range j.gates {
		if g.name == j.gate {
			continue
		}
		err := j.target.Transact(ctx, func(s oracle.Session) error {
			_, err := lockLease(ctx, s, g.name)
			return err
		})
		if err != nil {
			return onSide("target", err)
		}
	}
	return nil
}

func (j *job) checkLease(ctx context.Context, s oracle.Session) error {
	epoch, err := lockLease(ctx, s, j.gate)
	if err == nil && epoch != j.epoch {
		return ErrDeposed
	}
	return err
}

// write is a transaction on the ledger's own tables, under the lease.
func (j *job) write(ctx context.Context, do func(oracle.Session) error) error {
	if err := j.takeLease(ctx); err != nil {
		return err
	}
	return onSide("target", j.target.Transact(ctx, func(s oracle.Session) error {
		if err := j.checkLease(ctx, s); err != nil {
			return err
		}
		return do(s)
	}))
}

func (j *job) exec(ctx context.Context, text string, args ...any) error {
	return j.write(ctx, func(s oracle.Session) error {
		_, err := s.Exec(ctx, text, args...)
		return err
	})
}
