-- A copy kept current by triggers, as pt-online-schema-change makes it, replaces the table and keeps its children following
-- @before
CREATE TABLE stock (id INT PRIMARY KEY, qty INT);
CREATE TABLE holds (id INT PRIMARY KEY, stock_id INT, CONSTRAINT held FOREIGN KEY (stock_id) REFERENCES stock (id) ON DELETE CASCADE);
INSERT INTO stock VALUES (1, 10), (2, 20), (3, 30);
INSERT INTO holds VALUES (1, 1), (2, 2);
-- @after
CREATE TABLE _stock_new (id INT PRIMARY KEY, qty INT);
ALTER TABLE _stock_new MODIFY qty BIGINT, ADD shelf VARCHAR(5) DEFAULT 'front';
CREATE TRIGGER pt_osc_del AFTER DELETE ON stock FOR EACH ROW DELETE IGNORE FROM _stock_new WHERE _stock_new.id <=> OLD.id;
CREATE TRIGGER pt_osc_upd AFTER UPDATE ON stock FOR EACH ROW REPLACE INTO _stock_new (id, qty) VALUES (NEW.id, NEW.qty);
CREATE TRIGGER pt_osc_ins AFTER INSERT ON stock FOR EACH ROW REPLACE INTO _stock_new (id, qty) VALUES (NEW.id, NEW.qty);
UPDATE stock SET qty = 21 WHERE id = 2;
INSERT LOW_PRIORITY IGNORE INTO _stock_new (id, qty) SELECT id, qty FROM stock LOCK IN SHARE MODE;
DELETE FROM stock WHERE id = 3;
RENAME TABLE stock TO _stock_old, _stock_new TO stock;
ALTER TABLE holds DROP FOREIGN KEY held, ADD CONSTRAINT _held FOREIGN KEY (stock_id) REFERENCES stock (id) ON DELETE CASCADE;
DROP TABLE IF EXISTS _stock_old;
DROP TRIGGER IF EXISTS pt_osc_del;
INSERT INTO stock VALUES (4, 5000000000, 'back');
DELETE FROM stock WHERE id = 1;
-- @expect
-- ? SELECT id, qty, shelf FROM public.st_stock ORDER BY id
-- = 2|21|front
-- = 4|5000000000|back
-- ? SELECT id, stock_id FROM public.st_holds ORDER BY id
-- = 2|2
