-- UUID, INET4 and INET6 arrive as the text that MariaDB shows, from the snapshot and from the binlog, in keys too
-- @needs mariadb
-- @streams hosts ids nets
-- @before
CREATE TABLE hosts (id INT PRIMARY KEY, u UUID, four INET4, six INET6);
INSERT INTO hosts VALUES (1, '123e4567-e89b-12d3-a456-426655440000', '10.0.0.0', '::ffff:1.2.3.4'), (2, '00000000-0000-0000-0000-000000000000', '0.0.0.0', '::'), (3, NULL, '255.255.255.255', '::1.2.3.4'), (4, 'ffffffff-ffff-7fff-bfff-ffffffffff20', NULL, '1:0:2:3:4:5:6:20');
INSERT INTO hosts SELECT 100 + seq, NULL, NULL, CONCAT_WS(':', HEX(seq >> 7 & 1), HEX((seq >> 6 & 1) * 171), HEX(seq >> 5 & 1), HEX(seq >> 4 & 1), HEX(seq >> 3 & 1), HEX((seq >> 2 & 1) * 65535), HEX(seq >> 1 & 1), HEX((seq & 1) * 256)) FROM seq_0_to_255;
CREATE TABLE ids (k UUID PRIMARY KEY, n INT);
INSERT INTO ids SELECT INSERT(INSERT(MD5(seq), 13, 1, 1 + seq % 7), 17, 1, '9'), seq FROM seq_1_to_450;
CREATE TABLE nets (four INET4, six INET6, n INT, PRIMARY KEY (four, six));
INSERT INTO nets SELECT CONCAT(seq % 3 * 99, '.0.0.1'), UNHEX(MD5(seq)), seq FROM seq_1_to_450;
-- @after
INSERT INTO hosts SELECT id + 1000, u, four, six FROM hosts;
UPDATE ids SET n = 0 WHERE n % 2 = 0;
DELETE FROM nets WHERE n > 400;
-- @expect
-- ? SELECT u, four, six FROM public.st_hosts WHERE id IN (1, 1001, 1004) ORDER BY id
-- = 123e4567-e89b-12d3-a456-426655440000|10.0.0.0|::ffff:1.2.3.4
-- = 123e4567-e89b-12d3-a456-426655440000|10.0.0.0|::ffff:1.2.3.4
-- = ffffffff-ffff-7fff-bfff-ffffffffff20||1::2:3:4:5:6:20
-- ? SELECT (SELECT count(*) FROM public.st_ids), (SELECT count(*) FROM public.st_nets)
-- = 450|400
