-- A dropped table's target stays, and a table created again replaces its rows and columns
-- @before
CREATE TABLE gone (id INT PRIMARY KEY);
CREATE TABLE same (id INT PRIMARY KEY, n INT);
CREATE TABLE other (id INT PRIMARY KEY, n INT);
INSERT INTO gone VALUES (1);
INSERT INTO same VALUES (1, 10), (2, 20);
INSERT INTO other VALUES (1, 10);
-- @after
INSERT INTO gone VALUES (2);
DROP TABLE IF EXISTS gone, same, never_was, other;
CREATE TABLE same (id INT PRIMARY KEY, n INT);
INSERT INTO same VALUES (2, 21);
CREATE TABLE IF NOT EXISTS other (n VARCHAR(5) PRIMARY KEY, since DATE);
INSERT INTO other VALUES ('a', '2020-01-02');
-- @expect
-- ? SELECT id FROM public.st_gone ORDER BY id
-- = 1
-- = 2
-- ? SELECT id, n FROM public.st_same ORDER BY id
-- = 2|21
-- ? SELECT n, since FROM public.st_other ORDER BY n
-- = a|2020-01-02
-- ? SELECT column_name FROM information_schema.columns WHERE table_schema = 'public' AND table_name = 'st_other' ORDER BY 1
-- = n
-- = since
