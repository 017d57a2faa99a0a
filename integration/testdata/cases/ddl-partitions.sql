-- Rows that a partition operation removes or exchanges leave the target, and those that it only moves stay
-- @before
CREATE TABLE moved (id INT PRIMARY KEY) PARTITION BY RANGE (id) (PARTITION p0 VALUES LESS THAN (10), PARTITION p1 VALUES LESS THAN (20));
CREATE TABLE pruned LIKE moved;
CREATE TABLE cleared LIKE moved;
CREATE TABLE traded LIKE moved;
CREATE TABLE staged (id INT PRIMARY KEY);
CREATE TABLE listed (id INT PRIMARY KEY) PARTITION BY LIST (id) (PARTITION p0 VALUES IN (1, 2), PARTITION p1 VALUES IN (3));
INSERT INTO moved VALUES (1), (11);
INSERT INTO pruned VALUES (1), (11);
INSERT INTO cleared VALUES (1), (11);
INSERT INTO traded VALUES (1), (11);
INSERT INTO staged VALUES (2), (3);
INSERT INTO listed VALUES (1), (2), (3);
-- @after
ALTER TABLE moved ADD PARTITION (PARTITION p2 VALUES LESS THAN MAXVALUE);
INSERT INTO moved VALUES (21);
ALTER TABLE moved REORGANIZE PARTITION p0, p1 INTO (PARTITION p0 VALUES LESS THAN (20));
ALTER TABLE moved PARTITION BY HASH (id) PARTITIONS 3;
ALTER TABLE moved COALESCE PARTITION 1;
ALTER TABLE moved REMOVE PARTITIONING;
ALTER TABLE pruned DROP PARTITION p0;
ALTER TABLE cleared TRUNCATE PARTITION p1;
INSERT INTO cleared VALUES (12);
ALTER TABLE traded EXCHANGE PARTITION p0 WITH TABLE staged;
-- MySQL deletes the row that the new list leaves out.
ALTER TABLE listed REORGANIZE PARTITION p0 INTO (PARTITION p0 VALUES IN (1));
-- @expect
-- ? SELECT id FROM public.st_moved ORDER BY id
-- = 1
-- = 11
-- = 21
-- ? SELECT id FROM public.st_pruned ORDER BY id
-- = 11
-- ? SELECT id FROM public.st_cleared ORDER BY id
-- = 1
-- = 12
-- ? SELECT id FROM public.st_traded ORDER BY id
-- = 2
-- = 3
-- = 11
-- ? SELECT id FROM public.st_staged ORDER BY id
-- = 1
-- ? SELECT id FROM public.st_listed ORDER BY id
-- = 1
-- = 3
