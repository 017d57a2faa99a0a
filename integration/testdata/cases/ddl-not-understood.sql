-- A statement that is not understood makes its own table be read again, and stops no other
-- @before
CREATE TABLE strange (id INT PRIMARY KEY, n INT);
CREATE TABLE mended (id INT PRIMARY KEY) ENGINE = MyISAM;
CREATE TABLE bystander (id INT PRIMARY KEY);
INSERT INTO strange VALUES (1, 10);
INSERT INTO mended VALUES (1);
-- @after
INSERT INTO bystander VALUES (1);
ALTER TABLE strange ADD code CHAR(2) UNICODE DEFAULT 'ab', /*!80000 SECONDARY_ENGINE = NULL, */ /*M! PAGE_CHECKSUM = 1, */ RENAME TO stranger;
INSERT INTO stranger VALUES (2, 20, 'cd');
REPAIR TABLE mended;
INSERT INTO mended VALUES (2);
INSERT INTO bystander VALUES (2);
-- @expect
-- ? SELECT id, n, code FROM public.st_stranger ORDER BY id
-- = 1|10|ab
-- = 2|20|cd
-- ? SELECT id FROM public.st_mended ORDER BY id
-- = 1
-- = 2
-- ? SELECT id FROM public.st_bystander ORDER BY id
-- = 1
-- = 2
