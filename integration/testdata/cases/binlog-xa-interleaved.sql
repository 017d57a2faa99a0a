-- A prepared XA transaction counts at its commit or never, whatever commits in between
-- @needs mysql
-- @before
CREATE TABLE ledger (id INT PRIMARY KEY, n INT);
INSERT INTO ledger VALUES (1, 10), (2, 20);
-- @after
-- Since MySQL 8.0.29 a prepared transaction leaves its session, which can then start another.
XA START 'interleaved', 'kept', 7;
UPDATE ledger SET n = 11 WHERE id = 1;
SAVEPOINT s;
INSERT INTO ledger VALUES (9, 90);
ROLLBACK TO s;
XA END 'interleaved', 'kept', 7;
XA PREPARE 'interleaved', 'kept', 7;
XA START 'interleaved', 'undone', 7;
DELETE FROM ledger WHERE id = 2;
XA END 'interleaved', 'undone', 7;
XA PREPARE 'interleaved', 'undone', 7;
INSERT INTO ledger VALUES (0, 30);
XA COMMIT 'interleaved', 'kept', 7;
XA ROLLBACK 'interleaved', 'undone', 7;
XA START 'interleaved', 'undone', 7;
UPDATE ledger SET n = n + 1 WHERE id IN (0, 1);
XA END 'interleaved', 'undone', 7;
XA PREPARE 'interleaved', 'undone', 7;
XA COMMIT 'interleaved', 'undone', 7;
-- @expect
-- ? SELECT id, n FROM public.st_ledger ORDER BY id
-- = 0|31
-- = 1|12
-- = 2|20
