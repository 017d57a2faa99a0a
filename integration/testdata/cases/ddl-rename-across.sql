-- A table renamed into the captured set arrives whole, with what happened to it while it was outside
-- @before
CREATE TABLE nomad (id INT PRIMARY KEY, n INT);
INSERT INTO nomad VALUES (1, 10), (2, 20);
-- @after
-- The name of the case's database is not known, so these statements are built from it.
SET @away = CONCAT('away_', DATABASE());
SET @sql = CONCAT('CREATE DATABASE ', @away);
PREPARE built FROM @sql;
EXECUTE built;
SET @sql = CONCAT('RENAME TABLE nomad TO ', @away, '.nomad');
PREPARE built FROM @sql;
EXECUTE built;
SET @sql = CONCAT('DELETE FROM ', @away, '.nomad WHERE id = 1');
PREPARE built FROM @sql;
EXECUTE built;
SET @sql = CONCAT('CREATE TABLE ', @away, '.guest (PRIMARY KEY (id)) SELECT 7 AS id');
PREPARE built FROM @sql;
EXECUTE built;
SET @sql = CONCAT('RENAME TABLE ', @away, '.nomad TO nomad');
PREPARE built FROM @sql;
EXECUTE built;
SET @sql = CONCAT('ALTER TABLE ', @away, '.guest RENAME TO guest');
PREPARE built FROM @sql;
EXECUTE built;
SET @sql = CONCAT('DROP DATABASE ', @away);
PREPARE built FROM @sql;
EXECUTE built;
INSERT INTO nomad VALUES (3, 30);
INSERT INTO guest VALUES (8);
-- @expect
-- ? SELECT id, n FROM public.st_nomad ORDER BY id
-- = 2|20
-- = 3|30
-- ? SELECT id FROM public.st_guest ORDER BY id
-- = 7
-- = 8
