-- DROP DATABASE leaves the targets, and a table created again afterwards holds only its new rows
-- @before
CREATE TABLE gone (id INT PRIMARY KEY);
CREATE TABLE back (id INT PRIMARY KEY, n INT);
INSERT INTO gone VALUES (1);
INSERT INTO back VALUES (1, 10), (2, 20);
-- @after
-- The name of the case's database is not known, so these statements are built from it.
SET @db = DATABASE();
SET @sql = CONCAT('DROP DATABASE ', @db);
PREPARE built FROM @sql;
EXECUTE built;
SET @sql = CONCAT('CREATE DATABASE ', @db);
PREPARE built FROM @sql;
EXECUTE built;
SET @sql = CONCAT('CREATE TABLE ', @db, '.back (id INT PRIMARY KEY, word VARCHAR(5))');
PREPARE built FROM @sql;
EXECUTE built;
SET @sql = CONCAT('INSERT INTO ', @db, '.back VALUES (2, ''new'')');
PREPARE built FROM @sql;
EXECUTE built;
-- The runner needs its own table back.
SET @sql = CONCAT('CREATE TABLE ', @db, '.fence (n INT PRIMARY KEY)');
PREPARE built FROM @sql;
EXECUTE built;
-- @expect
-- ? SELECT id FROM public.st_gone ORDER BY id
-- = 1
-- ? SELECT id, word FROM public.st_back ORDER BY id
-- = 2|new
