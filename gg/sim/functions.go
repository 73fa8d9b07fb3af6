package sim

import (
	"cmp"
	"database/sql/driver"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"modernc.org/sqlite"
)

// oracleFunctions is a SQLite driver that knows a few of Oracle's functions. Times are text.
var oracleFunctions = sync.OnceValue(func() *sqlite.Driver {
	d := &sqlite.Driver{}
	register := func(name string, arguments int32, f func(args []driver.Value) (driver.Value, error)) {
		d.MustRegisterDeterministicScalarFunction(name, arguments, func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
			return f(args)
		})
	}
	for _, name := range []string{"SYS_EXTRACT_UTC", "HEXTORAW"} {
		register(name, 1, func(args []driver.Value) (driver.Value, error) { return args[0], nil })
	}
	register("NVL", 2, func(args []driver.Value) (driver.Value, error) {
		if args[0] == nil {
			return args[1], nil
		}
		return args[0], nil
	})
	register("EMPTY_CLOB", 0, func([]driver.Value) (driver.Value, error) { return "", nil })
	register("EMPTY_BLOB", 0, func([]driver.Value) (driver.Value, error) { return []byte{}, nil })
	register("TO_CHAR", -1, toChar)
	register("TO_DATE", 2, toTimestamp)
	register("TO_TIMESTAMP", 2, toTimestamp)
	register("FROM_TZ", 2, func(args []driver.Value) (driver.Value, error) {
		if args[0] == nil {
			return nil, nil
		}
		return text(args[0]) + text(args[1]), nil
	})
	register(atTimeZone, 2, inZone)
	var identity atomic.Int64 // like a sequence, it is part of no transaction
	d.MustRegisterScalarFunction("NEXT_IDENTITY", 0, func(*sqlite.FunctionContext, []driver.Value) (driver.Value, error) { return identity.Add(1), nil })
	d.MustRegisterCollationUtf8(byTime, func(a, b string) int {
		x, xErr := parseTime(a)
		y, yErr := parseTime(b)
		if xErr != nil || yErr != nil {
			return strings.Compare(a, b)
		}
		return x.Compare(y)
	})
	return d
})

const (
	// atTimeZone stands for AT TIME ZONE. It is an operator for which SQLite calls a function, with the right side first.
	atTimeZone = "MATCH"
	// byTime is the collation of dates and timestamps, under which two spellings of a time are equal.
	byTime = "BY_TIME"

	shortestTime = "2006-01-02 15:04:05.999999999"
	offsetLayout = "-07:00"
)

func parseTime(value string) (time.Time, error) {
	for _, layout := range []string{time.DateTime, time.DateTime + "Z07:00", time.DateTime + " Z07:00", time.RFC3339, "2006-01-02T15:04:05", time.DateOnly} {
		if t, err := time.Parse(layout, value); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a timestamp such as 2027-01-01 10:00:00", value)
}

var dateFormat = strings.NewReplacer(`"`, "", "SYYYY", " 2006", "YYYY", "2006", "MM", "01", "DD", "02", "HH24", "15", "MI", "04", "SS", "05",
	"FF9", "000000000", "FF6", "000000", "FF3", "000", "FF", "000000")

func toChar(args []driver.Value) (driver.Value, error) {
	if len(args) == 0 || args[0] == nil {
		return nil, nil
	}
	value, ok := args[0].(string)
	if !ok || len(args) == 1 {
		return text(args[0]), nil // a number, whose format can only be for all its digits
	}
	t, err := parseTime(value)
	if args[1] == "TZR" {
		return t.Format(offsetLayout), err
	}
	return t.UTC().Format(dateFormat.Replace(text(args[1]))), err
}

func toTimestamp(args []driver.Value) (driver.Value, error) {
	if args[0] == nil {
		return nil, nil
	}
	t, err := time.Parse(strings.TrimSpace(dateFormat.Replace(text(args[1]))), strings.TrimSpace(text(args[0])))
	return t.Format(shortestTime), err
}

// inZone knows offsets, and no regions.
func inZone(args []driver.Value) (driver.Value, error) {
	if args[1] == nil {
		return nil, nil
	}
	zone, zoneErr := time.Parse(offsetLayout, text(args[0]))
	t, err := parseTime(text(args[1]))
	return t.In(zone.Location()).Format(shortestTime + offsetLayout), cmp.Or(zoneErr, err)
}
