-- Rows stay apart and find their updates when the key is replaced, widened, dropped, added or taken over
-- @before
CREATE TABLE replaced (a INT PRIMARY KEY, b INT NOT NULL);
CREATE TABLE widened (id INT PRIMARY KEY, n INT);
CREATE TABLE dropped (id INT PRIMARY KEY, n INT);
CREATE TABLE added (id INT NOT NULL, n INT);
CREATE TABLE promoted (id INT, n INT, UNIQUE (id));
CREATE TABLE taken (id INT PRIMARY KEY, n INT);
INSERT INTO replaced VALUES (1, 10), (2, 20);
INSERT INTO widened VALUES (1, 10);
INSERT INTO dropped VALUES (1, 10), (2, 20);
INSERT INTO added VALUES (1, 10), (2, 20);
INSERT INTO promoted VALUES (1, 10), (2, 20);
INSERT INTO taken VALUES (1, 10);
-- @after
ALTER TABLE replaced DROP PRIMARY KEY, ADD PRIMARY KEY (b, a);
INSERT INTO replaced VALUES (1, 11);
DELETE FROM replaced WHERE b = 20;
ALTER TABLE widened MODIFY id BIGINT;
INSERT INTO widened VALUES (5000000000, 20);
UPDATE widened SET n = 11 WHERE id = 1;
ALTER TABLE dropped DROP PRIMARY KEY;
INSERT INTO dropped VALUES (1, 10);
ALTER TABLE added ADD PRIMARY KEY (id);
UPDATE added SET n = 11 WHERE id = 1;
ALTER TABLE promoted MODIFY id INT NOT NULL;
DELETE FROM promoted WHERE id = 2;
-- MySQL moves the primary key to the new column.
ALTER TABLE taken ADD id INT NOT NULL DEFAULT 7 FIRST, RENAME COLUMN id TO old_id;
INSERT INTO taken VALUES (8, 1, 20);
-- @expect
-- ? SELECT b, a FROM public.st_replaced ORDER BY b
-- = 10|1
-- = 11|1
-- ? SELECT id, n FROM public.st_widened ORDER BY id
-- = 1|11
-- = 5000000000|20
-- ? SELECT id, n FROM public.st_dropped ORDER BY id, n
-- = 1|10
-- = 1|10
-- = 2|20
-- ? SELECT id, n FROM public.st_added ORDER BY id
-- = 1|11
-- = 2|20
-- ? SELECT id, n FROM public.st_promoted ORDER BY id
-- = 1|10
-- ? SELECT id, old_id, n FROM public.st_taken ORDER BY id
-- = 7|1|10
-- = 8|1|20
