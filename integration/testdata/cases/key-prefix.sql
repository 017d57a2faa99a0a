-- A key on a prefix of TEXT or BLOB is read once, and a change past the prefix leaves one row
-- @before
CREATE TABLE numbers (n INT PRIMARY KEY);
INSERT INTO numbers WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 450) SELECT n FROM s;
CREATE TABLE texts (k TEXT, n INT, PRIMARY KEY (k(6))) DEFAULT CHARSET utf8mb4;
INSERT INTO texts SELECT CONCAT(LPAD(n, 6, 'é'), REPEAT('tail', n % 100)), n FROM numbers;
CREATE TABLE blobs (part INT, k BLOB, n INT, PRIMARY KEY (part, k(8)));
INSERT INTO blobs SELECT n % 2, UNHEX(SHA2(n, 512)), n FROM numbers;
-- @after
DELETE FROM texts WHERE n = 7;
UPDATE texts SET n = 1008 WHERE n = 8;
DELETE FROM blobs WHERE n = 7;
UPDATE blobs SET n = 1008 WHERE n = 8;
UPDATE texts SET k = CONCAT(k, '!') WHERE n = 9;
UPDATE blobs SET k = CONCAT(k, x'00') WHERE n = 9;
-- @expect
-- ? SELECT count(*), sum(n) FROM public.st_texts
-- = 449|102468
-- ? SELECT count(*), sum(n) FROM public.st_blobs
-- = 449|102468
