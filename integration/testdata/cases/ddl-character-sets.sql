-- Text is read in the character set that its column had at the time, and lossy conversions reach the target
-- @before
CREATE TABLE grown (id INT PRIMARY KEY, word VARCHAR(8), note TEXT) CHARACTER SET latin1;
CREATE TABLE mixed (id INT PRIMARY KEY, word VARCHAR(8)) CHARACTER SET latin1;
CREATE TABLE shrunk (id INT PRIMARY KEY, word VARCHAR(8)) CHARACTER SET utf8mb4;
CREATE TABLE mended (id INT PRIMARY KEY, word VARCHAR(8)) CHARACTER SET latin1;
INSERT INTO grown VALUES (1, 'café', '€');
INSERT INTO shrunk VALUES (1, 'é😀');
INSERT INTO mended VALUES (1, x'C3A9');
-- @after
INSERT INTO grown VALUES (2, 'naïve', 'ÿ');
ALTER TABLE grown CONVERT TO CHARACTER SET utf8mb4;
INSERT INTO grown VALUES (3, '😀', 'ж');
ALTER TABLE mixed DEFAULT CHARACTER SET koi8r;
ALTER TABLE mixed ADD other VARCHAR(8);
INSERT INTO mixed VALUES (1, 'é', 'ж');
ALTER TABLE mended MODIFY word VARBINARY(8);
ALTER TABLE mended MODIFY word VARCHAR(8) CHARACTER SET utf8mb4;
SET SESSION sql_mode = '';
ALTER TABLE shrunk CONVERT TO CHARACTER SET latin1;
-- @expect
-- ? SELECT id, word, note FROM public.st_grown ORDER BY id
-- = 1|café|€
-- = 2|naïve|ÿ
-- = 3|😀|ж
-- ? SELECT id, word, other FROM public.st_mixed ORDER BY id
-- = 1|é|ж
-- ? SELECT id, word FROM public.st_shrunk ORDER BY id
-- = 1|é?
-- ? SELECT id, word FROM public.st_mended ORDER BY id
-- = 1|é
