package report

import (
	"strings"
	"unicode/utf8"

	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare"
)

// Bounds on a sample. --json has whole values.
const (
	mostColumns = 12
	mostBytes   = 80
)

func assignments(fields []compare.Field, values []compare.Value) string {
	var parts []string
	for i, v := range values[:min(len(values), mostColumns)] {
		parts = append(parts, fields[i].Name+"="+literal(fields[i], v, 0))
	}
	if len(values) > mostColumns {
		parts = append(parts, "...")
	}
	return strings.Join(parts, ", ")
}

// sharedStart is how much of two lengthy values to leave out, so that their first difference shows.
func sharedStart(a, b compare.Value) int {
	if a.IsLong() || b.IsLong() {
		return 0
	}
	x, y, same := a.Data(), b.Data(), 0
	for same < min(len(x), len(y)) && x[same] == y[same] {
		same++
	}
	if same < mostBytes*3/4 {
		return 0
	}
	return same - mostBytes/4
}

// literal spells a value from one of its bytes on. Text is in quotes, which tells it from NULL and shows its spaces.
func literal(f compare.Field, v compare.Value, from int) string {
	if v.IsNull() || v.IsLong() {
		return v.Format(f.Form)
	}
	data, to := v.Data(), min(from+mostBytes, len(v.Data()))
	for f.Form != compare.Bytes && from > 0 && !utf8.RuneStart(data[from]) {
		from--
	}
	for f.Form != compare.Bytes && to < len(data) && !utf8.RuneStart(data[to]) {
		to++
	}
	shown := compare.ValueOf(data[from:to]).Format(f.Form)
	if f.Form == compare.Text || f.Form == compare.Native {
		shown = "'" + strings.ReplaceAll(shown, "'", "''") + "'"
	}
	if from > 0 {
		shown = "..." + shown
	}
	if to < len(data) {
		shown += "..."
	}
	return shown
}
