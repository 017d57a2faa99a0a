-- MariaDB's own spellings of DDL are followed, and the plain ones among them without a resync
-- @needs mariadb
-- @streams kept
-- @before
CREATE TABLE kept (id INT PRIMARY KEY, n INT, old INT);
INSERT INTO kept VALUES (1, 10, 0), (2, 20, 0);
CREATE TABLE replaced (id INT PRIMARY KEY);
CREATE TABLE refilled (id INT PRIMARY KEY);
CREATE TABLE thinned (id INT PRIMARY KEY, n INT);
CREATE TABLE moded (id INT PRIMARY KEY);
CREATE TABLE parts (id INT PRIMARY KEY) PARTITION BY RANGE (id) (PARTITION low VALUES LESS THAN (2), PARTITION high VALUES LESS THAN MAXVALUE);
INSERT INTO replaced VALUES (1);
INSERT INTO refilled VALUES (1);
INSERT INTO thinned VALUES (1, 5), (2, 5);
INSERT INTO moded VALUES (1);
INSERT INTO parts VALUES (1), (2);
-- @after
ALTER TABLE kept WAIT 60 ADD COLUMN IF NOT EXISTS n INT DEFAULT 99, ADD IF NOT EXISTS fresh INT DEFAULT 7, DROP COLUMN IF EXISTS absent, DROP IF EXISTS old, MODIFY IF EXISTS missing INT, DROP INDEX IF EXISTS nothing;
ALTER TABLE kept /*M!100100 ADD ran INT DEFAULT 1, */ /*M!999999 ADD skipped INT, */ /*!80000 ADD foreign_only INT, */ ADD doc JSON, ADD word VARCHAR(5) CHARACTER SET utf8mb4 DEFAULT 'é';
SET STATEMENT max_statement_time = 60 FOR ALTER TABLE kept CHANGE IF EXISTS n m BIGINT;
SET binlog_alter_two_phase = ON;
BEGIN NOT ATOMIC DECLARE CONTINUE HANDLER FOR 1062 DO 0; ALTER TABLE kept DROP m, ADD UNIQUE (fresh); END;
ALTER TABLE kept ADD at TIMESTAMP;
INSERT INTO kept (id, m) VALUES (3, 30);
CREATE OR REPLACE TABLE replaced (k VARCHAR(5) PRIMARY KEY);
INSERT INTO replaced VALUES ('new');
CREATE OR REPLACE TABLE refilled (PRIMARY KEY (id)) SELECT id + 1 AS id, m FROM kept;
ALTER IGNORE TABLE thinned ADD UNIQUE (n);
ALTER TABLE parts CONVERT PARTITION low TO TABLE lows;
RENAME TABLE IF EXISTS absent TO nowhere, lows WAIT 60 TO lower_part;
SET sql_mode = 'EMPTY_STRING_IS_NULL';
ALTER TABLE moded ADD word VARCHAR(5) DEFAULT '';
-- @expect
-- ? SELECT id, m, fresh, ran, word FROM public.st_kept ORDER BY id
-- = 1|10|7|1|é
-- = 2|20|7|1|é
-- = 3|30|7|1|é
-- ? SELECT k FROM public.st_replaced
-- = new
-- ? SELECT sum(id), sum(m) FROM public.st_refilled
-- = 9|60
-- ? SELECT (SELECT count(*) FROM public.st_thinned), (SELECT sum(id) FROM public.st_parts), (SELECT sum(id) FROM public.st_lower_part)
-- = 1|2|1
