-- Old rows get the constant or implicit default of a new column, for every common type
-- @before
CREATE TABLE given (id INT PRIMARY KEY) CHARACTER SET utf8mb4;
CREATE TABLE implied (id INT PRIMARY KEY) CHARACTER SET utf8mb4;
INSERT INTO given VALUES (1), (2);
INSERT INTO implied VALUES (1), (2);
-- @after
ALTER TABLE given ADD small TINYINT DEFAULT -128 FIRST, ADD huge BIGINT UNSIGNED DEFAULT 18446744073709551615, ADD price DECIMAL(8,3) DEFAULT -.5, ADD ratio FLOAT DEFAULT 0.1, ADD flag BIT DEFAULT 1, ADD mask BIT(9) DEFAULT b'100000010';
ALTER TABLE given ADD (since DATE DEFAULT '1969-12-31', seen DATETIME(2) DEFAULT '2020-02-29 01:02:03.25', span TIME DEFAULT '-838:59:59', made YEAR DEFAULT 2024);
ALTER TABLE given ADD code CHAR(4) DEFAULT 'é ', ADD note TEXT DEFAULT ('none'), ADD raw BINARY(3) DEFAULT x'61', ADD tags SET('x', 'y', 'z') DEFAULT 'z,x', ADD spot POINT;
INSERT INTO given (id, small, code) VALUES (3, NULL, '😀');
SET SESSION sql_mode = '';
ALTER TABLE implied ADD n INT NOT NULL, ADD price DECIMAL(5,2) NOT NULL, ADD word VARCHAR(3) NOT NULL, ADD raw BINARY(2) NOT NULL, ADD size ENUM('s', 'm') NOT NULL, ADD doc JSON NOT NULL, ADD since DATE NOT NULL, ADD mask BIT(9) NOT NULL;
-- @expect
-- ? SELECT id, coalesce(small::text, 'NULL'), huge, price, since, seen, made, code, note, tags FROM public.st_given ORDER BY id
-- = 1|-128|18446744073709551615|-0.500|1969-12-31|2020-02-29 01:02:03.25|2024|é|none|x,z
-- = 2|-128|18446744073709551615|-0.500|1969-12-31|2020-02-29 01:02:03.25|2024|é|none|x,z
-- = 3|NULL|18446744073709551615|-0.500|1969-12-31|2020-02-29 01:02:03.25|2024|😀|none|x,z
-- ? SELECT id, n, price, word, size, doc FROM public.st_implied ORDER BY id
-- @mysql -- = 1|0|0.00||s|null
-- @mysql -- = 2|0|0.00||s|null
-- @mariadb -- = 1|0|0.00||s|
-- @mariadb -- = 2|0|0.00||s|
