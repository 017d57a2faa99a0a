-- Children follow a parent that is not captured
-- @before
-- The name of the case's database is not known, so these statements are built from it.
SET @away = CONCAT('away_', DATABASE());
SET @sql = CONCAT('CREATE DATABASE ', @away);
PREPARE built FROM @sql;
EXECUTE built;
SET @sql = CONCAT('CREATE TABLE ', @away, '.farms (id INT PRIMARY KEY)');
PREPARE built FROM @sql;
EXECUTE built;
SET @sql = CONCAT('INSERT INTO ', @away, '.farms VALUES (1), (2), (3)');
PREPARE built FROM @sql;
EXECUTE built;
SET @sql = CONCAT('CREATE TABLE barns (id INT PRIMARY KEY, farm INT, FOREIGN KEY (farm) REFERENCES ', @away, '.farms (id) ON DELETE CASCADE ON UPDATE CASCADE)');
PREPARE built FROM @sql;
EXECUTE built;
INSERT INTO barns VALUES (10, 1), (20, 2), (30, 3);
-- @after
SET @away = CONCAT('away_', DATABASE());
SET @sql = CONCAT('DELETE FROM ', @away, '.farms WHERE id = 1');
PREPARE built FROM @sql;
EXECUTE built;
SET @sql = CONCAT('UPDATE ', @away, '.farms SET id = 22 WHERE id = 2');
PREPARE built FROM @sql;
EXECUTE built;
-- @expect
-- ? SELECT id, farm FROM public.st_barns ORDER BY id
-- = 20|22
-- = 30|3
