package ingress

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/events"
)

// A Token lets its bearer drive some plain gates.
type Token struct {
	Secret string
	Gates  []events.Gate
}

// access knows who may drive which gate. It keeps no token, only digests, whose
// comparison takes the same time whatever a token's length.
type access struct {
	grants []grant
	modes  map[events.Gate]gate.Mode
}

type grant struct {
	digest [sha256.Size]byte
	gates  []events.Gate
}

func newAccess(tokens []Token, modes map[events.Gate]gate.Mode) (access, error) {
	a := access{modes: modes}
	if len(tokens) == 0 {
		return a, errors.New("the event endpoint needs a token")
	}
	for _, t := range tokens {
		secret := strings.TrimSpace(t.Secret) // as HTTP does to a header
		if secret == "" || len(t.Gates) == 0 {
			return a, errors.New("each token of the event endpoint needs a secret and a gate")
		}
		for _, name := range t.Gates {
			if err := a.permit(t.Gates, name); err != nil {
				return a, fmt.Errorf("a token of the event endpoint: %w", err)
			}
		}
		a.grants = append(a.grants, grant{sha256.Sum256([]byte(secret)), t.Gates})
	}
	return a, nil
}

// grant returns the gates that an Authorization header may drive.
func (a access) grant(authorization string) (gates []events.Gate, known bool) {
	scheme, token, _ := strings.Cut(authorization, " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return nil, false
	}
	digest := sha256.Sum256([]byte(strings.TrimSpace(token)))
	for _, g := range a.grants {
		if subtle.ConstantTimeCompare(digest[:], g.digest[:]) == 1 {
			gates = append(gates, g.gates...)
		}
	}
	return gates, gates != nil
}

func (a access) permit(granted []events.Gate, name events.Gate) error {
	switch {
	case a.modes[name] == gate.Fenced:
		return fmt.Errorf("gate %s is fenced and takes only markers: call the ebrgate.install package, or run `ebrgate mark`", name)
	case a.modes[name] != gate.Plain || !slices.Contains(granted, name):
		return fmt.Errorf("gate %s is not among the plain gates that this token may drive", name)
	}
	return nil
}
