-- Transactions with tagged GTIDs arrive, between untagged ones
-- @needs mysql 8.3
-- @before
CREATE TABLE marks (id INT PRIMARY KEY, n INT);
INSERT INTO marks VALUES (1, 10);
-- @after
-- A server without GTIDs refuses tags.
SET SESSION gtid_next = IF(@@gtid_mode = 'ON', 'AUTOMATIC:blue', 'AUTOMATIC');
INSERT INTO marks VALUES (2, 20);
ALTER TABLE marks ADD word VARCHAR(5) DEFAULT 'old';
SET SESSION gtid_next = 'AUTOMATIC';
UPDATE marks SET n = 21 WHERE id = 2;
SET SESSION gtid_next = IF(@@gtid_mode = 'ON', 'AUTOMATIC:a_second_tag', 'AUTOMATIC');
DELETE FROM marks WHERE id = 1;
SET SESSION gtid_next = 'AUTOMATIC';
INSERT INTO marks VALUES (3, 30, 'new');
-- @expect
-- ? SELECT id, n, word FROM public.st_marks ORDER BY id
-- = 2|21|old
-- = 3|30|new
