-- A dropped column leaves the target, and one added under its name does not inherit its values
-- @before
CREATE TABLE crates (id INT PRIMARY KEY, a INT, b INT, c INT);
INSERT INTO crates VALUES (1, 11, 12, 13);
CREATE TABLE tally (a INT, b INT);
INSERT INTO tally VALUES (1, 1), (1, 2), (2, 3);
-- @after
INSERT INTO crates VALUES (2, 21, 22, 23);
ALTER TABLE crates DROP COLUMN a;
INSERT INTO crates VALUES (3, 32, 33);
ALTER TABLE crates DROP b, ADD b INT DEFAULT 7;
UPDATE crates SET c = 0 WHERE id = 1;
ALTER TABLE tally DROP b;
DELETE FROM tally WHERE a = 1 LIMIT 1;
-- @expect
-- ? SELECT id, b, c FROM public.st_crates ORDER BY id
-- = 1|7|0
-- = 2|7|23
-- = 3|7|33
-- ? SELECT column_name FROM information_schema.columns WHERE table_schema = 'public' AND table_name = 'st_crates' ORDER BY 1
-- = b
-- = c
-- = id
-- ? SELECT a FROM public.st_tally ORDER BY a
-- = 1
-- = 2
