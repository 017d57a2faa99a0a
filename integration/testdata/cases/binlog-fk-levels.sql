-- Actions run through several levels, composite keys and a table's references to itself
-- @before
CREATE TABLE lands (id INT PRIMARY KEY);
CREATE TABLE towns (land INT, id INT, PRIMARY KEY (land, id), FOREIGN KEY (land) REFERENCES lands (id) ON DELETE CASCADE ON UPDATE CASCADE);
CREATE TABLE roads (id INT PRIMARY KEY, land INT, town INT, FOREIGN KEY (land, town) REFERENCES towns (land, id) ON DELETE CASCADE ON UPDATE CASCADE);
CREATE TABLE signs (id INT PRIMARY KEY, road INT, FOREIGN KEY (road) REFERENCES roads (id) ON DELETE SET NULL ON UPDATE SET NULL);
CREATE TABLE staff (id INT PRIMARY KEY, boss INT, FOREIGN KEY (boss) REFERENCES staff (id) ON DELETE CASCADE);
INSERT INTO lands VALUES (1), (2), (3);
INSERT INTO towns VALUES (1, 1), (2, 1), (3, 1);
INSERT INTO roads VALUES (10, 1, 1), (20, 2, 1), (30, 3, 1);
INSERT INTO signs VALUES (100, 10), (200, 20), (300, 30);
INSERT INTO staff VALUES (1, NULL), (2, 1), (3, 2), (4, 3), (5, 1);
-- @after
DELETE FROM lands WHERE id = 1;
UPDATE lands SET id = 22 WHERE id = 2;
UPDATE roads SET id = 33 WHERE id = 30;
DELETE FROM staff WHERE id = 2;
-- @expect
-- ? SELECT land, id FROM public.st_towns ORDER BY land
-- = 3|1
-- = 22|1
-- ? SELECT id, land, town FROM public.st_roads ORDER BY id
-- = 20|22|1
-- = 33|3|1
-- ? SELECT id, coalesce(road::text, 'NULL') FROM public.st_signs ORDER BY id
-- = 100|NULL
-- = 200|20
-- = 300|NULL
-- ? SELECT id, coalesce(boss::text, 'NULL') FROM public.st_staff ORDER BY id
-- = 1|NULL
-- = 5|1
