-- A key that descends, or mixes directions and lists its columns in another order than the table, is read once
-- @before
CREATE TABLE numbers (n INT PRIMARY KEY);
INSERT INTO numbers WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 450) SELECT n FROM s;
CREATE TABLE down (k INT, n INT, PRIMARY KEY (k DESC));
INSERT INTO down SELECT n - 200, n FROM numbers;
CREATE TABLE mixed (n INT, c INT, b VARCHAR(5), a INT, PRIMARY KEY (a, b DESC, c));
INSERT INTO mixed SELECT n, n, ELT(n % 3 + 1, 'x', 'Y', 'z'), n % 2 FROM numbers;
-- @after
DELETE FROM down WHERE n = 7;
UPDATE down SET n = 1008 WHERE n = 8;
DELETE FROM mixed WHERE n = 7;
UPDATE mixed SET n = 1008 WHERE n = 8;
UPDATE down SET k = 1000 WHERE n = 9;
UPDATE mixed SET b = 'w' WHERE n = 9;
-- @expect
-- ? SELECT count(*), sum(n) FROM public.st_down
-- = 449|102468
-- ? SELECT count(*), sum(n) FROM public.st_mixed
-- = 449|102468
-- ? SELECT string_agg(attname, ',' ORDER BY attname) FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey) WHERE indrelid = 'public.st_mixed'::regclass AND indisprimary
-- = a,b,c
