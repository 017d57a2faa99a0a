-- New tables are picked up live, whether they are filled at once, altered at once or made by a logged statement
-- @before
CREATE TABLE origin (id INT PRIMARY KEY, n INT);
INSERT INTO origin VALUES (1, 10), (2, 20);
-- @after
CREATE TABLE plain (id INT PRIMARY KEY, spot POINT /*!80000 SRID 0 */, n INT INVISIBLE DEFAULT (id + 1));
INSERT INTO plain (id) VALUES (1);
CREATE TABLE alike LIKE origin;
INSERT INTO alike VALUES (1, 10);
ALTER TABLE alike ADD word VARCHAR(5) DEFAULT 'old' FIRST;
INSERT INTO alike VALUES ('new', 2, 20);
CREATE TABLE loose AS SELECT 1 AS n FROM origin;
SET SESSION binlog_format = 'STATEMENT';
CREATE TABLE stated (PRIMARY KEY (id)) AS SELECT * FROM origin;
SET SESSION binlog_format = 'ROW';
DELETE FROM stated WHERE id = 1;
-- @expect
-- ? SELECT id, n FROM public.st_plain ORDER BY id
-- = 1|2
-- ? SELECT id, word, n FROM public.st_alike ORDER BY id
-- = 1|old|10
-- = 2|new|20
-- ? SELECT n FROM public.st_loose ORDER BY n
-- = 1
-- = 1
-- ? SELECT id, n FROM public.st_stated ORDER BY id
-- = 2|20
