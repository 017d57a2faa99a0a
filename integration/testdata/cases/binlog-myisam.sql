-- Writes to tables without transactions arrive, rolled back or not
-- @before
CREATE TABLE notes (id INT PRIMARY KEY, n INT) ENGINE = MyISAM;
CREATE TABLE scratch (id INT PRIMARY KEY) ENGINE = MEMORY;
INSERT INTO notes VALUES (1, 10), (2, 20);
INSERT INTO scratch VALUES (1);
-- @after
BEGIN;
UPDATE notes SET n = 11 WHERE id = 1;
ROLLBACK;
REPLACE INTO notes VALUES (2, 21), (3, 30);
DELETE FROM scratch;
INSERT INTO scratch VALUES (2);
ALTER TABLE notes ENGINE = InnoDB;
DELETE FROM notes WHERE id = 3;
-- @expect
-- ? SELECT id, n FROM public.st_notes ORDER BY id
-- = 1|11
-- = 2|21
-- ? SELECT id FROM public.st_scratch ORDER BY id
-- = 2
