-- Compressed transactions arrive like plain ones, large ones and those with XA too
-- @needs mysql
-- @before
CREATE TABLE pages (id INT PRIMARY KEY, n INT, body TEXT);
INSERT INTO pages VALUES (0, 0, 'seed');
-- @after
SET SESSION binlog_transaction_compression = ON;
INSERT INTO pages WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 900) SELECT n, n, REPEAT('page', 500) FROM s;
BEGIN;
UPDATE pages SET n = n * 2 WHERE id % 2 = 0;
SAVEPOINT s;
DELETE FROM pages WHERE id % 3 = 0;
COMMIT;
XA START 'compressed';
UPDATE pages SET n = 0 WHERE id < 100;
XA END 'compressed';
XA PREPARE 'compressed';
XA COMMIT 'compressed';
SET SESSION binlog_transaction_compression = OFF;
DELETE FROM pages WHERE id = 1;
-- @expect
-- ? SELECT count(*), sum(n), sum(length(body)) FROM public.st_pages
-- = 599|400099|1198000
