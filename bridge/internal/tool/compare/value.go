package compare

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"
)

// A Kind is a family of column types with one canonical form. Two values are
// equal if their canonical forms are, byte for byte.
type Kind uint8

// The kinds.
const (
	// Unsupported columns are named in the result, and never read.
	Unsupported Kind = iota
	// Number is plain decimal with no needless zero, sign or point, such as
	// -0.05 or 1200, or else NaN, Infinity or -Infinity. See [NumberValue].
	Number
	// Float is the shortest Number that reads back as the same float, or -0. See [FloatValue].
	Float
	// Boolean is true or false. As a Number it is 1 or 0.
	Boolean
	// Text is UTF-8. See [Field.Value].
	Text
	// Bytes are themselves. See [Field.Value].
	Bytes
	// Timestamp is a date and time with no zone, in [TimeLayout]. A date is its
	// midnight. " BC" follows where it applies; infinity and -infinity are as written here.
	Timestamp
	// Instant is a moment, as the Timestamp that it is in UTC.
	Instant
	// Zoned is a moment that keeps its zone: the Instant, a space, and the
	// offset or region, such as +02:00 or Europe/Paris.
	Zoned
	// Native is the database's own text for a value, which must lose nothing and
	// depend on no setting. It is compared with a Native of the same product, or with Text.
	Native
)

// TimeLayout is the canonical form of a time.
const TimeLayout = "2006-01-02 15:04:05.999999999"

// MaxInline is the length in bytes above which a value is long. A long value
// travels as its length and SHA-256, and is only ever streamed.
const MaxInline = 64 << 10

// A Value is one column of one row, in canonical form. The zero Value is NULL.
// Values are compared with ==.
type Value struct {
	data string // of a long value, the digest
	size int64  // the length plus one, so that NULL is 0
}

// ValueOf takes a form that is already canonical, and at most [MaxInline] long.
func ValueOf(canonical string) Value { return Value{canonical, int64(len(canonical)) + 1} }

// LongValue stands for a value of more than [MaxInline] bytes.
func LongValue(length int64, digest [sha256.Size]byte) Value {
	return Value{string(digest[:]), length + 1}
}

// NumberValue takes any decimal notation, such as .50, +007 or 1.5E+03.
func NumberValue(text string) (Value, error) {
	if isCanonicalInteger(text) || text == "NaN" || text == "Infinity" || text == "-Infinity" {
		return ValueOf(text), nil
	}
	mantissa, exponent := text, int64(0)
	var err error
	if e := strings.IndexAny(text, "eE"); e >= 0 {
		mantissa = text[:e]
		exponent, err = strconv.ParseInt(text[e+1:], 10, 16)
	}
	mantissa, negative := strings.CutPrefix(strings.TrimPrefix(mantissa, "+"), "-")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	if err != nil || len(whole)+len(fraction) == 0 || !isDigits(whole) || !isDigits(fraction) {
		return Value{}, fmt.Errorf("%q is not a number", text)
	}
	if exponent != 0 {
		zeros := strings.Repeat("0", int(max(exponent, -exponent)))
		digits, point := zeros+whole+fraction+zeros, len(zeros)+len(whole)+int(exponent)
		whole, fraction = digits[:point], digits[point:]
	}
	number := strings.TrimLeft(whole, "0")
	if number == "" {
		number = "0"
	}
	if fraction = strings.TrimRight(fraction, "0"); fraction != "" {
		number += "." + fraction
	}
	if negative && number != "0" {
		number = "-" + number
	}
	return Field{}.Value(number), nil
}

func isCanonicalInteger(s string) bool {
	return s != "" && s[0] != '0' && len(s) <= MaxInline && isDigits(s)
}

func isDigits(s string) bool {
	for i := range len(s) {
		if s[i] < '0' || s[i] > '9' {
			return false
		}
	}
	return true
}

// FloatValue takes a float of 32 or 64 bits.
func FloatValue(f float64, bits int) Value {
	switch {
	case math.IsInf(f, 1):
		return ValueOf("Infinity")
	case math.IsInf(f, -1):
		return ValueOf("-Infinity")
	}
	return ValueOf(strconv.FormatFloat(f, 'f', -1, bits))
}

// TimeValue takes t's date and clock as they read in t's own location. For an
// [Instant], pass t.UTC().
func TimeValue(t time.Time) Value {
	if year := t.Year(); year <= 0 {
		return ValueOf(fmt.Sprintf("%04d%s BC", 1-year, t.Format(strings.TrimPrefix(TimeLayout, "2006"))))
	}
	return ValueOf(t.Format(TimeLayout))
}

// Value takes Text, Bytes or Native as the database holds it, of any length.
func (f Field) Value(s string) Value {
	if s == "" && f.EmptyIsNull {
		return Value{}
	}
	if f.Trim {
		if s = strings.TrimRight(s, " "); s == "" && f.EmptyIsNull {
			s = " " // blank is not NULL
		}
	}
	if len(s) > MaxInline {
		return LongValue(int64(len(s)), sha256.Sum256([]byte(s)))
	}
	return ValueOf(s)
}

// ReadValue is [Field.Value] for a LOB, which it does not hold in memory.
func (f Field) ReadValue(r io.Reader) (Value, error) {
	head, err := io.ReadAll(io.LimitReader(r, MaxInline+1))
	if err != nil || len(head) <= MaxInline {
		return f.Value(string(head)), err
	}
	hash := sha256.New()
	hash.Write(head)
	rest, err := io.Copy(hash, r)
	return LongValue(int64(len(head))+rest, [sha256.Size]byte(hash.Sum(nil))), err
}

// IsNull reports whether v is NULL.
func (v Value) IsNull() bool { return v.size == 0 }

// IsLong reports whether v stands for more than [MaxInline] bytes.
func (v Value) IsLong() bool { return v.Len() > MaxInline }

// Len is the length of the canonical form in bytes.
func (v Value) Len() int64 { return max(v.size-1, 0) }

// Data is the canonical form of a value that is neither NULL nor long.
func (v Value) Data() string { return v.data }

// Format is v for people and for JSON. It is not yet safe for a terminal, and it
// does not tell NULL from the text "NULL": see [Value.IsNull].
func (v Value) Format(form Kind) string {
	switch {
	case v.IsNull():
		return "NULL"
	case v.IsLong():
		return fmt.Sprintf("(%d bytes, SHA-256 %x)", v.Len(), v.data)
	case form == Bytes:
		return `\x` + hex.EncodeToString([]byte(v.data))
	case form == Instant && !strings.HasSuffix(v.data, "infinity"):
		return v.data + " UTC"
	}
	return v.data
}

// A Key is the values of a relation's key fields.
type Key []Value

// A Row is what a database read.
type Row struct {
	Values []Value // one for each of the relation's fields
	// Version changes whenever the row is written, even to the same values. If it
	// changes at other times too, confirming takes longer. It is 0 where there is none.
	Version uint64
}
