-- XA, several replication domains, sequence numbers out of order and skip_replication lose nothing and need no resync
-- @needs mariadb
-- @streams notes
-- @before
CREATE TABLE notes (id INT PRIMARY KEY, body TEXT);
-- @after
XA START 'kept', 'branch', 7;
INSERT INTO notes VALUES (1, REPEAT('long ', 100));
XA END 'kept', 'branch', 7;
XA PREPARE 'kept', 'branch', 7;
XA COMMIT 'kept', 'branch', 7;
XA START 'undone';
INSERT INTO notes VALUES (2, 'undone');
XA END 'undone';
XA PREPARE 'undone';
XA ROLLBACK 'undone';
SET gtid_domain_id = 41, gtid_seq_no = 1000;
INSERT INTO notes VALUES (3, 'another domain');
SET gtid_seq_no = 5;
INSERT INTO notes VALUES (4, 'an earlier number');
SET skip_replication = ON;
INSERT INTO notes VALUES (5, 'marked');
-- @expect
-- ? SELECT string_agg(id::text, ',' ORDER BY id) FROM public.st_notes
-- = 1,3,4,5
