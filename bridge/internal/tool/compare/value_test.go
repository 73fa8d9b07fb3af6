package compare

import (
	"bytes"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
)

func TestANumberHasOneForm(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`[-+]?([0-9]{1,40}\.?|[0-9]{0,5}\.[0-9]{1,40})([eE][-+]?[0-9]{1,2})?`).Draw(t, "text")
		exact, _ := new(big.Rat).SetString(text)
		digits, _ := exact.FloatPrec()
		testkit.Equal(t, testkit.Must(NumberValue(text)).Data(), exact.FloatString(digits))
	})
	for _, text := range []string{"", ".", "-", "1e", "1,5", "0x10", " 1", "--1", "1e99999"} {
		_, err := NumberValue(text)
		testkit.ErrorContains(t, err, "not a number")
	}
}

func TestTimesBeforeChrist(t *testing.T) {
	testkit.Equal(t, TimeValue(time.Date(-43, 3, 15, 1, 2, 3, 400, time.UTC)).Data(), "0044-03-15 01:02:03.0000004 BC")
}

func TestAStreamedValueIsTheSameValue(t *testing.T) {
	for _, length := range []int{0, MaxInline, MaxInline + 1, 3 * MaxInline} {
		text := strings.Repeat("x", length)
		v := testkit.Must(Field{}.ReadValue(strings.NewReader(text)))
		if v != (Field{}).Value(text) || v.Len() != int64(length) || v.IsLong() != (length > MaxInline) || v.IsNull() {
			t.Errorf("%d bytes gave %.80v", length, v)
		}
	}
}

func TestNullAndEmptyBetweenProducts(t *testing.T) {
	varchar, char, lob := Column{Kind: Text, Size: 5}, Column{Kind: Text, Size: 5, Padded: true}, Column{Kind: Text}
	for _, c := range []struct {
		source  Column
		product Product
		text    string
		isNull  bool
	}{
		{varchar, Oracle, "", true},
		{varchar, PostgreSQL, "", false},
		{lob, Oracle, "", false},
		{char, Oracle, "     ", false},
	} {
		_, target, ok := agreeOnForm(c.source, lob, c.product, PostgreSQL, false)
		if !ok || target.Value(c.text).IsNull() != c.isNull {
			t.Errorf("%+v", c)
		}
	}
}

func TestPackedKeysComeBackWhole(t *testing.T) {
	r := &Relation{Fields: []Field{{Form: Bytes}, {Form: Number}, {Form: Bytes}}, Keys: 3}
	part := rapid.Map(rapid.SliceOf(rapid.SampledFrom([]byte{0, 1, 255})), func(b []byte) Value { return ValueOf(string(b)) })
	rapid.Check(t, func(t *rapid.T) {
		key := rapid.SliceOfN(part, 3, 3).Draw(t, "key")
		if back := r.unpackKey(packedKey(testkit.Must(r.appendKey(nil, key)))); !slices.Equal(back, key) {
			t.Fatal(back)
		}
	})
}

func TestSortersMergeRunsOnDisk(t *testing.T) {
	var sorters [2]sorter
	var want, got [][]byte
	for i := range 4000 {
		record := bytes.Repeat([]byte{byte(i * 31), byte(i * 7 >> 3)}, i%3000)
		sorters[i%2].add(record)
		want = append(want, record)
	}
	for i := range sorters {
		sorters[i].finish()
		defer sorters[i].close()
	}
	testkit.OK(t, merge(t.Context(), func(record []byte) error {
		got = append(got, bytes.Clone(record))
		return nil
	}, &sorters[0], &sorters[1]))
	slices.SortFunc(want, bytes.Compare)
	if len(sorters[0].ends) < 2 || !slices.EqualFunc(got, want, bytes.Equal) {
		t.Fatalf("%d runs gave %d records, not the %d in order", len(sorters[0].ends), len(got), len(want))
	}
}

func TestAFullDiskIsAnError(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir()+"/absent")
	var s sorter
	s.add(make([]byte, spoolBuffer))
	s.finish()
	testkit.ErrorContains(t, merge(t.Context(), func([]byte) error { return nil }, &s), "TMPDIR")
}
