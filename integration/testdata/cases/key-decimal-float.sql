-- Chunk bounds are exact for DECIMAL keys that one DOUBLE cannot tell apart and for FLOAT and DOUBLE keys that print alike
-- @before
CREATE TABLE numbers (n INT PRIMARY KEY);
INSERT INTO numbers WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 450) SELECT n FROM s;
CREATE TABLE amounts (k DECIMAL(65,30) PRIMARY KEY, n INT);
INSERT INTO amounts SELECT IF(n % 2, -1, 1) * (12345678901234567890123456789012345 + n * 0.000000000000000000000000000001), n FROM numbers;
CREATE TABLE singles (k FLOAT PRIMARY KEY, n INT);
INSERT INTO singles SELECT IF(n % 2, -1, 1) * (0.1e0 + n * 1e-8), n FROM numbers;
CREATE TABLE doubles (k DOUBLE PRIMARY KEY, n INT);
INSERT INTO doubles SELECT IF(n % 2, -1e300, 1e-300) * (1e0 + n * 1e-15), n FROM numbers;
CREATE TABLE rounded (k FLOAT(7,2) PRIMARY KEY, n INT);
INSERT INTO rounded SELECT n * 0.01, n FROM numbers;
-- @after
DELETE FROM amounts WHERE n = 7;
UPDATE amounts SET n = 1008 WHERE n = 8;
DELETE FROM singles WHERE n = 7;
UPDATE singles SET n = 1008 WHERE n = 8;
DELETE FROM doubles WHERE n = 7;
UPDATE doubles SET n = 1008 WHERE n = 8;
DELETE FROM rounded WHERE n = 7;
UPDATE rounded SET n = 1008 WHERE n = 8;
UPDATE amounts SET k = 0 WHERE n = 9;
UPDATE singles SET k = 0.3 WHERE n = 9;
UPDATE doubles SET k = 0.3 WHERE n = 9;
-- @expect
-- ? SELECT count(*), sum(n) FROM public.st_amounts
-- = 449|102468
-- ? SELECT count(*), sum(n) FROM public.st_singles
-- = 449|102468
-- ? SELECT count(*), sum(n) FROM public.st_doubles
-- = 449|102468
-- ? SELECT count(*), sum(n) FROM public.st_rounded
-- = 449|102468
