// Package repair tests the built `ebrgate diff` and `ebrgate repair` on PostgreSQL,
// while an application writes, replication lags, and the process is stopped or killed.
package repair
