-- Comments, versioned comments and the session's quoting rules hide no change and invent none
-- @before
CREATE TABLE odd (id INT PRIMARY KEY);
INSERT INTO odd VALUES (1);
-- @after
/* TRUNCATE odd */ alter table odd /*!50600 ADD a INT DEFAULT 1, */ /*!99999 ADD never INT, */ ADD b INT DEFAULT 2 COMMENT ', RENAME TO x';
SET SESSION sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES';
ALTER TABLE "odd" ADD "c" VARCHAR(5) DEFAULT 'a\', ADD d INT DEFAULT 4;
SET SESSION sql_mode = DEFAULT;
ALTER TABLE odd ADD e VARCHAR(5) DEFAULT "it\'s";
INSERT INTO odd (id) VALUES (2);
-- @expect
-- ? SELECT id, a, b, c, d, e FROM public.st_odd ORDER BY id
-- = 1|1|2|a\|4|it's
-- = 2|1|2|a\|4|it's
-- ? SELECT column_name FROM information_schema.columns WHERE table_schema = 'public' AND table_name = 'st_odd' ORDER BY 1
-- = a
-- = b
-- = c
-- = d
-- = e
-- = id
