package repair

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/base/retry"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/pgtest"
)

// Writers take turns, so the trail's numbers are in commit order. Like GoldenGate,
// the copier writes only the columns that changed, passes over a row that is
// missing, and fails at a duplicate.
const captureSQL = `
CREATE TABLE trail (n bigserial PRIMARY KEY, at timestamptz DEFAULT clock_timestamp(), statement text);
CREATE FUNCTION take_turn() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
CREATE FUNCTION capture() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
  INSERT INTO trail (statement) VALUES (CASE TG_OP
    WHEN 'INSERT' THEN format('INSERT INTO %s SELECT (%L::%1$s).*', TG_RELID::regclass, NEW)
    WHEN 'DELETE' THEN format('DELETE FROM %s WHERE id = %s', TG_RELID::regclass, OLD.id)
    ELSE (SELECT format('UPDATE %s SET %s WHERE id = %s', TG_RELID::regclass, string_agg(format('%I = %L', key, value), ', '), OLD.id)
      FROM jsonb_each_text(to_jsonb(NEW)) WHERE value <> to_jsonb(OLD) ->> key) END);
  RETURN NULL;
END $$;
CREATE TRIGGER turn BEFORE INSERT OR UPDATE OR DELETE ON booking EXECUTE FUNCTION take_turn();
CREATE TRIGGER turn BEFORE INSERT OR UPDATE OR DELETE ON ebrgate.watermark EXECUTE FUNCTION take_turn();
CREATE TRIGGER capture AFTER INSERT OR UPDATE OR DELETE ON booking FOR EACH ROW EXECUTE FUNCTION capture();
CREATE TRIGGER capture AFTER INSERT OR UPDATE OR DELETE ON ebrgate.watermark FOR EACH ROW EXECUTE FUNCTION capture()`

const (
	bookings = 3000
	hot      = 6 // the first rows, whose fares never rest
	lag      = "60 ms"
)

// An airline is a table of bookings under traffic, with a copier that lags.
type airline struct {
	sides
	writers []*testkit.Task
}

func newAirline(t *testing.T) *airline {
	t.Parallel()
	a := &airline{sides: newSides(t)}
	a.both(t, fmt.Sprintf(`CREATE TABLE booking (id int PRIMARY KEY, fare int, paid bool, name text);
		INSERT INTO booking SELECT i, 0, false, 'name ' || i FROM generate_series(1, %d) i`, bookings))
	a.source.Install(t, "watermark.sql", pgtest.Superuser)
	a.target.Install(t, "watermark.sql", pgtest.Superuser)
	a.source.Exec(t, captureSQL)
	every(t, 5*time.Millisecond, a.copy)
	return a
}

// every repeats a step until the task is stopped. A step is never cut short.
func every(t *testing.T, pause time.Duration, step func(context.Context) error) *testkit.Task {
	return testkit.Go(t, func(ctx context.Context) error {
		for range retry.Every(pause).Attempts(ctx) {
			if err := step(context.WithoutCancel(ctx)); err != nil {
				return err
			}
		}
		return nil
	})
}

func (a *airline) copy(ctx context.Context) error {
	var last int64
	var statements string
	err := a.source.Pool.QueryRow(ctx, `SELECT coalesce(max(n), 0), coalesce(string_agg(statement, '; ' ORDER BY n), '')
		FROM trail WHERE at < now() - interval '`+lag+`'`).Scan(&last, &statements)
	if err == nil && last > 0 {
		if _, err = a.target.Pool.Exec(ctx, statements); err == nil {
			_, err = a.source.Pool.Exec(ctx, `DELETE FROM trail WHERE n <= $1`, last)
		}
	}
	return err
}

// startWriters changes fares and flags of the bookings, and adds and deletes others. Names stay.
func (a *airline) startWriters(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, next := range []func() string{
		func() string { return fmt.Sprint("UPDATE booking SET fare = fare + 1 WHERE id <= ", hot) },
		func() string {
			return fmt.Sprintf(`UPDATE booking SET fare = fare + 1 WHERE id = %d; UPDATE booking SET paid = NOT paid WHERE id = %d;
				INSERT INTO booking VALUES (%d, 0, false, 'new') ON CONFLICT DO NOTHING; DELETE FROM booking WHERE id = %d`,
				1+random.IntN(bookings), 1+random.IntN(50), bookings+1+random.IntN(40), bookings+1+random.IntN(40))
		},
	} {
		a.writers = append(a.writers, every(t, 4*time.Millisecond, func(ctx context.Context) error {
			_, err := a.source.Pool.Exec(ctx, next())
			return err
		}))
	}
	testkit.Await(t, "traffic", func() bool { return len(a.target.Texts(t, `SELECT FROM booking WHERE name = 'new'`)) > 0 })
}

