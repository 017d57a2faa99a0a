-- Rows keep their labels when members are added or moved, and follow MySQL when one is removed or respelled
-- @before
CREATE TABLE kept (id INT PRIMARY KEY, size ENUM('s', 'm'), tags SET('a', 'c'));
CREATE TABLE lost (id INT PRIMARY KEY, size ENUM('s', 'm', 'l'), tags SET('a', 'b'));
INSERT INTO kept VALUES (1, 's', 'a,c');
INSERT INTO lost VALUES (1, 's', 'a,b'), (2, 'm', 'b');
-- @after
ALTER TABLE kept MODIFY size ENUM('s', 'm', 'l');
INSERT INTO kept VALUES (2, 'l', 'c');
ALTER TABLE kept MODIFY size ENUM('xs', 'l', 'm', 's'), MODIFY tags SET('a', 'b', 'c');
INSERT INTO kept VALUES (3, 'xs', 'b,c');
SET SESSION sql_mode = '';
ALTER TABLE lost MODIFY size ENUM('S', 'l'), MODIFY tags SET('b', 'a');
INSERT INTO lost VALUES (3, 'l', 'a');
-- @expect
-- ? SELECT id, size, tags FROM public.st_kept ORDER BY id
-- = 1|s|a,c
-- = 2|l|c
-- = 3|xs|b,c
-- ? SELECT id, size, tags FROM public.st_lost ORDER BY id
-- = 1|S|b,a
-- = 2||b
-- = 3|l|a
