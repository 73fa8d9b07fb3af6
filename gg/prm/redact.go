package prm

import (
	"regexp"
	"slices"
	"strings"
)

const hidden = "****"

const (
	gap   = `(?:\s|&[ \t]*(?:--.*)?\r?\n)` // blanks and continuations
	value = `(?:"[^"\n]*"|'[^'\n]*'|[^\s,])+`
)

// A secret is a pattern whose first group stays, while the rest of the match is hidden.
type secret struct {
	keywords []string // every match holds one, so most text is spared the slow pattern
	pattern  *regexp.Regexp
}

var secrets = []secret{
	{[]string{"PASS", "PWD", "SECRET", "KEY", "IDENTIFIED"}, regexp.MustCompile(`(?i)(\b\w*(?:PASSWORD|PASSWD|PWD|SECRET|ENCRYPTKEY|KEYNAME|IDENTIFIED\s+BY)(?:` + gap + `*[=:]` + gap + `*|` + gap + `+))` + value)},
	{[]string{"SETENV"}, regexp.MustCompile(`(?i)(\bSETENV` + gap + `*\(\s*\w*(?:PASS|SECRET|KEY|TOKEN|CRED)\w*\s*=\s*).*`)},
	// A login's password and connect string: user/password@database.
	{[]string{"/", "@"}, regexp.MustCompile(`(?i)(\b(?:USERID|ASMUSER|MININGUSER|SOURCEDB|TARGETDB|CONNECT)` + gap + `+["']?[^\s,/@]*[/@])` + value)},
	{[]string{"://"}, regexp.MustCompile(`(\w://)[^\s/]*@[^\s,'")]*`)},
	{[]string{"SQL", "PDP", "RMAN"}, regexp.MustCompile(`(?i)(\b(?:SQLPLUS|SQLLDR|EXPDP|IMPDP|RMAN)\b[^/\n]*/)[^\s'"]+`)},
	{[]string{"@"}, regexp.MustCompile(`(\w/)[^\s/@]+@[^\s,'")]*`)},
	{[]string{"DESCRIPTION"}, regexp.MustCompile(`(?i)(\(\s*DESCRIPTION\s*=).*`)},
}

// Redact hides the passwords, keys and connect strings in a line of a parameter
// file or of a report. Use [RedactAll] where a statement may span lines.
func Redact(line string) string {
	upper := strings.ToUpper(line)
	for _, s := range secrets {
		if slices.ContainsFunc(s.keywords, func(keyword string) bool { return strings.Contains(upper, keyword) }) {
			line = s.pattern.ReplaceAllString(line, "${1}"+hidden)
		}
	}
	return line
}

// RedactAll is [Redact] for a whole file. It also finds a password on the line after its keyword.
func RedactAll(lines []string) []string {
	if len(lines) == 0 {
		return nil
	}
	return strings.Split(Redact(strings.Join(lines, "\n")), "\n")
}
