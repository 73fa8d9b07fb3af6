package prm

import (
	"fmt"
	"strings"
)

type macro struct {
	name   string
	params map[string]int // each one's place in a call
	body   []token
}

// define reads MACRO #name [PARAMS (#a, ...)] BEGIN ... END; and says how many tokens that was.
func (r *reader) define(src source) int {
	tokens := src.tokens
	begin, end := -1, -1
	for i := 1; i < len(tokens) && end < 0; i++ {
		switch {
		case begin < 0 && tokens[i].isWord("BEGIN"):
			begin = i
		case begin >= 0 && tokens[i].is(";") && tokens[i-1].isWord("END"):
			end = i - 1
		}
	}
	if end < 0 || begin < 2 || !strings.HasPrefix(tokens[1].text, r.macroChar) {
		r.malformed(src.pos(tokens[0]), "a macro has the form MACRO "+r.macroChar+"name BEGIN ... END;")
		return len(tokens)
	}
	m := macro{name: strings.ToUpper(tokens[1].text), params: map[string]int{}, body: trimNewlines(tokens[begin+1 : end])}
	for _, t := range tokens[2:begin] {
		if t.kind == word && !t.isWord("PARAMS") {
			m.params[strings.ToUpper(t.text)] = len(m.params)
		}
	}
	r.macros[m.name] = m
	r.file.Macros++
	return end + 2
}

func trimNewlines(tokens []token) []token {
	for len(tokens) > 0 && tokens[0].kind == newline {
		tokens = tokens[1:]
	}
	for len(tokens) > 0 && tokens[len(tokens)-1].kind == newline {
		tokens = tokens[:len(tokens)-1]
	}
	return tokens
}

// call expands the call that starts src and says how many tokens that was.
func (r *reader) call(m macro, src source) (int, error) {
	at := src.pos(src.tokens[0])
	args, used, closed := arguments(src.tokens[1:])
	if !closed {
		r.malformed(at, errParentheses.Error())
		return len(src.tokens), nil
	}
	if len(args) != len(m.params) {
		r.malformed(at, fmt.Sprintf("the macro %.40s takes %d arguments, not %d", m.name, len(m.params), len(args)))
		return 1 + used, nil
	}
	var body []token
	for _, t := range m.body {
		filled, err := r.substitute(at, t, m, args)
		if err != nil {
			return 0, err
		}
		body = append(body, filled...)
	}
	return 1 + used, r.expand(at, m.name, source{at, body})
}

// arguments splits the parenthesised list that starts tokens, if one does. Braces
// protect the commas in an argument.
func arguments(tokens []token) (args [][]token, used int, closed bool) {
	if len(tokens) == 0 || !tokens[0].is("(") {
		return nil, 0, true
	}
	var arg []token
	depth := 0
	for i, t := range tokens[1:] {
		switch {
		case depth == 0 && t.is(")"):
			if len(args)+len(arg) > 0 {
				args = append(args, arg)
			}
			return args, i + 2, true
		case depth == 0 && t.is(","):
			args, arg = append(args, arg), nil
			continue
		case t.is("("), t.is("{"):
			depth++
		case t.is(")"), t.is("}"):
			depth--
		}
		if t.kind != newline && !t.is("{") && !t.is("}") {
			arg = append(arg, t)
		}
	}
	return nil, 0, false
}

// substitute puts a call's arguments into one token of the macro's body. A parameter
// may be the whole token or a part of a name, as in #schema.#table.
func (r *reader) substitute(at Pos, t token, m macro, args [][]token) ([]token, error) {
	if t.kind != word || !strings.Contains(t.text, r.macroChar) {
		return []token{t}, nil
	}
	if i, ok := m.params[strings.ToUpper(t.text)]; ok {
		return args[i], r.countTowardsLimits(at, len(args[i]), 0)
	}
	var filled strings.Builder
	for rest := t.text; rest != ""; {
		n := 1
		switch {
		case rest[0] == '"':
			n = max(1, quotedLength(rest))
		case rest[:1] == r.macroChar:
			for n < len(rest) && isNameByte(rest[n]) && rest[n:n+1] != r.macroChar {
				n++
			}
		}
		piece := rest[:n]
		if i, ok := m.params[strings.ToUpper(piece)]; ok && len(args[i]) == 1 {
			piece = args[i][0].text
		}
		if err := r.countTowardsLimits(at, 0, len(piece)); err != nil {
			return nil, err
		}
		filled.WriteString(piece)
		rest = rest[n:]
	}
	t.text = filled.String()
	return []token{t}, nil
}
