-- Every character set of the server arrives as MySQL converts it, in CHAR, TEXT and the labels of ENUM and SET
-- @before
SET NAMES utf8mb4;
CREATE TABLE scripts (id INT PRIMARY KEY, armscii8 CHAR(30) CHARACTER SET armscii8, ascii VARCHAR(30) CHARACTER SET ascii, big5 TEXT CHARACTER SET big5, cp1250 CHAR(30) CHARACTER SET cp1250, cp1251 VARCHAR(30) CHARACTER SET cp1251, cp1256 TEXT CHARACTER SET cp1256, cp1257 CHAR(30) CHARACTER SET cp1257, cp850 VARCHAR(30) CHARACTER SET cp850, cp852 TEXT CHARACTER SET cp852, cp866 CHAR(30) CHARACTER SET cp866, cp932 VARCHAR(30) CHARACTER SET cp932, dec8 TEXT CHARACTER SET dec8, eucjpms CHAR(30) CHARACTER SET eucjpms, euckr VARCHAR(30) CHARACTER SET euckr, gb18030 TEXT CHARACTER SET /*!80000 gb18030 */ /*M! utf8mb4 */, gb2312 CHAR(30) CHARACTER SET gb2312, gbk VARCHAR(30) CHARACTER SET gbk, geostd8 TEXT CHARACTER SET geostd8, greek CHAR(30) CHARACTER SET greek, hebrew VARCHAR(30) CHARACTER SET hebrew, hp8 TEXT CHARACTER SET hp8, keybcs2 CHAR(30) CHARACTER SET keybcs2, koi8r VARCHAR(30) CHARACTER SET koi8r, koi8u TEXT CHARACTER SET koi8u, latin1 CHAR(30) CHARACTER SET latin1, latin2 VARCHAR(30) CHARACTER SET latin2, latin5 TEXT CHARACTER SET latin5, latin7 CHAR(30) CHARACTER SET latin7, macce VARCHAR(30) CHARACTER SET macce, macroman TEXT CHARACTER SET macroman, sjis CHAR(30) CHARACTER SET sjis, swe7 VARCHAR(30) CHARACTER SET swe7, tis620 TEXT CHARACTER SET tis620, ucs2 CHAR(30) CHARACTER SET ucs2, ujis VARCHAR(30) CHARACTER SET ujis, utf16 TEXT CHARACTER SET utf16, utf16le CHAR(30) CHARACTER SET utf16le, utf32 VARCHAR(30) CHARACTER SET utf32, utf8mb3 TEXT CHARACTER SET utf8mb3, utf8mb4 CHAR(30) CHARACTER SET utf8mb4);
SET @s = 'aÄéčğāλяїאعაաก仓倉ソ한€🌊';
INSERT IGNORE INTO scripts VALUES (1, @s, @s, @s, @s, @s, @s, @s, @s, @s, @s, @s, @s, @s, @s, @s, @s, @s, @s, @s, @s, @s, @s, @s, @s, @s, @s, @s, @s, @s, @s, @s, @s, @s, @s, @s, @s, @s, @s, @s, @s);
CREATE TABLE labels (id INT PRIMARY KEY, cyr ENUM('да', 'нет') CHARACTER SET koi8r, jp ENUM('ソ', '表') CHARACTER SET sjis, wide SET('é', '倉') CHARACTER SET utf16, two ENUM('ö', '港') CHARACTER SET ucs2, four SET('a', 'λ') CHARACTER SET utf32);
INSERT INTO labels VALUES (1, 2, 1, 3, 2, 3);
-- @after
INSERT INTO scripts SELECT 2, armscii8, ascii, big5, cp1250, cp1251, cp1256, cp1257, cp850, cp852, cp866, cp932, dec8, eucjpms, euckr, gb18030, gb2312, gbk, geostd8, greek, hebrew, hp8, keybcs2, koi8r, koi8u, latin1, latin2, latin5, latin7, macce, macroman, sjis, swe7, tis620, ucs2, ujis, utf16, utf16le, utf32, utf8mb3, utf8mb4 FROM scripts;
INSERT INTO labels VALUES (2, 2, 1, 3, 2, 3);
-- @expect
-- ? SELECT id, utf32, utf16le, replace(koi8u, '?', ''), replace(tis620, '?', '') FROM public.st_scripts ORDER BY id
-- = 1|aÄéčğāλяїאعაաก仓倉ソ한€🌊|aÄéčğāλяїאعაաก仓倉ソ한€🌊|aяї|aก
-- = 2|aÄéčğāλяїאعაաก仓倉ソ한€🌊|aÄéčğāλяїאعაաก仓倉ソ한€🌊|aяї|aก
-- ? SELECT id, cyr, jp, wide, two, four FROM public.st_labels ORDER BY id
-- = 1|нет|ソ|é,倉|港|a,λ
-- = 2|нет|ソ|é,倉|港|a,λ
