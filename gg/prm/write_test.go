package prm

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// identifier is any name that Oracle takes without quotes, even one that is a keyword here.
var identifier = rapid.OneOf(rapid.StringMatching(`[A-Z][A-Z0-9_$#]{0,7}`), rapid.SampledFrom([]string{"COMMENT", "PASSWORD", "NOT"}))

func TestQuotedTextStaysText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		schema, table := identifier.Draw(t, "schema"), identifier.Draw(t, "table")
		text := rapid.StringMatching(`[A-Za-z'"#$&;,.()?* -]{0,8}`).Draw(t, "text")
		name, literal := Name{Schema: schema, Table: table}.String(), Quote(text)
		f, err := ParseLines("x", []string{"TABLE " + name + ", FILTER (" + literal + ");"}, nil)
		if err != nil || len(f.Problems) > 0 || len(f.Statements) != 1 {
			t.Fatalf("%s %s: %v %+v", name, literal, err, f)
		}
		if s := f.Statements[0]; s.Name != (Name{"", schema, table}) || s.Filters[0].Expr.Text != text {
			t.Fatalf("%s %s read back as %+v", name, literal, s)
		}
	})
}

func TestWildcards(t *testing.T) {
	texts := []string{""}
	for i := 0; len(texts[i]) < 6; i++ {
		texts = append(texts, texts[i]+"A", texts[i]+"B", texts[i]+"C")
	}
	compile := func(pattern string) *regexp.Regexp {
		return regexp.MustCompile("^" + strings.NewReplacer("*", ".*", "?", ".").Replace(pattern) + "$")
	}
	rapid.Check(t, func(t *rapid.T) {
		pattern := rapid.StringMatching(`[AB*?]{1,3}`)
		a, b := Name{Table: pattern.Draw(t, "a")}, Name{Table: pattern.Draw(t, "b")}
		inA, inB := compile(a.Table).MatchString, compile(b.Table).MatchString
		if shared := slices.ContainsFunc(texts, func(s string) bool { return inA(s) && inB(s) }); a.Overlaps(b) != shared {
			t.Fatalf("Overlaps is %t", !shared)
		}
		beyond := slices.ContainsFunc(texts, func(s string) bool { return inB(s) && !inA(s) })
		if a.Matches(b) && beyond || !b.HasWildcard() && a.Matches(b) == beyond {
			t.Fatalf("Matches is %t", a.Matches(b))
		}
	})
}

func TestWithTrail(t *testing.T) {
	for before, after := range map[string]string{
		"EXTTRAIL ia":                      "EXTTRAIL zz",
		"\texttrail  ./ia/ia , FORMAT x\r": "\texttrail  ./ia/zz , FORMAT x\r",
		`EXTTRAIL "d ia\ia" -- was ia`:     `EXTTRAIL "d ia\zz" -- was ia`,
		"EXTTRAIL &\n ia":                  "EXTTRAIL &\n zz",
	} {
		file := func(line string) []string {
			return []string{"\uFEFFEXTRACT ia", "-- EXTTRAIL ia", "USERID u, PASSWORD \xff'", "", line, "TABLE ia.EXTTRAIL;", ""}
		}
		if got, err := WithTrail(file(before), "zz"); err != nil || !slices.Equal(got, file(after)) {
			t.Errorf("%q: got %q, %v", before, got, err)
		}
	}
	for _, config := range [][]string{nil, {"OBEY trail"}, {"EXTTRAIL ia", "EXTTRAIL ib"}, {"EXTTRAIL ${T}"}, {"EXTTRAIL #t"}, {"EXTTRAIL"}} {
		if got, err := WithTrail(config, "zz"); err == nil {
			t.Errorf("%q became %q", config, got)
		}
	}
	if _, err := WithTrail([]string{"EXTTRAIL ia"}, "z\n"); err == nil {
		t.Error("a bad name was accepted")
	}
}

func TestRedact(t *testing.T) {
	for _, line := range []string{
		"USERID gg, PASSWORD hunter2, AES256, ENCRYPTKEY hunter2",
		`userid gg@hunter2:1521/svc,password "hunter2 hunter2"`,
		"USERID gg, PASSWORD & -- next\r\n\thunter2",
		"USERID gg/hunter2@db",
		"TRANLOGOPTIONS ASMUSER sys@hunter2, ASMPASSWORD a'hunter2",
		"DBOPTIONS DECRYPTPASSWORD hunter2",
		"DDLOPTIONS DEFAULTUSERPASSWORD hunter2",
		"SETENV (API_TOKEN = 'a hunter2')",
		"SQLEXEC 'ALTER USER a IDENTIFIED BY hunter2'",
		"TABLE A.B, EVENTACTIONS (SHELL 'curl https://a:hunter2@example.com/x');",
		"TABLE A.B, EVENTACTIONS (SHELL 'sqlplus -s a/hunter2 @x');",
		"2027-01-01 10:00:00  ERROR   OGG-00664  (DESCRIPTION=(ADDRESS=(HOST=hunter2)))",
	} {
		if got := strings.Join(RedactAll(strings.Split(line, "\n")), "\n"); strings.Contains(got, "hunter2") || !strings.Contains(got, hidden) {
			t.Errorf("%q became %q", line, got)
		}
	}
	for _, line := range []string{
		"USERIDALIAS src DOMAIN OracleGoldenGate",
		"EXTTRAIL ./dirdat/ia",
		"TABLE A.B, KEYCOLS (ID), FILTER (@STREQ (@GETENV ('TRANSACTION', 'USERNAME'), 'X'));",
		"ORA-01017: invalid username/password; logon denied",
	} {
		if got := Redact(line); got != line {
			t.Errorf("%q became %q", line, got)
		}
	}
}
