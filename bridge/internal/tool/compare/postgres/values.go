package postgres

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare"
)

// A column is a field with its type, and knows how its values cross the wire.
type column struct {
	compare.Field
	base baseType
}

// sql names the column in a statement whose table is t.
func (c column) sql() string { return "t." + compare.Quote(c.Name) }

// longMark begins what the server sends in place of a long value. No stored value can foresee it.
var longMark = rand.Text()

// whole is the value as text, or as bytea for bytes.
func (c column) whole() string {
	switch {
	case c.Kind == compare.Bytes:
		return c.sql()
	case c.Trim:
		return "rtrim(" + c.sql() + "::text, ' ')"
	}
	return c.sql() + "::text"
}

// canonicalBytes is the canonical form of a text, of bytes or of a native value.
func (c column) canonicalBytes() string {
	if c.Kind == compare.Bytes {
		return c.sql()
	}
	return "convert_to(" + c.whole() + ", 'UTF8')"
}

func (c column) canBeLong() bool {
	if c.Kind == compare.Text {
		return c.Size == 0 || c.Size*utf8.UTFMax > compare.MaxInline
	}
	return c.Kind == compare.Bytes || c.Kind == compare.Native && c.base.Builtin != "uuid"
}

// selected is the expression that decode reads. With digestLong, a long value stays on the server.
func (c column) selected(digestLong bool) string {
	plain := c.sql()
	if c.Kind == compare.Native && c.canBeLong() {
		plain += "::text"
	}
	if !digestLong || !c.canBeLong() {
		return plain
	}
	digest := fmt.Sprintf("'%s' || encode(sha256(%s), 'hex') || octet_length(%[2]s)", longMark, c.canonicalBytes())
	if c.Kind == compare.Bytes {
		digest = "convert_to(" + digest + ", 'UTF8')"
	}
	return fmt.Sprintf("CASE WHEN octet_length(%s) > %d THEN %s ELSE %s END", c.whole(), compare.MaxInline, digest, plain)
}

// decode takes the server's text for a value that is not NULL.
func (c *column) decode(text string) (compare.Value, error) {
	switch c.Kind {
	case compare.Number:
		if c.Form == compare.Number {
			return compare.NumberValue(text)
		}
	case compare.Float:
		f, err := strconv.ParseFloat(text, c.Size)
		if f == 0 && c.Form == compare.Number {
			f = 0 // not -0
		}
		return compare.FloatValue(f, c.Size), err
	case compare.Boolean:
		return compare.ValueOf(booleans[c.Form][text[0] == 't']), nil
	case compare.Timestamp, compare.Instant:
		return compare.ValueOf(c.canonicalTime(text)), nil
	case compare.Bytes:
		bytes, err := hex.DecodeString(strings.TrimPrefix(text, `\x`))
		if err != nil {
			return compare.Value{}, err
		}
		text = string(bytes)
	case compare.Text, compare.Native, compare.Zoned, compare.Unsupported:
	}
	if digest, long := strings.CutPrefix(text, longMark); long {
		return decodeLong(digest)
	}
	return c.Value(text), nil
}

var booleans = map[compare.Kind]map[bool]string{
	compare.Boolean: {false: "false", true: "true"},
	compare.Number:  {false: "0", true: "1"},
}

func (c *column) canonicalTime(text string) string {
	if strings.HasSuffix(text, "infinity") {
		return text
	}
	moment, bc := strings.CutSuffix(text, " BC")
	if moment = strings.TrimSuffix(moment, "+00"); c.base.Builtin == "date" {
		moment += " 00:00:00"
	}
	if bc {
		moment += " BC"
	}
	return moment
}

func decodeLong(text string) (compare.Value, error) {
	var digest [sha256.Size]byte
	if _, err := hex.Decode(digest[:], []byte(text[:2*sha256.Size])); err != nil {
		return compare.Value{}, err
	}
	length, err := strconv.ParseInt(text[2*sha256.Size:], 10, 64)
	return compare.LongValue(length, digest), err
}

// canHold is false for a text that would break the statement itself.
func (c column) canHold(v compare.Value) bool {
	return c.Kind == compare.Bytes || v.IsLong() || utf8.ValidString(v.Data()) && !strings.Contains(v.Data(), "\x00")
}

var elementEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `'`, `''`)

// writeArray writes a literal of n values. A long one is NULL in it.
func (c column) writeArray(b *strings.Builder, n int, value func(i int) compare.Value) {
	b.WriteString("'{")
	for i := range n {
		if i > 0 {
			b.WriteByte(',')
		}
		v := value(i)
		if v.IsLong() || v.IsNull() && (!c.EmptyIsNull || !c.NotNull) {
			b.WriteString("NULL")
			continue
		}
		b.WriteByte('"')
		if c.Kind == compare.Bytes {
			b.WriteString(`\\x` + hex.EncodeToString([]byte(v.Data())))
		} else {
			_, _ = elementEscapes.WriteString(b, v.Data()) // a Builder does not fail
		}
		b.WriteByte('"')
	}
	b.WriteString("}'")
}

// literal makes an SQL string of any text.
func literal(s string) string {
	s = strings.ToValidUTF8(strings.ReplaceAll(s, "\x00", "\uFFFD"), "\uFFFD")
	return "'" + strings.ReplaceAll(s, "'", "''") + "'"
}
