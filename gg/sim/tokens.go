package sim

import (
	"regexp"
	"strings"
	"sync"
)

// A tokenizer finds a pattern in SQL. Like Oracle it remembers the statements that it has
// parsed, since searching one with hundreds of binds takes longer than running it.
type tokenizer struct {
	pattern *regexp.Regexp

	mu    sync.Mutex
	found map[string][][]int
	size  int // of the texts in found
}

const rememberedSQL = 1 << 20

func newTokenizer(pattern string) *tokenizer {
	return &tokenizer{pattern: regexp.MustCompile(pattern), found: map[string][][]int{}}
}

// find returns the start and end of each token.
func (t *tokenizer) find(sql string) [][]int {
	t.mu.Lock()
	defer t.mu.Unlock()
	spans, known := t.found[sql]
	if !known {
		if t.size += len(sql); t.size > rememberedSQL {
			t.size = len(sql)
			clear(t.found)
		}
		spans = t.pattern.FindAllStringIndex(sql, -1)
		t.found[sql] = spans
	}
	return spans
}

func (t *tokenizer) replace(sql string, with func(token string) string) string {
	var replaced strings.Builder
	from := 0
	for _, at := range t.find(sql) {
		replaced.WriteString(sql[from:at[0]])
		replaced.WriteString(with(sql[at[0]:at[1]]))
		from = at[1]
	}
	return replaced.String() + sql[from:]
}
