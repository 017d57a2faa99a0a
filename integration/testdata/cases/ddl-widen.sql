-- Widened columns keep their old values and accept new ones
-- @before
CREATE TABLE gauges (id SMALLINT UNSIGNED PRIMARY KEY, n INT, price DECIMAL(4,1), ratio FLOAT, code CHAR(3), raw VARBINARY(2), seen DATETIME, must INT NOT NULL, may INT);
INSERT INTO gauges VALUES (1, -2147483648, 999.9, 0.1, 'a ', x'6100', '2020-01-02 03:04:05', 1, 1);
-- @after
ALTER TABLE gauges MODIFY id INT, MODIFY n DECIMAL(14,2), MODIFY price DECIMAL(9,4), MODIFY ratio DOUBLE, MODIFY code VARCHAR(20), MODIFY raw BLOB, MODIFY seen DATETIME(6), MODIFY must INT, MODIFY may INT NOT NULL;
INSERT INTO gauges VALUES (-70000, 123456789012.34, 12345.6789, 0.1, 'longer than three', x'010203', '2020-01-02 03:04:05.678901', NULL, 2);
-- @expect
-- ? SELECT id, n, price, ratio, code, coalesce(must::text, 'NULL'), may FROM public.st_gauges ORDER BY id
-- = -70000|123456789012.34|12345.6789|0.1|longer than three|NULL|2
-- = 1|-2147483648.00|999.9000|0.10000000149011612|a|1|1
