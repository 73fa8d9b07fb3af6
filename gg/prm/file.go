// Package prm reads and writes Oracle GoldenGate parameter files.
//
// Reading expands OBEY, INCLUDE and macros, and keeps each statement's file and
// line. It judges only form: a statement with an unknown keyword is returned like
// any other, for the caller to refuse or report. Passwords are dropped as the
// text is read, so nothing in a [File] holds one.
package prm

import (
	"fmt"
	"slices"
	"strings"
)

// Limits on what is read.
const (
	MaxSize   = 16 << 20 // bytes in a file, with all that it obeys
	MaxDepth  = 32       // nesting of parentheses, and of files and macros together
	MaxTokens = 2 << 20  // words and punctuation marks, after expansion
	MaxName   = 128      // bytes in one part of a name
)

// A File is a parameter file with its OBEY files and macros expanded.
type File struct {
	Name       string
	Statements []Statement
	Obeyed     []string // the paths that the Resolver gave
	Macros     int      // how many were defined

	// Problems are the places that could not be read. If there is one, Statements
	// may lack something that GoldenGate would see.
	Problems []Problem
}

// A Pos is a line of a file, counted from 1. What a macro expands to has the
// place of the call.
type Pos struct {
	File string
	Line int
}

func (p Pos) String() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

// A Problem is a place in a file that could not be read.
type Problem struct {
	Pos
	Text string

	// Unresolved is set if the text may be right but refers to something that is
	// not here: a file, a macro or a variable. Otherwise it is malformed.
	Unresolved bool
}

func (p Problem) Error() string { return fmt.Sprintf("%s: %s", p.Pos, p.Text) }

// A Resolver reads the file that an OBEY or INCLUDE in the file from names. The
// path it returns must be the same for every spelling of one file.
type Resolver func(from, name string) (path string, data []byte, err error)

// Parse reads a parameter file in UTF-8, or in UTF-16 with a byte-order mark.
// With a nil Resolver every OBEY is unresolved. The error is a [Problem], and
// means a cycle or a limit; all else is in [File.Problems].
func Parse(name string, data []byte, resolve Resolver) (*File, error) {
	r := &reader{file: &File{Name: name}, resolve: resolve, macros: map[string]macro{}, macroChar: "#"}
	if err := r.readFile(Pos{name, 1}, name, data); err != nil {
		return nil, err
	}
	if len(r.pending) > 0 { // the last statement has no end
		r.reportMissingSemicolon()
		r.add()
	}
	return r.file, nil
}

// ParseLines is [Parse] for the array of lines that the Admin API uses.
func ParseLines(name string, config []string, resolve Resolver) (*File, error) {
	return Parse(name, []byte(strings.Join(config, "\n")), resolve)
}

// All returns the statements with the given upper-case keyword, in order.
func (f *File) All(keyword string) []Statement {
	var found []Statement
	for _, s := range f.Statements {
		if s.Keyword == keyword {
			found = append(found, s)
		}
	}
	return found
}

// Last returns the last statement with one of the keywords, which for a global
// parameter is the one that counts.
func (f *File) Last(keywords ...string) (Statement, bool) {
	for _, s := range slices.Backward(f.Statements) {
		if slices.Contains(keywords, s.Keyword) {
			return s, true
		}
	}
	return Statement{}, false
}
