-- Binary keys that are no valid text, end in zero bytes or differ only in their padding are read once and matched by later changes
-- @before
CREATE TABLE numbers (n INT PRIMARY KEY);
INSERT INTO numbers WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 450) SELECT n FROM s;
CREATE TABLE hashes (k BINARY(16) PRIMARY KEY, n INT);
INSERT INTO hashes SELECT LEFT(UNHEX(SHA2(n, 256)), 6 + n % 11), n FROM numbers;
CREATE TABLE pads (k VARBINARY(255) PRIMARY KEY, n INT);
INSERT INTO pads SELECT CONCAT(ELT(n % 3 + 1, x'', x'275C', x'FF'), REPEAT(x'00', n DIV 3)), n FROM numbers;
-- @after
DELETE FROM hashes WHERE n = 7;
UPDATE hashes SET n = 1008 WHERE n = 8;
DELETE FROM pads WHERE n = 7;
UPDATE pads SET n = 1008 WHERE n = 8;
UPDATE hashes SET k = x'01' WHERE n = 9;
UPDATE pads SET k = x'' WHERE n = 9;
-- @expect
-- ? SELECT count(*), sum(n) FROM public.st_hashes
-- = 449|102468
-- ? SELECT count(*), sum(n) FROM public.st_pads
-- = 449|102468
-- ? SELECT encode(k, 'hex') FROM public.st_hashes WHERE n = 9
-- = 01000000000000000000000000000000
-- ? SELECT length(k) FROM public.st_pads WHERE n = 9
-- = 0
