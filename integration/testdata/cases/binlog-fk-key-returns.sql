-- An action reaches only the children of its moment, when the parent key comes back or matches by collation
-- @before
CREATE TABLE owners (code VARCHAR(5) COLLATE utf8mb4_general_ci PRIMARY KEY);
CREATE TABLE pets (id INT PRIMARY KEY, owner VARCHAR(5) COLLATE utf8mb4_general_ci, FOREIGN KEY (owner) REFERENCES owners (code) ON DELETE CASCADE ON UPDATE CASCADE);
INSERT INTO owners VALUES ('ann'), ('bob'), ('cy'), ('di'), ('ed');
INSERT INTO pets VALUES (1, 'ann'), (2, 'BOB'), (3, 'cy'), (4, 'di'), (5, 'ed');
-- @after
BEGIN;
DELETE FROM owners WHERE code = 'ann';
INSERT INTO owners VALUES ('ann');
INSERT INTO pets VALUES (6, 'ann');
COMMIT;
DELETE FROM owners WHERE code = 'bob';
BEGIN;
UPDATE owners SET code = 'x' WHERE code = 'cy';
UPDATE owners SET code = 'cy' WHERE code = 'di';
UPDATE owners SET code = 'di' WHERE code = 'x';
COMMIT;
REPLACE INTO owners VALUES ('ED');
-- @expect
-- ? SELECT id, owner FROM public.st_pets ORDER BY id
-- = 3|di
-- = 4|cy
-- = 6|ann
