-- Partial images lose nothing for deletes, moved keys, keyless tables, cascades and several JSON edits at once
-- @before
CREATE TABLE docs (id INT PRIMARY KEY, n INT DEFAULT 7, body TEXT, doc JSON);
CREATE TABLE links (id INT PRIMARY KEY, doc_id INT, FOREIGN KEY (doc_id) REFERENCES docs (id) ON DELETE CASCADE ON UPDATE CASCADE);
CREATE TABLE loose (n INT, body TEXT);
INSERT INTO docs VALUES (1, 1, 'one', NULL), (2, 2, 'two', NULL), (3, 3, 'three', NULL), (4, 4, 'four', JSON_OBJECT('a', 'first', 'b', 'second', 'c', JSON_ARRAY(1, 2, 3), 'pad', REPEAT('x', 300)));
INSERT INTO links VALUES (10, 1), (20, 2);
INSERT INTO loose VALUES (1, 'same'), (1, 'same');
-- @after
SET SESSION binlog_row_image = 'MINIMAL';
DELETE FROM docs WHERE id = 1;
UPDATE docs SET id = 22 WHERE id = 2;
UPDATE docs SET n = NULL WHERE id = 22;
INSERT INTO docs (id) VALUES (5);
DELETE FROM docs WHERE id = 5;
UPDATE loose SET n = 2 LIMIT 1;
SET SESSION binlog_row_image = 'NOBLOB';
UPDATE docs SET id = 33 WHERE id = 3;
SET SESSION binlog_row_image = 'FULL' /*!80000 , binlog_row_value_options = 'PARTIAL_JSON' */;
UPDATE docs SET doc = JSON_REMOVE(JSON_REPLACE(doc, '$.a', 'x', '$.b', 'y'), '$.c[0]') WHERE id = 4;
-- @expect
-- ? SELECT id, coalesce(n::text, 'NULL'), body FROM public.st_docs ORDER BY id
-- = 4|4|four
-- = 22|NULL|two
-- = 33|3|three
-- ? SELECT id, doc_id FROM public.st_links ORDER BY id
-- = 20|22
-- ? SELECT n, body FROM public.st_loose ORDER BY n
-- = 1|same
-- = 2|same
