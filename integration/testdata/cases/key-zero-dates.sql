-- Zero and impossible dates in a key stay distinct rows past year 9999, also as chunk bounds, while the same dates outside the key are NULL
-- @before
CREATE TABLE numbers (n INT PRIMARY KEY);
INSERT INTO numbers WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 450) SELECT n FROM s;
SET SESSION sql_mode = 'ALLOW_INVALID_DATES';
CREATE TABLE days (k DATE, seq INT, copy DATE, n INT, PRIMARY KEY (k, seq));
INSERT INTO days SELECT d, n DIV 5, d, n FROM (SELECT n, ELT(n % 5 + 1, '0000-00-00', '0000-01-01', '2019-00-07', '2021-02-30', '2021-03-02') AS d FROM numbers) AS v;
CREATE TABLE moments (k DATETIME(3) PRIMARY KEY, n INT);
INSERT INTO moments SELECT CONCAT(IF(n % 2, '0000-00-00', '2021-04-31'), ' 08:15:00.', LPAD(n, 3, '0')), n FROM numbers;
CREATE TABLE instants (k TIMESTAMP, seq INT, n INT, PRIMARY KEY (k, seq));
INSERT INTO instants SELECT IF(n % 2, '0000-00-00 00:00:00', '2001-02-03 04:05:06'), n DIV 2, n FROM numbers;
-- @after
SET SESSION sql_mode = 'ALLOW_INVALID_DATES';
DELETE FROM days WHERE n = 7;
UPDATE days SET n = 1008 WHERE n = 8;
DELETE FROM moments WHERE n = 7;
UPDATE moments SET n = 1008 WHERE n = 8;
DELETE FROM instants WHERE n = 7;
UPDATE instants SET n = 1008 WHERE n = 8;
UPDATE days SET k = '0000-00-01' WHERE n = 10;
-- @expect
-- ? SELECT count(*), sum(n) FROM public.st_days
-- = 449|102468
-- ? SELECT count(*), sum(n) FROM public.st_moments
-- = 449|102468
-- ? SELECT count(*), sum(n) FROM public.st_instants
-- = 449|102468
-- ? SELECT n, k - DATE '10000-01-01', copy IS NULL FROM public.st_days WHERE n IN (1, 2, 3, 5, 10) ORDER BY n
-- = 1|33|t
-- = 2|839911|t
-- = 3|840830|t
-- = 5|0|t
-- = 10|1|t
-- ? SELECT k FROM public.st_moments WHERE n = 1
-- = 10000-01-01 08:15:00.001
-- ? SELECT k FROM public.st_instants WHERE n = 1
-- = 1970-01-01 00:00:00+00
