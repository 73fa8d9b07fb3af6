package oracle

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare"
)

// timeFormat has no fraction for a DATE, which refuses one.
func timeFormat(f compare.Field) string {
	if f.Type == "DATE" {
		return `'SYYYY-MM-DD HH24:MI:SS'`
	}
	return `'SYYYY-MM-DD HH24:MI:SS.FF9'`
}

func isLOB(f compare.Field) bool { return strings.HasSuffix(f.Type, "LOB") }

func isYearToMonth(f compare.Field) bool { return strings.HasPrefix(f.Type, "INTERVAL YEAR") }

// selectors are the one or two expressions that read a field.
func selectors(f compare.Field) []string {
	column := compare.Quote(f.Name)
	inUTC := "TO_CHAR(SYS_EXTRACT_UTC(" + column + "), " + timeFormat(f) + ")"
	switch {
	case isLOB(f): // the driver gives NULL and an empty LOB alike
		return []string{column, "LENGTH(" + column + ")"}
	case f.Form == compare.Zoned:
		return []string{inUTC, "TO_CHAR(" + column + ", 'TZR')"}
	case f.Kind == compare.Instant, f.Kind == compare.Zoned:
		return []string{inUTC}
	case f.Kind == compare.Timestamp:
		return []string{"TO_CHAR(" + column + ", " + timeFormat(f) + ")"}
	case f.Kind == compare.Boolean:
		return []string{"CASE WHEN " + column + " THEN 1 WHEN NOT " + column + " THEN 0 END"}
	case isYearToMonth(f): // at full precision, since the text shows the column's own
		return []string{"TO_CHAR(CAST(" + column + " AS INTERVAL YEAR(9) TO MONTH))"}
	case f.Kind == compare.Native:
		return []string{"TO_CHAR(CAST(" + column + " AS INTERVAL DAY(9) TO SECOND(9)))"}
	}
	return []string{column}
}

// asText is empty for NULL, as text is in Oracle.
func asText(v any) string {
	switch v := v.(type) {
	case nil:
		return ""
	case string:
		return v
	case []byte:
		return string(v)
	case int64:
		return strconv.FormatInt(v, 10)
	}
	return fmt.Sprint(v) // godror's Number, or a float in its shortest exact form
}

// decode takes what a field's selectors gave.
func decode(f compare.Field, got []any) (compare.Value, error) {
	text := asText(got[0])
	switch {
	case isLOB(f) && got[1] != nil:
		return f.Value(wholeLOB(f, got)), nil
	case text == "":
		return compare.Value{}, nil
	}
	switch f.Kind {
	case compare.Number:
		return compare.NumberValue(text)
	case compare.Float:
		x, err := strconv.ParseFloat(text, f.Size)
		return compare.FloatValue(x, f.Size), err
	case compare.Boolean:
		if f.Form == compare.Boolean {
			text = strconv.FormatBool(text == "1")
		}
		return compare.ValueOf(text), nil
	case compare.Timestamp, compare.Instant, compare.Zoned:
		if text = canonicalTime(text); f.Form == compare.Zoned {
			text += " " + strings.TrimSpace(asText(got[1]))
		}
		return compare.ValueOf(text), nil
	case compare.Unsupported, compare.Text, compare.Bytes, compare.Native:
	}
	return f.Value(text), nil
}

// wholeLOB puts back what godror drops: it takes U+FFFD at the end of an NCLOB for a torn character.
func wholeLOB(f compare.Field, got []any) string {
	text := asText(got[0])
	if f.Type != "NCLOB" {
		return text
	}
	missing := number(asText(got[1]))
	for _, r := range text {
		missing -= utf16.RuneLen(r)
	}
	return text + strings.Repeat("\uFFFD", max(missing, 0))
}

// canonicalTime works on the text, since Oracle's calendar is Julian before 1582 and Go's is not.
func canonicalTime(text string) string {
	text, beforeChrist := strings.CutPrefix(strings.TrimSpace(text), "-")
	if strings.Contains(text, ".") {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	if beforeChrist {
		text += " BC"
	}
	return text
}
