-- Values follow their columns through renames, swaps and moves, key columns too
-- @before
CREATE TABLE pairs (id INT PRIMARY KEY, a INT, b VARCHAR(5), c INT);
INSERT INTO pairs VALUES (1, 10, 'one', 100);
-- @after
ALTER TABLE pairs CHANGE a b INT, CHANGE b a VARCHAR(5);
INSERT INTO pairs VALUES (2, 20, 'two', 200);
ALTER TABLE pairs MODIFY c INT FIRST, MODIFY id INT AFTER a;
INSERT INTO pairs VALUES (300, 30, 'three', 3);
ALTER TABLE pairs RENAME COLUMN id TO c, RENAME COLUMN c TO id;
UPDATE pairs SET id = 101 WHERE c = 1;
ALTER TABLE pairs RENAME COLUMN b TO was_b, ADD b INT DEFAULT 5;
DELETE FROM pairs WHERE c = 2;
-- @expect
-- ? SELECT c, id, a, b, was_b FROM public.st_pairs ORDER BY c
-- = 1|101|one|5|10
-- = 3|300|three|5|30
-- ? SELECT column_name FROM information_schema.columns WHERE table_schema = 'public' AND table_name = 'st_pairs' ORDER BY 1
-- = a
-- = b
-- = c
-- = id
-- = was_b
