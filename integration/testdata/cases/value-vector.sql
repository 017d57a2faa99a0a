-- VECTOR keeps every bit of its floats through the snapshot and the binlog, whatever its length, and in a column added later
-- @needs mysql 9.0
-- @before
CREATE TABLE embeddings (id INT PRIMARY KEY, v VECTOR(4));
INSERT INTO embeddings VALUES (1, STRING_TO_VECTOR('[1, -2.5, 0.1, 1.2345678]')), (2, STRING_TO_VECTOR('[3.4e38, 1.5e-38]')), (3, NULL);
CREATE TABLE samples (v VECTOR(2));
INSERT INTO samples VALUES (STRING_TO_VECTOR('[1, 2]')), (STRING_TO_VECTOR('[1, 2]')), (STRING_TO_VECTOR('[3, 4]'));
-- @after
INSERT INTO embeddings SELECT id + 10, v FROM embeddings;
UPDATE embeddings SET v = STRING_TO_VECTOR('[7]') WHERE id = 3;
DELETE FROM samples LIMIT 1;
ALTER TABLE embeddings ADD wide VECTOR(16383);
UPDATE embeddings SET wide = STRING_TO_VECTOR(CONCAT('[', REPEAT('0.5,', 16382), '9]')) WHERE id = 11;
-- @expect
-- ? SELECT id, v, pg_typeof(v) FROM public.st_embeddings ORDER BY id
-- = 1|{1,-2.5,0.1,1.2345678}|real[]
-- = 2|{3.4e+38,1.5e-38}|real[]
-- = 3|{7}|real[]
-- = 11|{1,-2.5,0.1,1.2345678}|real[]
-- = 12|{3.4e+38,1.5e-38}|real[]
-- = 13||real[]
-- ? SELECT id, cardinality(wide), wide[1], wide[16383] FROM public.st_embeddings WHERE wide IS NOT NULL
-- = 11|16383|0.5|9
-- ? SELECT v FROM public.st_samples ORDER BY v
-- = {1,2}
-- = {3,4}
