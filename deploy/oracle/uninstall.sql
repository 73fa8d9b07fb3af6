-- Removes the schema EBRGATE, with every marker, and the three roles. It refuses
-- while a run is open. It is safe to repeat.
--
-- First stop the tailers, and delete each gate's installer Extract and held
-- Replicat: without barriers nothing holds an installer's changes back.
--
--   SQL> @uninstall.sql

SET DEFINE OFF
WHENEVER SQLERROR EXIT FAILURE ROLLBACK

DECLARE
  FUNCTION gate_with_open_run RETURN VARCHAR2 IS
    l_gate   VARCHAR2(32);
    no_table EXCEPTION;
    PRAGMA EXCEPTION_INIT(no_table, -942);
  BEGIN
    EXECUTE IMMEDIATE q'~SELECT MAX(m.gate) FROM ebrgate.marker m
      WHERE m.kind = 'START' AND m.gate_seq = (SELECT MAX(n.gate_seq) FROM ebrgate.marker n WHERE n.gate = m.gate)~'
      INTO l_gate;
    RETURN l_gate;
  EXCEPTION
    WHEN no_table THEN
      RETURN NULL;
  END gate_with_open_run;

  PROCEDURE drop_once(p_ddl IN VARCHAR2) IS
    no_user EXCEPTION;
    no_role EXCEPTION;
    PRAGMA EXCEPTION_INIT(no_user, -1918);
    PRAGMA EXCEPTION_INIT(no_role, -1919);
  BEGIN
    EXECUTE IMMEDIATE p_ddl;
  EXCEPTION
    WHEN no_user OR no_role THEN
      NULL;
  END drop_once;
BEGIN
  IF gate_with_open_run IS NOT NULL THEN
    RAISE_APPLICATION_ERROR(-20000, 'Gate ' || gate_with_open_run || ' has an open run. Complete it or roll it back first.');
  END IF;
  drop_once('DROP USER ebrgate CASCADE');
  drop_once('DROP ROLE ebrgate_actuator');
  drop_once('DROP ROLE ebrgate_operator');
  drop_once('DROP ROLE ebrgate_reader');
END;
/

WHENEVER SQLERROR CONTINUE
SET DEFINE ON
