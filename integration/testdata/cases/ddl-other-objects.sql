-- Views, routines, triggers, events and temporary tables leave the targets alone
-- @before
CREATE TABLE calm (id INT PRIMARY KEY, n INT);
INSERT INTO calm VALUES (1, 10);
-- @after
CREATE VIEW seen AS SELECT id FROM calm;
RENAME TABLE seen TO unseen;
DROP VIEW unseen;
CREATE PROCEDURE wipe() TRUNCATE TABLE calm;
CREATE EVENT later ON SCHEDULE EVERY 1 YEAR DISABLE DO DROP TABLE calm;
CREATE TRIGGER doubled BEFORE INSERT ON calm FOR EACH ROW SET NEW.n = NEW.n * 2;
CREATE TEMPORARY TABLE calm (word CHAR(1));
INSERT INTO calm VALUES ('x');
TRUNCATE calm;
DROP TABLE calm;
ANALYZE TABLE calm;
INSERT INTO calm VALUES (2, 10);
-- @expect
-- ? SELECT id, n FROM public.st_calm ORDER BY id
-- = 1|10
-- = 2|20
-- ? SELECT count(*) FROM pg_tables WHERE tablename IN ('st_seen', 'st_unseen')
-- = 0
