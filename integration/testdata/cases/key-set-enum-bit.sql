-- SET, ENUM and BIT keys are chunked by number: the 64th member, the top bit, digit labels and the index-0 value
-- @before
CREATE TABLE numbers (n INT PRIMARY KEY);
INSERT INTO numbers WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 450) SELECT n FROM s;
CREATE TABLE flags (k SET('m64','m63','m62','m61','m60','m59','m58','m57','m56','m55','m54','m53','m52','m51','m50','m49','m48','m47','m46','m45','m44','m43','m42','m41','m40','m39','m38','m37','m36','m35','m34','m33','m32','m31','m30','m29','m28','m27','m26','m25','m24','m23','m22','m21','m20','m19','m18','m17','m16','m15','m14','m13','m12','m11','m10','m9','m8','m7','m6','m5','m4','m3','m2','m1') PRIMARY KEY, n INT);
INSERT INTO flags SELECT (n - 1) | (n % 2) << 63, n FROM numbers;
CREATE TABLE grades (k ENUM('3', '1', '2'), seq INT, n INT, PRIMARY KEY (k, seq));
INSERT IGNORE INTO grades SELECT n % 4, n, n FROM numbers;
CREATE TABLE masks (k BIT(64) PRIMARY KEY, n INT);
INSERT INTO masks SELECT n | (n % 2) << 63, n FROM numbers;
-- @after
DELETE FROM flags WHERE n = 7;
UPDATE flags SET n = 1008 WHERE n = 8;
DELETE FROM grades WHERE n = 7;
UPDATE grades SET n = 1008 WHERE n = 8;
DELETE FROM masks WHERE n = 7;
UPDATE masks SET n = 1008 WHERE n = 8;
UPDATE flags SET k = 'm1,m2' WHERE n = 9;
UPDATE grades SET k = '2' WHERE n = 12;
UPDATE masks SET k = 0 WHERE n = 9;
-- @expect
-- ? SELECT count(*), sum(n) FROM public.st_flags
-- = 449|102468
-- ? SELECT count(*), sum(n) FROM public.st_grades
-- = 449|102468
-- ? SELECT count(*), sum(n) FROM public.st_masks
-- = 449|102468
