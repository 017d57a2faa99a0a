-- A unique index that queries may not use is not taken for the key, also when it is hidden later
-- @before
CREATE TABLE hidden (a INT NOT NULL, b INT NOT NULL, c INT NOT NULL, UNIQUE KEY wide (a, b), UNIQUE KEY narrow (c) /*!80000 INVISIBLE */ /*M! IGNORED */);
CREATE TABLE later (a INT NOT NULL, b INT NOT NULL, c INT NOT NULL, UNIQUE KEY wide (a, b), UNIQUE KEY narrow (c));
INSERT INTO hidden VALUES (1, 1, 1), (1, 2, 2);
INSERT INTO later VALUES (1, 1, 1), (1, 2, 2);
-- @after
UPDATE hidden SET c = 3 WHERE b = 1;
ALTER TABLE later ALTER INDEX narrow /*!80000 INVISIBLE */ /*M! IGNORED */;
UPDATE later SET c = 3 WHERE b = 1;
ALTER TABLE later ADD d INT AS (c + 1);
-- @expect
-- ? SELECT a, b, c FROM public.st_hidden ORDER BY b
-- = 1|1|3
-- = 1|2|2
-- ? SELECT b, c, d FROM public.st_later ORDER BY b
-- = 1|3|4
-- = 2|2|3
