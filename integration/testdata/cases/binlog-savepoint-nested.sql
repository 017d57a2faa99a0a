-- A rollback past nested savepoints undoes only the rows after the outer one, in a transaction that also wrote to MyISAM
-- @before
CREATE TABLE steps (id INT PRIMARY KEY, n INT) ENGINE = InnoDB;
CREATE TABLE trail (id INT PRIMARY KEY) ENGINE = MyISAM;
INSERT INTO steps VALUES (1, 10), (2, 20);
-- @after
BEGIN;
INSERT INTO trail VALUES (1);
INSERT INTO steps VALUES (3, 30);
SAVEPOINT `outer one`;
UPDATE steps SET n = 0 WHERE id = 1;
SAVEPOINT inner_one;
DELETE FROM steps WHERE id = 2;
INSERT INTO steps VALUES (4, 40);
ROLLBACK TO `outer one`;
INSERT INTO steps VALUES (5, 50);
COMMIT;
-- @expect
-- ? SELECT id, n FROM public.st_steps ORDER BY id
-- = 1|10
-- = 2|20
-- = 3|30
-- = 5|50
-- ? SELECT id FROM public.st_trail ORDER BY id
-- = 1
