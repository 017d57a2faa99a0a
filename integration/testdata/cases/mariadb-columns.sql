-- COMPRESSED columns arrive inflated, JSON as its exact text, and a sequence is no table
-- @needs mariadb
-- @streams packed
-- @before
CREATE SEQUENCE counter NOCACHE;
CREATE TABLE packed (id INT PRIMARY KEY DEFAULT NEXTVAL(counter), short VARCHAR(255) COMPRESSED CHARACTER SET latin1, body TEXT COMPRESSED, raw LONGBLOB COMPRESSED, few VARBINARY(254) COMPRESSED, doc JSON, mark ENUM('a', 'é') CHARACTER SET binary);
INSERT INTO packed (short, body, raw, few, doc, mark) VALUES (REPEAT('é', 255), REPEAT('🌊', 999), REPEAT(x'00ff', 70000), REPEAT('x', 254), '{"b":1,  "a":1.0}', 2), ('', 'short', x'00', '', NULL, 1);
-- @after
INSERT INTO packed (short, body, raw, few, doc, mark) VALUES (REPEAT('é', 255), REPEAT('🌊', 999), REPEAT(x'00ff', 70000), REPEAT('x', 254), '{"b":1,  "a":1.0}', 2), ('', 'short', x'00', '', NULL, 1);
SET column_compression_zlib_wrap = ON;
UPDATE packed SET body = REPEAT('ab', 500) WHERE id = 2;
ALTER SEQUENCE counter RESTART 50;
INSERT INTO packed (body) VALUES (NULL);
-- @expect
-- ? SELECT id, length(short), length(body), length(raw), doc FROM public.st_packed ORDER BY id
-- = 1|255|999|140000|{"b":1,  "a":1.0}
-- = 2|0|1000|1|
-- = 3|255|999|140000|{"b":1,  "a":1.0}
-- = 4|0|5|1|
-- = 50||||
-- ? SELECT to_regclass('public.st_counter') IS NULL
-- = t
