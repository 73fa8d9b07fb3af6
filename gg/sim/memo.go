package sim

import "sync"

// Clients send the same few statements again and again. These bound what is kept of them.
const (
	keptStatements   = 2000
	longestStatement = 4000
)

// memoized keeps the results of a pure function of a statement. Callers must not change them.
func memoized[V any](f func(sql string) V) func(string) V {
	var mu sync.Mutex
	results := map[string]V{}
	return func(sql string) V {
		if len(sql) > longestStatement {
			return f(sql)
		}
		mu.Lock()
		defer mu.Unlock()
		result, known := results[sql]
		if !known {
			if len(results) == keptStatements {
				clear(results)
			}
			result = f(sql)
			results[sql] = result
		}
		return result
	}
}
