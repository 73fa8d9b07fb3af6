package sim

import (
	"cmp"
	"strings"
)

// sendWatermark plays the procedure of that name in deploy/oracle/package.sql.
func (s *Session) sendWatermark(gateNames string) error {
	if err := s.checkSession(); err != nil {
		return err
	}
	if !s.user.Actuator || s.db.gateOf(s.userName) != "" {
		return ora(oraNotAllowed, "Only a user who has the role EBRGATE_ACTUATOR, and is not an installer, may send a watermark.")
	}
	if err := s.db.checkMarkerLock(); err != nil {
		return err
	}
	gates := strings.FieldsFunc(gateNames, func(c rune) bool { return c == ',' })
	for _, gate := range gates {
		c := &markerCall{Session: s, commitsLeft: -1}
		err := cmp.Or(c.findGate(gate), c.readState())
		if err == nil && c.last.kind == Complete {
			err = c.writeBarrier(c.lastSeq)
		}
		if err != nil {
			return err
		}
	}
	id := int64(s.db.readSCN())
	for _, gate := range append([]string{"*"}, gates...) {
		_, err := s.write(func() error {
			return s.db.store.exec("INSERT INTO EBRGATE.WATERMARK VALUES (?1, ?2) ON CONFLICT DO UPDATE SET ID = ?2", gate, id)
		})
		if err != nil {
			return err
		}
	}
	return s.commit()
}
