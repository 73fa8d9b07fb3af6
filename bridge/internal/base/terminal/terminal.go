// Package terminal keeps other people's text from acting on a terminal or a shell.
package terminal

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

// hidden characters move the cursor, reorder a line or cannot be seen.
func hidden(r rune) bool { return !unicode.IsGraphic(r) }

func replaceHidden(s string, spell func(rune) string) string {
	var out strings.Builder
	for _, r := range s {
		if hidden(r) {
			out.WriteString(spell(r))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Text spells out control and format characters, line ends among them.
func Text(s string) string {
	return replaceHidden(s, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

// Lines is [Text] for a message whose line ends and tabs are its own.
func Lines(s string) string {
	return replaceHidden(s, func(r rune) string {
		if r == '\n' || r == '\t' {
			return string(r)
		}
		return Text(string(r))
	})
}

// JSON escapes what encoding/json leaves as it is. The value stays the same.
func JSON(encoded []byte) string {
	return replaceHidden(string(encoded), func(r rune) (escaped string) {
		if r < ' ' { // only between tokens
			return string(r)
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped += fmt.Sprintf(`\u%04x`, unit)
		}
		return escaped
	})
}

// Quote makes one shell word of s. A hidden character takes the $'...' form of bash, ksh and zsh.
func Quote(s string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:@+,"
	if s != "" && strings.Trim(s, plain) == "" {
		return s
	}
	return "'" + replaceHidden(strings.ReplaceAll(s, "'", `'\''`), func(r rune) string {
		var octal strings.Builder
		for _, b := range []byte(string(r)) {
			fmt.Fprintf(&octal, `\%03o`, b)
		}
		return "'$'" + octal.String() + "''"
	}) + "'"
}
