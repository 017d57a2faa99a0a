-- TRUNCATE and ALTER of a temporary table, which a statement-format session logs, leave the real table of that name alone
-- @before
CREATE TABLE bins (id INT PRIMARY KEY, label VARCHAR(10));
INSERT INTO bins VALUES (1, 'kept'), (2, 'kept');
-- @after
SET SESSION binlog_format = 'STATEMENT';
CREATE TEMPORARY TABLE bins (id INT PRIMARY KEY, label VARCHAR(10));
TRUNCATE TABLE bins;
ALTER TABLE bins DROP COLUMN label;
DROP TEMPORARY TABLE bins;
SET SESSION binlog_format = 'ROW';
INSERT INTO bins VALUES (3, 'later');
-- @expect
-- ? SELECT id, label::text FROM public.st_bins ORDER BY id
-- = 1|kept
-- = 2|kept
-- = 3|later
