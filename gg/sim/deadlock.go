package sim

// A lockWait is a statement that failed on another session's row lock, where
// Oracle would have waited. It lasts until the holder's transaction ends, or the
// waiter's ends or changes a row.
type lockWait struct {
	holder                   *Session
	holderBegan, waiterBegan SCN
	waiterChanges            int
}

func (s *Session) waitFor(holder *Session) {
	s.wait = lockWait{holder, holder.began, s.began, len(s.pending)}
}

// blocker returns the session that this one is waiting for, or nil.
func (s *Session) blocker() *Session {
	w := s.wait
	if w.holder == nil || !w.holder.inTransaction() || w != (lockWait{w.holder, w.holder.began, s.began, len(s.pending)}) {
		return nil
	}
	return w.holder
}

// deadlocked reports whether the session waits for itself, through others.
func (s *Session) deadlocked() bool {
	next := s
	for range s.db.writers { // no cycle is longer than this
		if next = next.blocker(); next == nil || next == s {
			return next == s
		}
	}
	return false
}
