package sim

// The target's repair log, and the user whom `ebrgate repair` logs in as.
const (
	RepairLog      = "EBRGATE_TARGET.REPAIR_LOG"
	RepairUser     = "EBRGATE_REPAIR"
	RepairPassword = "Sim-repair-1"
)

// AddRepairLog is target.sql: the log and the ledger. It also creates the user.
func (db *Database) AddRepairLog() error {
	db.AddUser(User{Name: RepairUser, Password: RepairPassword, Catalog: true})
	return db.Exec(`CREATE TABLE IF NOT EXISTS ` + RepairLog + ` (ENTRY_ID NUMERIC PRIMARY KEY DEFAULT (NEXT_IDENTITY()),
		LOGGED_AT TIMESTAMP DEFAULT CURRENT_TIMESTAMP,
		REPAIR_ID TEXT NOT NULL, REASON TEXT NOT NULL, RUN_ID TEXT, TABLE_NAME TEXT NOT NULL, OPERATION TEXT NOT NULL,
		ROW_KEY TEXT NOT NULL, OLD_VALUES CLOB, COLUMN_NAME TEXT, OLD_TEXT CLOB, OLD_BYTES BLOB);` + ledgerTables)
}
