-- Old rows get values that only the server can work out: a sequence, a zoned timestamp, a rounded default
-- @before
CREATE TABLE counted (id INT PRIMARY KEY);
CREATE TABLE zoned (id INT PRIMARY KEY);
CREATE TABLE rounded (id INT PRIMARY KEY);
INSERT INTO counted VALUES (10), (20);
INSERT INTO zoned VALUES (1);
INSERT INTO rounded VALUES (1);
-- @after
ALTER TABLE counted ADD seq INT NOT NULL AUTO_INCREMENT UNIQUE;
SET SESSION time_zone = '+05:30';
ALTER TABLE zoned ADD seen TIMESTAMP NULL DEFAULT '2020-01-01 05:30:00';
ALTER TABLE rounded ADD n INT DEFAULT 2.5, ADD price DECIMAL(4,1) DEFAULT 1.25;
-- @expect
-- ? SELECT id, seq FROM public.st_counted ORDER BY id
-- = 10|1
-- = 20|2
-- ? SELECT id, n, price FROM public.st_rounded ORDER BY id
-- = 1|3|1.3
