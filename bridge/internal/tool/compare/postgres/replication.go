package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare"
)

// watermarkTable finds the table, and makes sure that it is nothing but a watermark table.
func (db *DB) watermarkTable(ctx context.Context, name string) (string, error) {
	if sql, found := db.watermarks.Load(name); found {
		return sql.(string), nil
	}
	t, err := db.Describe(ctx, name)
	if err != nil {
		return "", fmt.Errorf("%w; deploy/postgres/watermark.sql makes one", err)
	}
	if len(t.Columns) != 2 || t.Columns[0].Name != "id" || t.Columns[1].Name != "ebrgate_mark" {
		return "", fmt.Errorf("%s is not a watermark table, with the columns id and ebrgate_mark: deploy/postgres/watermark.sql makes one", t.Name)
	}
	db.watermarks.Store(name, t.Name.SQL())
	return t.Name.SQL(), nil
}

// RaiseWatermark implements [compare.WatermarkStore].
func (db *DB) RaiseWatermark(ctx context.Context, table string, atLeast int64) (mark int64, err error) {
	if table, err = db.watermarkTable(ctx, table); err != nil {
		return 0, err
	}
	err = db.pool.QueryRow(ctx, `INSERT INTO `+table+` AS w VALUES (1, $1)
		ON CONFLICT (id) DO UPDATE SET ebrgate_mark = greatest(w.ebrgate_mark + 1, excluded.ebrgate_mark)
		RETURNING ebrgate_mark::bigint`, atLeast).Scan(&mark)
	return mark, err
}

// Watermark implements [compare.WatermarkStore].
func (db *DB) Watermark(ctx context.Context, table string) (mark int64, err error) {
	if table, err = db.watermarkTable(ctx, table); err != nil {
		return 0, err
	}
	err = db.pool.QueryRow(ctx, `SELECT coalesce(max(ebrgate_mark), 0)::bigint FROM `+table+` WHERE id = 1`).Scan(&mark)
	return mark, err
}

// subscriptions follows PostgreSQL's own logical replication by its slots on the source.
type subscriptions struct {
	source, target *DB
	slots          []string
}

// The tables that a subscription lists are the table itself, its partitions, or one that it is a partition of.
const slotsOfTableSQL = `
SELECT DISTINCT subslotname::text FROM pg_subscription s JOIN pg_subscription_rel ON srsubid = s.oid
WHERE subslotname IS NOT NULL AND srrelid IN (
  SELECT to_regclass($1) UNION SELECT relid FROM pg_partition_tree(to_regclass($1))
  UNION SELECT relid FROM pg_partition_ancestors(to_regclass($1)))`

// Subscription follows the subscriptions that carry the tables from the source to
// the target. It returns nil if there is a table that none carries.
func Subscription(ctx context.Context, source, target *DB, tables []compare.Pair) (compare.Replication, error) {
	var offered []string
	s := &subscriptions{source: source, target: target}
	for i, pair := range tables {
		slots, err := target.texts(ctx, slotsOfTableSQL, pair.Target)
		if err == nil && i == 0 && len(slots) > 0 {
			offered, err = source.texts(ctx, `SELECT slot_name::text FROM pg_replication_slots WHERE database = current_database()`)
		}
		if err != nil && !hasState(err, "42", "0A", dataException) { // a wrong name is for Describe to explain
			return nil, fmt.Errorf("look for a subscription: %w", err)
		}
		if slots = slices.DeleteFunc(slots, func(slot string) bool { return !slices.Contains(offered, slot) }); len(slots) == 0 {
			return nil, nil
		}
		s.slots = append(s.slots, slots...)
	}
	return s, nil
}

func (db *DB) texts(ctx context.Context, sql string, args ...any) ([]string, error) {
	rows, _ := db.pool.Query(ctx, sql, args...) // rows has the error too
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

// Await implements [compare.Replication].
func (s *subscriptions) Await(ctx context.Context) error {
	// Taking a transaction id writes a commit record, so that an idle log moves past the position.
	position, err := s.source.texts(ctx, `SELECT pg_current_wal_insert_lsn()::text FROM pg_current_xact_id()`)
	if err != nil {
		return fmt.Errorf("read the source's position: %w", err)
	}
	return compare.Poll(ctx, func() (bool, error) {
		var disabled, copying, passed bool
		err := errors.Join(
			s.target.pool.QueryRow(ctx, `
				SELECT coalesce(bool_or(NOT subenabled), true), coalesce(bool_or(srsubstate <> 'r'), false)
				FROM pg_subscription s JOIN pg_subscription_rel ON srsubid = s.oid WHERE subslotname = ANY ($1::text[])`,
				s.slots).Scan(&disabled, &copying),
			s.source.pool.QueryRow(ctx, `
				SELECT bool_and(coalesce(confirmed_flush_lsn >= $2::pg_lsn, false))
				FROM unnest($1::text[]) wanted LEFT JOIN pg_replication_slots ON slot_name = wanted`,
				s.slots, position[0]).Scan(&passed))
		if err == nil && disabled {
			err = fmt.Errorf("%w: the target's subscription is disabled", compare.ErrBehind)
		}
		return passed && !copying && err == nil, err
	})
}
