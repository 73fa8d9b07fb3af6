package oracle

import (
	"cmp"
	"database/sql"
	"fmt"
	"math/bits"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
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

// value binds the content of a field's value, which must be convertible, and returns its expression.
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
	return s.characters(f, data)
}

// characters escapes what is meant for the national character set. A bind passes
// through the database's own, which may lack some characters.
func (s *statement) characters(f compare.Field, text string) string {
	if !strings.HasPrefix(f.Type, "N") || len(text) > mostBindBytes {
		return s.bind(text)
	}
	var escaped strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit < utf8.RuneSelf && unit != '\\' {
			escaped.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&escaped, `\%04X`, unit)
		}
	}
	if escaped.Len() == len(text) || escaped.Len() > mostBindBytes {
		return s.bind(text)
	}
	return "UNISTR(" + s.bind(escaped.String()) + ")"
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

const (
	mostWholeDigits = 126  // of a NUMBER
	mostBindBytes   = 4000 // of text in an expression
)

// convertible reports whether Oracle can make a value of the field's type from v. It may still round or refuse it.
func convertible(f compare.Field, v compare.Value) bool {
	data := v.Data()
	switch {
	case v.IsNull():
		return true
	case v.IsLong():
		return isLOB(f)
	case f.Kind == compare.Number:
		whole, _, _ := strings.Cut(strings.TrimPrefix(data, "-"), ".")
		return len(whole) <= mostWholeDigits && whole != "NaN" && whole != "Infinity"
	case f.Kind == compare.Float:
		_, err := strconv.ParseFloat(data, f.Size)
		return err == nil
	case isTime(f):
		return timeParts.MatchString(data)
	}
	return f.Size == 0 || len(data) <= max(mostBindBytes, utf8.UTFMax*f.Size)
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
		return "CAST(" + s.characters(f, cmp.Or(v.Data(), " ")) + " AS " + f.Type + ")"
	case f.Trim:
		return s.characters(f, strings.TrimRight(v.Data(), " ")+" ")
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
