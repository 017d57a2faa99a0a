-- Actions follow the constraint as it is added, renamed around, suspended and dropped
-- @before
CREATE TABLE farms (id INT PRIMARY KEY);
CREATE TABLE barns (id INT PRIMARY KEY, farm INT);
INSERT INTO farms VALUES (1), (2), (3), (4), (5);
INSERT INTO barns VALUES (10, 1), (20, 2), (30, 3), (40, 4), (50, 5);
-- @after
ALTER TABLE barns ADD CONSTRAINT owned FOREIGN KEY (farm) REFERENCES farms (id) ON DELETE CASCADE ON UPDATE CASCADE;
DELETE FROM farms WHERE id = 1;
ALTER TABLE farms RENAME COLUMN id TO num;
ALTER TABLE barns RENAME COLUMN farm TO estate;
RENAME TABLE farms TO estates;
DELETE FROM estates WHERE num = 2;
SET SESSION foreign_key_checks = 0;
UPDATE estates SET num = 33 WHERE num = 3;
SET SESSION foreign_key_checks = 1;
UPDATE estates SET num = 44 WHERE num = 4;
ALTER TABLE barns DROP FOREIGN KEY owned;
DELETE FROM estates WHERE num = 5;
-- @expect
-- ? SELECT num FROM public.st_estates ORDER BY num
-- = 33
-- = 44
-- ? SELECT id, estate FROM public.st_barns ORDER BY id
-- = 30|3
-- = 40|44
-- = 50|5
