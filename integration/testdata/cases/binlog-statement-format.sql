-- Writes logged as statements reach the target, also those made by a trigger or a function
-- @before
CREATE TABLE items (id INT PRIMARY KEY, n INT);
CREATE TABLE audit (id INT PRIMARY KEY);
CREATE TABLE called (id INT PRIMARY KEY);
CREATE TRIGGER noted AFTER DELETE ON items FOR EACH ROW INSERT INTO audit VALUES (OLD.id);
CREATE FUNCTION note(n INT) RETURNS INT DETERMINISTIC BEGIN INSERT INTO called VALUES (n); RETURN n; END;
INSERT INTO items VALUES (1, 10), (2, 20);
-- @after
SET SESSION binlog_format = 'STATEMENT';
INSERT INTO items VALUES (3, 30);
SET @step = 5;
/* batch */ UPDATE items SET n = n + @step;
DELETE FROM items WHERE id = 1;
SELECT note(7);
SET SESSION binlog_format = 'MIXED';
REPLACE INTO items VALUES (2, 22);
SET SESSION binlog_format = 'ROW';
INSERT INTO items VALUES (4, 40);
-- @expect
-- ? SELECT id, n FROM public.st_items ORDER BY id
-- = 2|22
-- = 3|35
-- = 4|40
-- ? SELECT id FROM public.st_audit ORDER BY id
-- = 1
-- = 2
-- ? SELECT id FROM public.st_called ORDER BY id
-- = 7
