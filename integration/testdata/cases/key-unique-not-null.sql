-- A NOT NULL unique key stands in for a missing primary key, whatever nullable or functional unique keys precede it
-- @before
CREATE TABLE numbers (n INT PRIMARY KEY);
INSERT INTO numbers WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 450) SELECT n FROM s;
CREATE TABLE badges (n INT, spare INT UNIQUE, site VARCHAR(5) NOT NULL, code INT NOT NULL, /*!80000 UNIQUE KEY a_functional ((code + 1)), */ UNIQUE KEY z_natural (site, code));
INSERT INTO badges SELECT n, NULL, ELT(n % 2 + 1, 'east', 'West'), n FROM numbers;
-- @after
DELETE FROM badges WHERE n = 7;
UPDATE badges SET n = 1008 WHERE n = 8;
UPDATE badges SET code = 999 WHERE n = 9;
-- @expect
-- ? SELECT count(*), sum(n) FROM public.st_badges
-- = 449|102468
-- ? SELECT string_agg(attname, ',' ORDER BY attname) FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey) WHERE indrelid = 'public.st_badges'::regclass AND indisprimary
-- = code,site
