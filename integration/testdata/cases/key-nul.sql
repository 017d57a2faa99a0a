-- Text keys that differ only in NUL, U+FFFD and U+FDD0 stay distinct rows
-- @before
CREATE TABLE tags (k VARCHAR(8) COLLATE /*!80000 utf8mb4_0900_bin */ /*M! utf8mb4_nopad_bin */ PRIMARY KEY, n INT) DEFAULT CHARSET utf8mb4;
INSERT INTO tags VALUES (x'00', 1), (x'EFBFBD', 2), (x'EFBFBDEFB790', 3), (x'EFB790', 4), (x'00EFB790', 5), (x'', 6), (x'0000', 7);
-- @after
DELETE FROM tags WHERE n = 7;
UPDATE tags SET n = 11 WHERE n = 1;
INSERT INTO tags VALUES (x'00EFBFBD', 8);
-- @expect
-- ? SELECT n, '[' || encode(convert_to(k, 'UTF8'), 'hex') || ']' FROM public.st_tags ORDER BY n
-- = 2|[efbfbd]
-- = 3|[efbfbdefb790efb790]
-- = 4|[efb790efb790]
-- = 5|[efbfbdefb790efb790efb790]
-- = 6|[]
-- = 8|[efbfbdefb790efbfbd]
-- = 11|[efbfbdefb790]
