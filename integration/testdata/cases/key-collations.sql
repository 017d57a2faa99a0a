-- Text keys are chunked in their own collation and character set, and a change of only case or trailing space is a change of key
-- @before
CREATE TABLE numbers (n INT PRIMARY KEY);
INSERT INTO numbers WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 450) SELECT n FROM s;
SET NAMES utf8mb4;
CREATE TABLE swedish (k VARCHAR(8) CHARACTER SET latin1 COLLATE latin1_swedish_ci PRIMARY KEY, n INT);
INSERT INTO swedish SELECT CONCAT(ELT(n % 5 + 1, 'a', 'Å', 'z', '€', 'ü'), n), n FROM numbers;
CREATE TABLE shifted (k CHAR(8) CHARACTER SET sjis PRIMARY KEY, n INT);
INSERT INTO shifted SELECT CONCAT(ELT(n % 4 + 1, 'ソ', '表', 'ｱ', ''''), n), n FROM numbers;
CREATE TABLE wide (k VARCHAR(8) CHARACTER SET utf16 COLLATE utf16_unicode_ci PRIMARY KEY, n INT);
INSERT INTO wide SELECT CONCAT(ELT(n % 4 + 1, 'ß', 'É', '🌊', 'e'), n), n FROM numbers;
CREATE TABLE czech (k VARCHAR(8) CHARACTER SET utf8mb4 COLLATE /*!80000 utf8mb4_cs_0900_ai_ci */ /*M! utf8mb4_uca1400_czech_ai_ci */ PRIMARY KEY, n INT);
INSERT INTO czech SELECT CONCAT(ELT(n % 4 + 1, 'ch', 'd', 'h', 'č'), n), n FROM numbers;
-- @after
DELETE FROM swedish WHERE n = 7;
UPDATE swedish SET n = 1008 WHERE n = 8;
DELETE FROM shifted WHERE n = 7;
UPDATE shifted SET n = 1008 WHERE n = 8;
DELETE FROM wide WHERE n = 7;
UPDATE wide SET n = 1008 WHERE n = 8;
DELETE FROM czech WHERE n = 7;
UPDATE czech SET n = 1008 WHERE n = 8;
UPDATE swedish SET k = 'A10' WHERE n = 10;
UPDATE swedish SET k = 'a15 ' WHERE n = 15;
UPDATE wide SET k = 'é11' WHERE n = 11;
-- @expect
-- ? SELECT count(*), sum(n) FROM public.st_swedish
-- = 449|102468
-- ? SELECT count(*), sum(n) FROM public.st_shifted
-- = 449|102468
-- ? SELECT count(*), sum(n) FROM public.st_wide
-- = 449|102468
-- ? SELECT count(*), sum(n) FROM public.st_czech
-- = 449|102468
-- ? SELECT '[' || k || ']' FROM public.st_swedish WHERE n IN (10, 15) ORDER BY n
-- = [A10]
-- = [a15 ]
