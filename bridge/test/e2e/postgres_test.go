package e2e

import (
	"net/url"
	"strings"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/pgtest"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/rig"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/simtest"
	"github.com/ebrgate/ebrgate/gg/sim"
)

// The simulator's Replicat cannot write to PostgreSQL, so the repair brings every row.
func TestAGateWithAPostgreSQLTargetAndTheWayBack(t *testing.T) {
	t.Parallel()
	pg := pgtest.NewDatabase(t)
	pg.InstallRepair(t)
	pg.Exec(t, `CREATE SCHEMA srcmirror_ociggll; CREATE TABLE srcmirror_ociggll.fare (code varchar(4) PRIMARY KEY, price numeric(9,2),
		note text, day_of date, sold timestamptz, rate float8, tag bytea, open boolean);
		INSERT INTO srcmirror_ociggll.fare (code, note) VALUES ('J', ''), ('OLD', 'x')`)
	s := newSite(t, rig.Options{Mode: gate.Fenced, Env: []string{"EBR_TABLE=FARE"}})
	s.OK(s.AddTable("FARE", `CODE CHAR(4) PRIMARY KEY, PRICE NUMBER(9,2), NOTE VARCHAR2(9), DAY_OF DATE, SOLD TIMESTAMP WITH TIME ZONE,
		RATE BINARY_DOUBLE, TAG RAW(4), OPEN NUMBER(1)`))
	simtest.Exec(t, s.DB, sim.AppUser, `INSERT INTO SRC_OCIGGLL.FARE VALUES ('J   ', NULL, NULL, NULL, NULL, NULL, NULL, NULL),
		('Y   ', 12.5, '東京', '2027-03-04', '2027-03-04 01:00:00.5+05:30', 0.1, X'00FF', 1)`)
	s.Must("setup")

	target := testkit.Must(url.Parse(pg.URL))
	password, _ := target.User.Password()
	user := target.User.Username()
	target.User = nil
	s.Setenv("EBRGATE_TARGET_DSN="+target.String(), "EBRGATE_TARGET_USER="+user, "EBRGATE_TARGET_PASSWORD="+password)
	s.Start(repair()...).Exits(0, "srcmirror_ociggll.fare: 1 inserted, 1 deleted")
	testkit.Equal(t, pg.Texts(t, `SELECT concat_ws('|', code, price, note, day_of, sold AT TIME ZONE 'UTC', rate, tag, open) FROM srcmirror_ociggll.fare ORDER BY code`),
		[]string{"J|", `Y|12.50|東京|2027-03-04|2027-03-03 19:30:00.5|0.1|\x00ff|t`})
	s.Start("diff").Exits(0)

	oracle := strings.Replace(s.DSN, "//", "//"+sim.RepairUser+":"+sim.RepairPassword+"@", 1)
	s.Start(repair("--source", pg.URL, "--target", oracle, "--table", "srcmirror_ociggll.fare=SRCMIRROR_OCIGGLL.FARE")...).Exits(0, "2 inserted")
	testkit.Equal(t, simtest.Rows(t, s.DB, sim.TargetSchema+".FARE")[1]["PRICE"], 12.5)
	s.Start("diff", "--source", oracle, "--target", oracle, "--table", "SRC_OCIGGLL.FARE=SRCMIRROR_OCIGGLL.FARE", "--ignore", "SOLD").Exits(0)
	s.Start("diff", "--source", oracle, "--target", oracle, "--table", "SRC_OCIGGLL.FARE=SRCMIRROR_OCIGGLL.FARE").Exits(3, "+05:30", "+00:00", "--watermark")
	s.Start("diff", "--source", oracle, "--target", oracle, "--table", "SRC_OCIGGLL.FARE").Exits(1, "the same table")
}
