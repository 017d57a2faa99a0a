-- Keys of every temporal type are chunked exactly: fractions, negative times, YEAR 0000, and instants in the hour that a clock change repeats
-- @before
CREATE TABLE numbers (n INT PRIMARY KEY);
INSERT INTO numbers WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 450) SELECT n FROM s;
SET SESSION time_zone = '+00:00';
CREATE TABLE days (k DATE PRIMARY KEY, n INT);
INSERT INTO days SELECT DATE '0001-01-01' + INTERVAL n * 8000 DAY, n FROM numbers;
CREATE TABLE moments (k DATETIME(6) PRIMARY KEY, n INT);
INSERT INTO moments SELECT TIMESTAMP '1969-12-31 23:59:59.999800' + INTERVAL n MICROSECOND, n FROM numbers;
CREATE TABLE instants (k TIMESTAMP(3) PRIMARY KEY, n INT);
INSERT INTO instants SELECT FROM_UNIXTIME(1699153200 + n * 30.001), n FROM numbers;
CREATE TABLE spans (k TIME(2) PRIMARY KEY, n INT);
INSERT INTO spans SELECT SEC_TO_TIME((n - 225) * IF(n % 2, 0.01, 13000.01)), n FROM numbers;
CREATE TABLE years (k YEAR, half INT, n INT, PRIMARY KEY (k, half));
INSERT INTO years SELECT IF(n <= 220, 0, 1700 + n), n, n FROM numbers;
-- @after
DELETE FROM days WHERE n = 7;
UPDATE days SET n = 1008 WHERE n = 8;
DELETE FROM moments WHERE n = 7;
UPDATE moments SET n = 1008 WHERE n = 8;
DELETE FROM instants WHERE n = 7;
UPDATE instants SET n = 1008 WHERE n = 8;
DELETE FROM spans WHERE n = 7;
UPDATE spans SET n = 1008 WHERE n = 8;
DELETE FROM years WHERE n = 7;
UPDATE years SET n = 1008 WHERE n = 8;
UPDATE instants SET k = k + INTERVAL 1 SECOND WHERE n = 9;
UPDATE spans SET k = '-838:59:59' WHERE n = 9;
-- @expect
-- ? SELECT count(*), sum(n) FROM public.st_days
-- = 449|102468
-- ? SELECT count(*), sum(n) FROM public.st_moments
-- = 449|102468
-- ? SELECT count(*), sum(n) FROM public.st_instants
-- = 449|102468
-- ? SELECT count(*), sum(n) FROM public.st_spans
-- = 449|102468
-- ? SELECT count(*), sum(n) FROM public.st_years
-- = 449|102468
