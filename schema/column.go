package schema

// Type is a MySQL column type. Types that differ only in capacity share one.
type Type string

// The types. Their names are stored in Kafka.
const (
	TinyInt   Type = "tinyint"
	SmallInt  Type = "smallint"
	MediumInt Type = "mediumint"
	Int       Type = "int"
	BigInt    Type = "bigint"
	Decimal   Type = "decimal"
	Float     Type = "float"
	Double    Type = "double"
	Bit       Type = "bit"
	Year      Type = "year"
	Date      Type = "date"
	Time      Type = "time"
	DateTime  Type = "datetime"
	Timestamp Type = "timestamp"
	Char      Type = "char"
	VarChar   Type = "varchar"
	Text      Type = "text" // TINYTEXT to LONGTEXT
	Enum      Type = "enum"
	Set       Type = "set"
	Binary    Type = "binary"
	VarBinary Type = "varbinary"
	Blob      Type = "blob" // TINYBLOB to LONGBLOB
	JSON      Type = "json"
	Point     Type = "point"
	Geometry  Type = "geometry" // every spatial type but POINT
	Vector    Type = "vector"
)

// Column is one column of a source table.
type Column struct {
	Name     string `json:"name"`
	Type     Type   `json:"type"`
	Unsigned bool   `json:"unsigned,omitempty"` // integers only
	Nullable bool   `json:"nullable,omitempty"`
	// Length counts characters for CHAR and VARCHAR, bytes for TEXT and the
	// binary types, bits for BIT and digits for DECIMAL. It is 0 for the rest.
	Length int64 `json:"length,omitempty"`
	// Scale counts the digits after the point, for DECIMAL and the time types.
	Scale int `json:"scale,omitempty"`
	// Charset and Collation are set for CHAR, VARCHAR, TEXT, ENUM and SET.
	Charset   string `json:"charset,omitempty"`
	Collation string `json:"collation,omitempty"`
	// Labels are the members of an ENUM or SET, in UTF-8.
	Labels    []string `json:"labels,omitempty"`
	Generated bool     `json:"generated,omitempty"`
}

var kinds = map[Type]Kind{
	TinyInt: KindInt16, SmallInt: KindInt16, MediumInt: KindInt32, Int: KindInt32, BigInt: KindInt64,
	Decimal: KindDecimal, Float: KindFloat32, Double: KindFloat64, Bit: KindBits,
	Year: KindYear, Date: KindDate, Time: KindTime, DateTime: KindDateTime, Timestamp: KindTimestamp,
	Char: KindText, VarChar: KindText, Text: KindText, Enum: KindText, Set: KindText,
	Binary: KindBytes, VarBinary: KindBytes, Blob: KindBytes,
	JSON: KindJSON, Point: KindGeometry, Geometry: KindGeometry, Vector: KindVector,
}

// Kind returns the smallest kind that holds every value of the column.
func (c *Column) Kind() Kind {
	switch {
	case c.Unsigned && c.Type == SmallInt:
		return KindInt32
	case c.Unsigned && c.Type == Int:
		return KindInt64
	case c.Unsigned && c.Type == BigInt:
		return KindDecimal
	case c.Type == Bit && c.Length == 1:
		return KindBool
	}
	return kinds[c.Type]
}

// Precision returns the number of digits of a column of KindDecimal.
func (c *Column) Precision() int {
	if c.Type == BigInt {
		return 20
	}
	return int(c.Length)
}

// MariaDB stores UUID, INET4 and INET6 as bytes, and shows them as text. A shape has them as CHAR in
// the binary character set, which no other column can be. The length of the longest text tells them apart.
const (
	UUIDLength  = 36
	INET4Length = 15
	INET6Length = 39
)

// IsAddress reports whether the column is a UUID, INET4 or INET6.
func (c *Column) IsAddress() bool { return c.Type == Char && c.Charset == "binary" }
