-- Rows between many quick changes are read with the columns of their time, also while the table is being read again
-- @before
CREATE TABLE busy (id INT PRIMARY KEY, a INT, b DECIMAL(6,2));
INSERT INTO busy WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 900) SELECT n, n, n / 4 FROM s;
-- @after
ALTER TABLE busy ADD c INT DEFAULT 1 AFTER id;
UPDATE busy SET c = 2 WHERE id % 3 = 0;
ALTER TABLE busy CHANGE a c INT, CHANGE c a INT;
UPDATE busy SET a = 3 WHERE id % 5 = 0;
ALTER TABLE busy MODIFY b INT;
DELETE FROM busy WHERE id % 7 = 0;
ALTER TABLE busy DROP c, ADD d INT DEFAULT 4 FIRST;
INSERT INTO busy VALUES (5, 1000, 6, 7);
ALTER TABLE busy RENAME COLUMN b TO e;
UPDATE busy SET e = e + 1 WHERE id > 800;
-- @expect
-- ? SELECT count(*), sum(a), sum(d), sum(e) FROM public.st_busy
-- = 773|1294|3093|87105
-- ? SELECT column_name FROM information_schema.columns WHERE table_schema = 'public' AND table_name = 'st_busy' ORDER BY 1
-- = a
-- = d
-- = e
-- = id
