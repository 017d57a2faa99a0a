-- Each target equals the table that now bears its name, after a swap and after ALTER ... RENAME
-- @before
CREATE TABLE blue (id INT PRIMARY KEY, n INT);
CREATE TABLE green (code CHAR(1) PRIMARY KEY, word VARCHAR(5));
CREATE TABLE draft (id INT PRIMARY KEY);
INSERT INTO blue VALUES (1, 10);
INSERT INTO green VALUES ('a', 'one');
INSERT INTO draft VALUES (1);
-- @after
INSERT INTO blue VALUES (2, 20);
RENAME TABLE blue TO spare, green TO blue, spare TO green;
INSERT INTO blue VALUES ('b', 'two');
DELETE FROM green WHERE id = 1;
ALTER TABLE draft ADD n INT DEFAULT 5, RENAME TO final;
INSERT INTO final VALUES (2, 6);
-- @expect
-- ? SELECT code, word FROM public.st_blue ORDER BY code
-- = a|one
-- = b|two
-- ? SELECT id, n FROM public.st_green ORDER BY id
-- = 2|20
-- ? SELECT id, n FROM public.st_final ORDER BY id
-- = 1|5
-- = 2|6
