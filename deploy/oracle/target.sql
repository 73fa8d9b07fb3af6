-- Prepares a target database for `ebrgate repair`: the schema EBRGATE_TARGET with
-- the repair log, and the role EBRGATE_REPAIRER, which it grants to a user.
-- Run it in the pluggable database, as SYS (ADMIN on Autonomous Database). It is
-- safe to repeat. Then run grant_tables.sql for the same user.
--
--   SQL> @target.sql EBRGATE_REPAIR

SET DEFINE ON
SET VERIFY OFF
WHENEVER SQLERROR EXIT FAILURE ROLLBACK

DECLARE
  l_user       CONSTANT VARCHAR2(4000) := DBMS_ASSERT.ENQUOTE_NAME(q'~&1~');
  l_tablespace dba_users.default_tablespace%TYPE;

  PROCEDURE create_once(p_ddl IN VARCHAR2) IS
  BEGIN
    EXECUTE IMMEDIATE p_ddl;
  EXCEPTION
    WHEN OTHERS THEN
      -- The table, the user or the role is there already.
      IF SQLCODE NOT IN (-955, -1920, -1921) THEN
        RAISE;
      END IF;
  END create_once;
BEGIN
  -- Nobody can log in as the owner, and the target's consumers get no grant.
  create_once('CREATE USER ebrgate_target NO AUTHENTICATION');
  create_once('CREATE ROLE ebrgate_repairer');
  SELECT default_tablespace INTO l_tablespace FROM dba_users WHERE username = 'EBRGATE_TARGET';
  EXECUTE IMMEDIATE 'ALTER USER ebrgate_target QUOTA UNLIMITED ON ' || DBMS_ASSERT.ENQUOTE_NAME(l_tablespace, FALSE);

  -- A row for each write, made in its transaction. ROW_KEY and OLD_VALUES are
  -- JSON. An old LOB above 64 KiB has a row of its own, with COLUMN_NAME.
  create_once(q'~CREATE TABLE ebrgate_target.repair_log (
    entry_id    NUMBER(18) GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    logged_at   TIMESTAMP WITH TIME ZONE DEFAULT SYSTIMESTAMP NOT NULL,
    db_user     VARCHAR2(128) DEFAULT USER NOT NULL,
    repair_id   VARCHAR2(64)   NOT NULL,
    reason      VARCHAR2(4000) NOT NULL,
    run_id      VARCHAR2(128 CHAR),
    table_name  VARCHAR2(257)  NOT NULL,
    operation   VARCHAR2(6)    NOT NULL,
    row_key     VARCHAR2(4000) NOT NULL,
    old_values  CLOB,
    column_name VARCHAR2(128),
    old_text    CLOB,
    old_bytes   BLOB
  )~');

  -- The role can add entries, but not read, change or backdate them.
  EXECUTE IMMEDIATE 'GRANT INSERT (repair_id, reason, run_id, table_name, operation, row_key, old_values, column_name, old_text, old_bytes)'
    || ' ON ebrgate_target.repair_log TO ebrgate_repairer';
  -- This shows the foreign keys by which a delete would spread, also to tables that are not granted.
  EXECUTE IMMEDIATE 'GRANT SELECT ON sys.dba_constraints TO ebrgate_repairer';
  EXECUTE IMMEDIATE 'GRANT ebrgate_repairer TO ' || l_user;
END;
/

UNDEFINE 1
WHENEVER SQLERROR CONTINUE
