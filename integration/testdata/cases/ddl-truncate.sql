-- TRUNCATE removes exactly the rows before it, of keyless tables too, however often it runs
-- @before
CREATE TABLE keyed (id INT PRIMARY KEY, n INT);
CREATE TABLE loose (n INT);
CREATE TABLE emptied (id INT PRIMARY KEY);
INSERT INTO keyed VALUES (1, 1), (2, 1), (3, 1), (4, 1);
INSERT INTO loose VALUES (1), (1);
INSERT INTO emptied VALUES (1);
-- @after
TRUNCATE keyed;
INSERT INTO keyed VALUES (1, 2), (2, 2), (5, 2);
TRUNCATE TABLE `keyed`;
INSERT INTO keyed VALUES (2, 3), (6, 3);
TRUNCATE loose;
INSERT INTO loose VALUES (1);
/* nightly */ TRUNCATE emptied;
-- @expect
-- ? SELECT id, n FROM public.st_keyed ORDER BY id
-- = 2|3
-- = 6|3
-- ? SELECT n FROM public.st_loose ORDER BY n
-- = 1
-- ? SELECT id FROM public.st_emptied ORDER BY id
