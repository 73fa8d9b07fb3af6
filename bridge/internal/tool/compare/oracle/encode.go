package oracle

import (
	"cmp"
	"database/sql"
	"fmt"
	"math/bits"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare"
)

// A statement is SQL and its binds: each a string, a []byte or an [sql.NullFloat64].
// Oracle takes an empty string or []byte for NULL.
type statement struct {
	text  strings.Builder
	binds []any
}

func (s *statement) add(parts ...string) {
	for _, part := range parts {
		s.text.WriteString(part)
	}
}

// bind returns the placeholder of a new bind. Oracle binds in the order of the text, whatever the numbers.
func (s *statement) bind(value any) string {
	s.binds = append(s.binds, value)
	return ":" + strconv.Itoa(len(s.binds))
}

// value binds the content of a field's value, which must fit, and returns its expression.
func (s *statement) value(f compare.Field, data string, null bool) string {
	switch {
	case isLOB(f) && data == "" && !null && f.Kind == compare.Bytes:
		return "EMPTY_BLOB()"
	case isLOB(f) && data == "" && !null:
		return "EMPTY_CLOB()"
	case f.Kind == compare.Bytes:
		return s.bind([]byte(data))
	case f.Kind == compare.Number:
		return "CAST(" + s.bind(data) + " AS NUMBER)"
	case f.Kind == compare.Boolean:
		return "CAST(" + s.bind(booleanDigits.Replace(data)) + " AS NUMBER)"
	case f.Kind == compare.Float:
		x, _ := strconv.ParseFloat(data, f.Size)
		return s.bind(sql.NullFloat64{Float64: x, Valid: !null})
	case isTime(f):
		return s.time(f, data)
	case isYearToMonth(f):
		return "TO_YMINTERVAL(" + s.bind(data) + ")"
	case f.Kind == compare.Native:
		return "TO_DSINTERVAL(" + s.bind(data) + ")"
	}
	return s.bind(data)
}

var booleanDigits = strings.NewReplacer("true", "1", "false", "0")

func isTime(f compare.Field) bool {
	return f.Kind == compare.Timestamp || f.Kind == compare.Instant || f.Kind == compare.Zoned
}

// timeParts are a canonical time's date and clock, fraction, era and zone.
var timeParts = regexp.MustCompile(`^(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)(?:\.(\d{1,9}))?( BC)?(?: (\S+))?$`)

func (s *statement) time(f compare.Field, data string) string {
	text, zone := "", "+00:00"
	if parts := timeParts.FindStringSubmatch(data); parts != nil {
		if text = parts[1]; f.Type != "DATE" {
			text += "." + (parts[2] + "000000000")[:9]
		}
		if parts[3] != "" {
			text = "-" + text
		}
		if parts[4] != "" {
			zone = parts[4]
		}
	}
	if f.Type == "DATE" {
		return "TO_DATE(" + s.bind(text) + ", " + timeFormat(f) + ")"
	}
	expression := "TO_TIMESTAMP(" + s.bind(text) + ", " + timeFormat(f) + ")"
	if f.Kind != compare.Timestamp {
		expression = "FROM_TZ(" + expression + ", '+00:00')"
	}
	if f.Form == compare.Zoned {
		expression += " AT TIME ZONE TRIM(" + s.bind(zone) + ")"
	}
	return expression
}

// A NUMBER has twenty digits of base 100, and is below 1E126.
const mostSignificantDigits, mostWholeDigits, mostPlaces = 40, 126, 130

// fits reports whether a field can hold a value as it is. Oracle would round many that it cannot.
func fits(f compare.Field, v compare.Value) bool {
	data := v.Data()
	switch {
	case v.IsNull():
		return true
	case v.IsLong():
		return isLOB(f)
	case f.Kind == compare.Number:
		return numberFits(f, data)
	case f.Kind == compare.Boolean:
		data = booleanDigits.Replace(data)
		return data == "0" || data == "1"
	case f.Kind == compare.Float:
		x, err := strconv.ParseFloat(data, f.Size)
		return err == nil && compare.FloatValue(x, f.Size) == v
	case isTime(f):
		parts := timeParts.FindStringSubmatch(data)
		return parts != nil && len(parts[2]) <= f.Scale
	case f.Kind == compare.Text:
		return utf8.ValidString(data) && (f.Size == 0 || utf8.RuneCountInString(data) <= f.Size)
	}
	return f.Size == 0 || len(data) <= f.Size
}

func numberFits(f compare.Field, data string) bool {
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(data, "-"), ".")
	if strings.Trim(whole, "0123456789") != "" { // NaN or Infinity
		return false
	}
	places := len(fraction)
	if places == 0 && whole != "0" {
		places = len(strings.TrimRight(whole, "0")) - len(whole)
	}
	if f.Size > 0 && data != "0" && places > f.Scale {
		return false
	}
	return len(strings.Trim(whole+fraction, "0")) <= mostSignificantDigits && len(whole) <= mostWholeDigits && places <= mostPlaces+mostSignificantDigits
}

func misfit(f compare.Field) *compare.Refusal {
	return &compare.Refusal{Reason: fmt.Sprintf("column %s, a %s, cannot hold the source's value", f.Name, f.Type)}
}

// keyColumn and keyValue are the two sides of the condition for one part of a key.
func keyColumn(f compare.Field) string {
	if f.Trim && !f.Padded {
		return "RTRIM(" + compare.Quote(f.Name) + ") || ' '" // or a blank would be NULL
	}
	return compare.Quote(f.Name)
}

func (s *statement) keyValue(f compare.Field, v compare.Value) string {
	switch {
	case f.Padded: // only two CHARs are compared with their padding left out
		return "CAST(" + s.bind(cmp.Or(v.Data(), " ")) + " AS " + f.Type + ")"
	case f.Trim:
		return s.bind(strings.TrimRight(v.Data(), " ") + " ")
	}
	return s.value(f, v.Data(), false)
}

// whereKey adds the condition for one row.
func (s *statement) whereKey(r *compare.Relation, key compare.Key) {
	for i, f := range r.Fields[:r.Keys] {
		s.add(separator(i, " WHERE ", " AND "), keyColumn(f), " = ", s.keyValue(f, key[i]))
	}
}

// whereKeys adds the condition for some rows. The list is filled up to a power
// of two, so that Oracle has few statements to parse.
func (s *statement) whereKeys(r *compare.Relation, keys []compare.Key) {
	for i, f := range r.Fields[:r.Keys] {
		s.add(separator(i, " WHERE (", ", "), keyColumn(f))
	}
	for n := range 1 << bits.Len(uint(len(keys)-1)) {
		s.add(separator(n, ") IN (", ", "))
		for i, f := range r.Fields[:r.Keys] {
			s.add(separator(i, "(", ", "), s.keyValue(f, keys[min(n, len(keys)-1)][i]))
		}
		s.add(")")
	}
	s.add(")")
}

func separator(i int, first, later string) string {
	if i == 0 {
		return first
	}
	return later
}
