-- Table and column names over 63 bytes that differ only in their last character stay apart, are cut between characters, and a name that just fits is kept
-- @before
SET NAMES utf8mb4;
CREATE TABLE ttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttt1 (ccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccc1 INT PRIMARY KEY, ccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccc2 INT);
CREATE TABLE ttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttt2 (id INT PRIMARY KEY, ccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccc INT);
CREATE TABLE `x仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓` (`仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓东` INT PRIMARY KEY, `仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓西` INT);
CREATE TABLE ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff (id INT PRIMARY KEY);
INSERT INTO ttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttt1 VALUES (1, 10);
INSERT INTO ttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttt2 VALUES (2, 20);
INSERT INTO `x仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓` VALUES (3, 30);
INSERT INTO ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff VALUES (4);
-- @after
SET NAMES utf8mb4;
UPDATE ttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttt1 SET ccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccc2 = 11;
INSERT INTO ttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttt2 VALUES (5, 50);
UPDATE `x仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓` SET `仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓仓东` = 6;
-- @expect
-- ? SELECT count(*) FROM pg_tables WHERE schemaname = 'public' AND tablename ~ '^st_(tttt|x仓仓仓)'
-- = 3
-- ? SELECT id FROM public.st_ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff
-- = 4
