-- Prepares a PostgreSQL target for `ebrgate repair`. Run it in the target database, as
-- a role that may create a schema there. It can be run again.
--
--   psql -v login=ebrgate_repair -f target.sql
--
-- The login must exist. Grant it the tables yourself, and nothing more:
--
--   GRANT USAGE ON SCHEMA app TO ebrgate_repair;
--   GRANT SELECT, INSERT, UPDATE, DELETE ON app.booking TO ebrgate_repair;
--
-- `ebrgate diff` needs none of this file, and only SELECT on the tables of either side.

\set ON_ERROR_STOP on
BEGIN;

CREATE SCHEMA IF NOT EXISTS ebrgate;

-- One row for each write of a repair, in the same transaction.
CREATE TABLE IF NOT EXISTS ebrgate.repair_log (
    repaired_at  timestamptz NOT NULL DEFAULT clock_timestamp(),
    repaired_by  text        NOT NULL DEFAULT session_user,
    repair_id    text        NOT NULL,
    reason       text        NOT NULL,
    run_id       text,
    table_schema text        NOT NULL,
    table_name   text        NOT NULL,
    operation    text        NOT NULL, -- insert, update or delete
    row_key      json        NOT NULL,
    old_values   json                  -- an update's changed columns, or a deleted row
);

-- Default privileges must not open the old values to the target's consumers.
SELECT DISTINCT format('REVOKE ALL ON ebrgate.repair_log FROM %s',
                       CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
FROM pg_class, aclexplode(relacl)
WHERE oid = 'ebrgate.repair_log'::regclass AND grantee <> relowner AND xmin = pg_current_xact_id()::xid
\gexec

-- The login can add to the log, but not read it, change it, or choose the time and name.
GRANT USAGE ON SCHEMA ebrgate TO :"login";
GRANT INSERT (repair_id, reason, run_id, table_schema, table_name, operation, row_key, old_values)
    ON ebrgate.repair_log TO :"login";

COMMIT;
