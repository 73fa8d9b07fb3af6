-- The table for `--watermark ebrgate.watermark`. Run this on the source and on the target,
-- and have your replication carry the table along with those that you compare.
--
--   psql -v login=ebrgate_reader -f watermark.sql
--
-- It is the only table that ebrgate writes on a source. On the target it is only read.

\set ON_ERROR_STOP on
BEGIN;

CREATE SCHEMA IF NOT EXISTS ebrgate;

CREATE TABLE IF NOT EXISTS ebrgate.watermark (
    id           integer PRIMARY KEY,
    ebrgate_mark bigint  NOT NULL
);

GRANT USAGE ON SCHEMA ebrgate TO :"login";
GRANT SELECT, INSERT, UPDATE ON ebrgate.watermark TO :"login";

COMMIT;
