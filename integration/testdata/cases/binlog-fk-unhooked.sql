-- InnoDB stops running a foreign key's actions after an ALTER that renames the parent's column and rebuilds the table
-- @before
CREATE TABLE parent (id INT PRIMARY KEY, code INT UNIQUE);
CREATE TABLE child (id INT PRIMARY KEY, code INT, FOREIGN KEY (code) REFERENCES parent (code) ON DELETE CASCADE);
INSERT INTO parent VALUES (1, 1), (2, 2), (3, 3);
INSERT INTO child VALUES (1, 1), (2, 2), (3, 3);
-- @after
DELETE FROM parent WHERE id = 1;
ALTER TABLE parent RENAME COLUMN code TO label, FORCE;
DELETE FROM parent WHERE id = 2;
INSERT INTO child VALUES (4, 3);
-- @expect
-- ? SELECT string_agg(id::text, ' ' ORDER BY id) FROM public.st_child WHERE id <> 2
-- = 3 4
