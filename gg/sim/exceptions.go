package sim

import (
	"errors"
	"slices"

	"github.com/ebrgate/ebrgate/gg/prm"
)

// readMapException reads the clause's content as a MAP statement of its own.
func (p *params) readMapException(r *rule, args prm.Nodes) error {
	file, err := prm.ParseLines("", []string{"MAP " + r.source.String() + ", " + args.String() + ";"}, nil)
	if err != nil || len(file.Problems) > 0 || len(file.Statements) != 1 {
		return errCannotTake(args)
	}
	if r.exceptions, err = p.newRule(replicatKind, file.Statements[0]); err != nil {
		return err
	}
	r.exceptions.exceptionsOnly = false // which marks a statement of the file
	return nil
}

// attachExceptionsOnly makes r the exceptions MAP of the statement before it.
func (p *params) attachExceptionsOnly(r *rule) error {
	if r.source.HasWildcard() || r.target.HasWildcard() {
		return errors.New("takes no wildcard with EXCEPTIONSONLY")
	}
	if n := len(p.rules); n > 0 {
		if prior := p.rules[n-1]; prior.source == r.source && !prior.eventOnly && !prior.exceptionsOnly && prior.exceptions == nil {
			prior.exceptions = r
			return nil
		}
	}
	return errors.New("has EXCEPTIONSONLY, and must directly follow the regular MAP of its table")
}

// exceptionsRule returns the MAP that takes this one's failed changes, or nil.
func (m *mapping) exceptionsRule() *rule {
	r := m.rule.exceptions
	if r != nil && r.exceptionsOnly && !slices.Contains(m.cache.of(m.params, m.change.table.tableName), r) {
		return nil // it is ignored as a duplicate
	}
	return r
}

// mapException sends a failed change to the exceptions MAP, if there is one.
func (m *mapping) mapException(cause *OraError) error {
	r := m.exceptionsRule()
	if r == nil {
		return nil
	}
	accepted, err := r.accepts(m.scope(m.change.image()))
	if accepted {
		err = m.apply(m.change, r)
	}
	if err != nil {
		return err
	}
	m.count(countExceptions)
	m.delivery.lastException = m.change
	if m.d.switches.ExceptionsAlsoDiscarded {
		return m.discard(actionException, cause)
	}
	return nil
}

// checkDuplicateMaps deals with MAP statements that name the same source and target.
// Oracle's reference says both that they abend the Replicat and that only the first is used.
func (r *replicat) checkDuplicateMaps() error {
	if r.params.duplicateMaps {
		if r.integratedOrParallel {
			return failure(codeBadParameter, "(%s.prm) Parsing error, parameter [ALLOWDUPTARGETMAP] is not valid for an integrated or parallel Replicat.", r.name)
		}
		return nil
	}
	seen := map[[2]prm.Name]bool{}
	for _, rule := range r.params.rules {
		pair := [2]prm.Name{rule.source, rule.target}
		if seen[pair] && !rule.eventOnly {
			const text = "Detected duplicate TABLE/MAP entry for source table %s and target table %s."
			if r.d.switches.DuplicateMapsAbend {
				return failure("OGG-02081", text, rule.source, rule.target)
			}
			r.log(warning("OGG-02081", text+" Using prior TABLE/MAP specification.", rule.source, rule.target))
		}
		seen[pair] = true
	}
	return nil
}
