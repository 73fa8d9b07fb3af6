package config

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// hint names the choice that was probably meant, or else lists the choices.
func hint[S ~string](word string, choices []S) string {
	if best, ok := nearest(word, choices); ok {
		return fmt.Sprintf("did you mean %s?", best)
	}
	return "choose from " + list(choices)
}

func list[S ~string](words []S) string {
	const most = 20
	var shown []string
	for _, w := range words[:min(len(words), most)] {
		shown = append(shown, string(w))
	}
	if len(words) > most {
		shown = append(shown, fmt.Sprintf("and %d more", len(words)-most))
	}
	return strings.Join(shown, ", ")
}

// nearest finds the choice that is at most two edits away.
func nearest[S ~string](word string, choices []S) (best S, ok bool) {
	least := min(3, len(word))
	for _, c := range choices {
		if max(len(word)-len(c), len(c)-len(word)) >= least {
			continue
		}
		if d := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(string(c))); d < least {
			best, least, ok = c, d, true
		}
	}
	return best, ok
}
