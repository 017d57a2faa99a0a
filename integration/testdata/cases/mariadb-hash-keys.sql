-- The hidden columns of long unique keys stay out of the target, also when such a key comes and goes
-- @needs mariadb
-- @streams pages loose held
-- @before
CREATE TABLE pages (id INT PRIMARY KEY, url TEXT UNIQUE, a INT, b INT, c INT, d INT, body BLOB, UNIQUE (a, body));
CREATE TABLE loose (url TEXT NOT NULL UNIQUE, n INT);
CREATE TABLE held (id INT PRIMARY KEY, n INT UNIQUE) ENGINE = MEMORY;
CREATE TABLE changing (id INT PRIMARY KEY, url TEXT);
INSERT INTO pages (id, url) VALUES (1, 'one'), (2, NULL);
INSERT INTO loose VALUES ('one', 1), ('two', 2);
-- @after
INSERT INTO pages (id, url, a, body) VALUES (3, 'three', 3, 'x'), (4, NULL, 4, NULL);
ALTER TABLE pages ADD extra BIGINT DEFAULT 7;
UPDATE pages SET url = CONCAT('page ', id) WHERE id < 3;
UPDATE loose SET n = 20 WHERE n = 2;
DELETE FROM loose WHERE n = 1;
INSERT INTO held VALUES (1, 1);
ALTER TABLE changing ADD UNIQUE by_url (url);
INSERT INTO changing VALUES (1, 'with');
ALTER TABLE changing DROP INDEX by_url, ADD n BIGINT;
INSERT INTO changing VALUES (2, 'without', 2);
-- @expect
-- ? SELECT id, url, extra FROM public.st_pages ORDER BY id
-- = 1|page 1|7
-- = 2|page 2|7
-- = 3|three|7
-- = 4||7
-- ? SELECT url, n FROM public.st_loose
-- = two|20
-- ? SELECT id, url, n FROM public.st_changing ORDER BY id
-- = 1|with|
-- = 2|without|2
