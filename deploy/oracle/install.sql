-- Installs ebrgate's part of a source database: the schema EBRGATE, its tables,
-- the package EBRGATE.INSTALL and three roles. Oracle 19c or later.
--
-- Run it in the pluggable database, as SYS (ADMIN on Autonomous Database):
--
--   SQL> @install.sql
--
-- Run it again to finish an interrupted install or to upgrade the tables and
-- the package; docs/oracle.md has the steps. It drops nothing and changes no row.

SET DEFINE OFF
WHENEVER OSERROR EXIT FAILURE
WHENEVER SQLERROR EXIT FAILURE ROLLBACK

PROMPT Schema and roles

DECLARE
  l_tablespace dba_users.default_tablespace%TYPE;

  PROCEDURE create_once(p_ddl IN VARCHAR2) IS
    user_exists EXCEPTION;
    role_exists EXCEPTION;
    PRAGMA EXCEPTION_INIT(user_exists, -1920);
    PRAGMA EXCEPTION_INIT(role_exists, -1921);
  BEGIN
    EXECUTE IMMEDIATE p_ddl;
  EXCEPTION
    WHEN user_exists OR role_exists THEN
      NULL;
  END create_once;

  -- Stored code cannot use roles, so each of these is granted directly.
  PROCEDURE allow(p_privilege IN VARCHAR2) IS
    l_grant CONSTANT VARCHAR2(200) := 'GRANT ' || p_privilege || ' TO ebrgate';
  BEGIN
    EXECUTE IMMEDIATE l_grant;
  EXCEPTION
    WHEN OTHERS THEN
      RAISE_APPLICATION_ERROR(-20000, l_grant || ' was refused. Run this script as SYS.', TRUE);
  END allow;
BEGIN
  IF SYS_CONTEXT('USERENV', 'CON_NAME') = 'CDB$ROOT' THEN
    RAISE_APPLICATION_ERROR(-20000, 'This is CDB$ROOT. Connect to the pluggable database that the installer writes to.');
  END IF;

  -- Nobody can log in as the owner, so only the package writes markers. It is
  -- not editions-enabled, so every edition sees the same package.
  create_once('CREATE USER ebrgate NO AUTHENTICATION');
  create_once('CREATE ROLE ebrgate_reader');
  create_once('CREATE ROLE ebrgate_operator');
  create_once('CREATE ROLE ebrgate_actuator');

  SELECT default_tablespace INTO l_tablespace FROM dba_users WHERE username = 'EBRGATE';
  EXECUTE IMMEDIATE 'ALTER USER ebrgate QUOTA UNLIMITED ON ' || DBMS_ASSERT.ENQUOTE_NAME(l_tablespace, FALSE);

  allow('EXECUTE ON sys.dbms_lock');
  allow('EXECUTE ON sys.dbms_flashback');
  allow('SELECT ON sys.gv_$session');
  allow('SELECT ON sys.gv_$transaction');
END;
/

PROMPT Tables
@@tables.sql

PROMPT Package
@@package.sql

-- SQL*Plus only warns of a package that does not compile.
DECLARE
  l_errors VARCHAR2(32767);
BEGIN
  FOR e IN (SELECT type, line, text FROM dba_errors
             WHERE owner = 'EBRGATE' AND name = 'INSTALL' AND attribute = 'ERROR'
             ORDER BY type, sequence FETCH FIRST 5 ROWS ONLY) LOOP
    l_errors := l_errors || CHR(10) || e.type || ' line ' || e.line || ': ' || SUBSTR(e.text, 1, 300);
  END LOOP;
  IF l_errors IS NOT NULL THEN
    RAISE_APPLICATION_ERROR(-20000, 'EBRGATE.INSTALL does not compile:' || l_errors);
  END IF;
END;
/

PROMPT Grants

-- READ, not SELECT, which would let a reader lock the tables.
GRANT READ ON ebrgate.gate TO ebrgate_reader;
GRANT READ ON ebrgate.marker TO ebrgate_reader;
GRANT READ ON ebrgate.barrier TO ebrgate_reader;
GRANT READ ON ebrgate.watermark TO ebrgate_reader;
GRANT READ ON ebrgate.survivor TO ebrgate_reader;
GRANT ebrgate_reader TO ebrgate_operator, ebrgate_actuator;
GRANT EXECUTE ON ebrgate.install TO ebrgate_operator, ebrgate_actuator;

PROMPT Trial call

-- No gate can be named "-", so the call reads the session's replication tag,
-- is refused and writes nothing. Some releases show the tag only to a user who
-- may execute DBMS_STREAMS_ADM, which is granted only where that is so.
DECLARE
  PROCEDURE try_package IS
    unknown_gate EXCEPTION;
    PRAGMA EXCEPTION_INIT(unknown_gate, -20002);
  BEGIN
    EXECUTE IMMEDIATE 'BEGIN ebrgate.install.started(:1, :2); END;' USING 'trial', '-';
  EXCEPTION
    WHEN unknown_gate THEN
      NULL;
  END try_package;
BEGIN
  try_package;
EXCEPTION
  WHEN OTHERS THEN
    IF SQLCODE BETWEEN -20013 AND -20001 THEN
      RAISE;
    END IF;
    EXECUTE IMMEDIATE 'GRANT EXECUTE ON sys.dbms_streams_adm TO ebrgate';
    try_package;
END;
/

WHENEVER OSERROR CONTINUE
WHENEVER SQLERROR CONTINUE
SET DEFINE ON

PROMPT Installed. Next, run add_gate.sql for each installer user.
