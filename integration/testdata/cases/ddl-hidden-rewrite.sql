-- A MODIFY that looks harmless but replaces old values reaches the target
-- @before
CREATE TABLE nulls (id INT PRIMARY KEY, n INT);
CREATE TABLE zeros (id INT PRIMARY KEY, n INT);
CREATE TABLE spaces (id INT PRIMARY KEY, word VARCHAR(4));
CREATE TABLE pads (id INT PRIMARY KEY, raw BINARY(2));
CREATE TABLE signs (id INT PRIMARY KEY, price DECIMAL(4,1));
CREATE TABLE shown (id INT PRIMARY KEY, price DECIMAL(4,1), label VARCHAR(20) AS (CONCAT('$', price)) STORED);
INSERT INTO nulls VALUES (1, NULL);
INSERT INTO zeros VALUES (0, 1), (5, 2);
INSERT INTO spaces VALUES (1, 'a  ');
INSERT INTO pads VALUES (1, 'a');
INSERT INTO signs VALUES (1, -1.5);
INSERT INTO shown (id, price) VALUES (1, 1.5);
-- @after
SET SESSION sql_mode = '';
ALTER TABLE nulls MODIFY n INT NOT NULL;
ALTER TABLE zeros MODIFY id INT AUTO_INCREMENT;
ALTER TABLE spaces MODIFY word CHAR(8);
ALTER TABLE pads MODIFY raw BINARY(4);
ALTER TABLE signs MODIFY price DECIMAL(6,1) UNSIGNED;
ALTER TABLE shown MODIFY price DECIMAL(6,3);
-- @expect
-- ? SELECT id, n FROM public.st_nulls ORDER BY id
-- = 1|0
-- ? SELECT id, n FROM public.st_zeros ORDER BY id
-- = 1|1
-- = 5|2
-- ? SELECT id, word FROM public.st_spaces ORDER BY id
-- = 1|a
-- ? SELECT id, price FROM public.st_signs ORDER BY id
-- = 1|0.0
-- ? SELECT id, label FROM public.st_shown ORDER BY id
-- = 1|$1.500