func (a *airline) drain(t *testing.T) {
	for _, w := range a.writers {
		w.Stop()
	}
	testkit.Await(t, "the copier", func() bool { return len(a.source.Texts(t, `SELECT FROM trail LIMIT 1`)) == 0 })
}

func (a *airline) start(t *testing.T, args ...string) *testkit.Process {
	return start(t, append(args, "--source", a.source.URL, "--target", a.target.URL, "--table", "booking", "--watermark", "ebrgate.watermark")...)
}

// confirmed lists the differences that diff is sure of, such as "update 7 [name]".
func (a *airline) confirmed(t *testing.T) (found []string) {
	diff := a.start(t, "diff", "--json")
	if code := diff.Wait(); code != 0 && code != 3 {
		t.Fatal(diff.Log())
	}
	for line := range strings.Lines(diff.Stdout()) {
		var d struct {
			Type, Op, Certainty string
			Key, Columns        json.RawMessage
		}
		testkit.OK(t, json.Unmarshal([]byte(line), &d))
		if d.Type == "difference" && d.Certainty == "confirmed" {
			if d.Op != "update" {
				d.Columns = nil
			}
			found = append(found, strings.TrimSpace(fmt.Sprintf("%s %s %s", d.Op, d.Key, d.Columns)))
		}
	}
	slices.Sort(found)
	return found
}

func TestDiffAndRepairUnderTraffic(t *testing.T) {
	a := newAirline(t)
	a.startWriters(t)
	testkit.Equal(t, a.confirmed(t), nil)

	var planted []string
	for _, id := range []int{1, 20, 500, 2998} { // from a row that never rests to one that hardly changes
		a.target.Exec(t, `UPDATE booking SET name = 'wrong' WHERE id = $1`, id)
		a.target.Exec(t, `DELETE FROM booking WHERE id = $1`, id+1)
		a.target.Exec(t, `INSERT INTO booking (id) VALUES ($1)`, -id)
		planted = append(planted, fmt.Sprintf(`update {"id":"%d"} ["name"]`, id), fmt.Sprintf(`insert {"id":"%d"}`, id+1), fmt.Sprintf(`delete {"id":"%d"}`, -id))
	}
	slices.Sort(planted)
	testkit.Equal(t, a.confirmed(t), planted)

	a.start(t, "repair", "--reason", "a test", "-y").Exits(0)
	a.drain(t)
	a.same(t, `SELECT * FROM booking ORDER BY id`)
	a.start(t, "diff").Exits(0)
}

// Every fare is wrong, so the repair and the application write the same column.
func TestARepairKilledUnderTrafficOverwritesNothing(t *testing.T) {
	a := newAirline(t)
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP, syscall.SIGINT} {
		a.target.Exec(t, `UPDATE booking SET fare = -1; TRUNCATE ebrgate.repair_log`)
		a.startWriters(t)
		repair := a.start(t, "repair", "--reason", "a test", "-y")
		testkit.Await(t, "the repair's transaction", func() bool {
			return !repair.Running() || len(a.target.Texts(t, `SELECT FROM pg_stat_activity
				WHERE datname = current_database() AND application_name = 'ebrgate' AND backend_xid IS NOT NULL`)) > 0
		})
		repair.Signal(signal)
		before := a.source.Texts(t, `SELECT fare FROM booking WHERE id = 1`)[0]
		testkit.Await(t, "replication to go on", func() bool {
			return len(a.target.Texts(t, `SELECT FROM booking WHERE id = 1 AND fare > $1::int + 20`, before)) > 0
		})
		repair.Signal(syscall.SIGCONT)
		repair.Wait()
		a.drain(t)

		fares := a.source.Texts(t, `SELECT id, fare FROM booking`)
		for _, row := range a.target.Texts(t, `SELECT id, fare FROM booking WHERE fare <> -1`) {
			if !slices.Contains(fares, row) {
				t.Fatalf("after %s the target has the stale id|fare %s", signal, row)
			}
		}
	}
	a.start(t, "repair", "--reason", "a test", "-y").Exits(0)
	a.same(t, `SELECT * FROM booking ORDER BY id`)
}
