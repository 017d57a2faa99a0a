-- Indexes, checks, defaults and table options change no row, and later rows still arrive
-- @before
CREATE TABLE tuned (id INT NOT NULL, n INT, word VARCHAR(9), UNIQUE KEY by_id (id));
INSERT INTO tuned VALUES (1, 10, 'one');
-- @after
CREATE INDEX by_n ON tuned (n);
ALTER TABLE tuned /*!80000 ADD INDEX doubled ((n * 2)), */ ADD CONSTRAINT positive CHECK (n > 0), RENAME INDEX by_id TO main;
INSERT INTO tuned VALUES (2, 20, 'two');
ALTER TABLE tuned ADD FULLTEXT (word);
ALTER TABLE tuned ALTER word SET DEFAULT 'none', COMMENT 'tuned', ROW_FORMAT = COMPACT, ENGINE = InnoDB;
-- @mysql ALTER TABLE tuned ALTER word SET INVISIBLE;
-- @mariadb ALTER TABLE tuned MODIFY word VARCHAR(9) DEFAULT 'none' INVISIBLE;
INSERT INTO tuned VALUES (3, 30);
DROP INDEX by_n ON tuned;
OPTIMIZE TABLE tuned;
UPDATE tuned SET n = 11 WHERE id = 1;
-- @expect
-- ? SELECT id, n, word FROM public.st_tuned ORDER BY id
-- = 1|11|one
-- = 2|20|two
-- = 3|30|none
