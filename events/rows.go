package events

// An Audit is what a final outcome says of its run's rows. It holds counts, and never a key or a value.
type Audit struct {
	// Verified means that each row in a released run's scope was seen to agree
	// after the release. If it is false, the outcome's reason says why.
	Verified bool `json:"verified"`

	Repaired  int64 `json:"repaired"`  // rows that ebrgate made equal to the source's
	Owed      int64 `json:"owed"`      // rows whose repair must wait for another run
	Leftovers int64 `json:"leftovers"` // rows that differ because of changes that were never released

	// Tables has the run's changes by source table. It is nil if the gate has
	// no recorder to count them, and empty if the run changed nothing.
	Tables map[string]Changes `json:"tables,omitzero"`
}

// Changes counts a run's row changes in one table.
type Changes struct {
	Inserted int64 `json:"inserted"`
	Updated  int64 `json:"updated"`
	Deleted  int64 `json:"deleted"`
}

// Total is their sum.
func (c Changes) Total() int64 { return c.Inserted + c.Updated + c.Deleted }
