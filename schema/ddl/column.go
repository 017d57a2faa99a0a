package ddl

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/mysql"

	"github.com/millrace-cdc/millrace/schema"
)

// Capacities of the TEXT and BLOB types, in bytes.
const (
	tinyBlob   = 1<<8 - 1
	plainBlob  = 1<<16 - 1
	mediumBlob = 1<<24 - 1
	longBlob   = 1<<32 - 1
)

var fieldTypes = map[byte]schema.Column{
	mysql.TypeTiny:              {Type: schema.TinyInt},
	mysql.TypeShort:             {Type: schema.SmallInt},
	mysql.TypeInt24:             {Type: schema.MediumInt},
	mysql.TypeLong:              {Type: schema.Int},
	mysql.TypeLonglong:          {Type: schema.BigInt},
	mysql.TypeNewDecimal:        {Type: schema.Decimal},
	mysql.TypeFloat:             {Type: schema.Float},
	mysql.TypeDouble:            {Type: schema.Double},
	mysql.TypeBit:               {Type: schema.Bit},
	mysql.TypeYear:              {Type: schema.Year},
	mysql.TypeDate:              {Type: schema.Date},
	mysql.TypeDuration:          {Type: schema.Time},
	mysql.TypeDatetime:          {Type: schema.DateTime},
	mysql.TypeTimestamp:         {Type: schema.Timestamp},
	mysql.TypeString:            {Type: schema.Char, Length: 1},
	mysql.TypeVarchar:           {Type: schema.VarChar},
	mysql.TypeTinyBlob:          {Type: schema.Text, Length: tinyBlob},
	mysql.TypeBlob:              {Type: schema.Text, Length: plainBlob},
	mysql.TypeMediumBlob:        {Type: schema.Text, Length: mediumBlob},
	mysql.TypeLongBlob:          {Type: schema.Text, Length: longBlob},
	mysql.TypeEnum:              {Type: schema.Enum},
	mysql.TypeSet:               {Type: schema.Set},
	mysql.TypeJSON:              {Type: schema.JSON},
	mysql.TypeTiDBVectorFloat32: {Type: schema.Vector},
}

var binaryTypes = map[schema.Type]schema.Type{
	schema.Char: schema.Binary, schema.VarChar: schema.VarBinary, schema.Text: schema.Blob,
}

// Like every error about one column, these continue a sentence that starts with its name.
var (
	errType     = errors.New("has a type that only the server can resolve")
	errEncoding = errors.New("has a character set that only the server can resolve")
	errLabels   = errors.New("has labels that the server may store differently")
)

// column returns what information_schema will say about the definition.
func (d *definition) column(name string, table encoding, s Session) (schema.Column, error) {
	c, ok := fieldTypes[d.field.GetType()]
	if !ok {
		return c, errType
	}
	c.Name, c.Type, c.Generated = name, cmp.Or(d.spatial, c.Type), d.generated
	c.Nullable = !d.notNull && (d.null || c.Type != schema.Timestamp || s.ExplicitDefaultsForTimestamp)
	length, scale := int64(max(d.field.GetFlen(), 0)), max(d.field.GetDecimal(), 0)
	switch c.Type {
	case schema.TinyInt, schema.SmallInt, schema.MediumInt, schema.Int, schema.BigInt:
		c.Unsigned = d.unsigned()
	case schema.Decimal:
		c.Length, c.Scale = cmp.Or(length, 10), scale
		ok = c.Length <= schema.MaxDigits && c.Scale <= 30
	case schema.Bit:
		c.Length = length
		ok = length <= 64
	case schema.Time, schema.DateTime, schema.Timestamp:
		c.Scale = scale
		ok = scale <= 6
	case schema.Char, schema.VarChar, schema.Text, schema.Enum, schema.Set:
		return d.textColumn(c, table, s)
	}
	if !ok {
		return c, errType
	}
	return c, nil
}

func (d *definition) unsigned() bool { return mysql.HasUnsignedFlag(d.field.GetFlag()) }

// rounds reports whether a FLOAT or DOUBLE has a fixed number of digits.
func (d *definition) rounds() bool { return d.field.GetDecimal() >= 0 }

func (d *definition) textColumn(c schema.Column, table encoding, s Session) (schema.Column, error) {
	written := encoding{cmp.Or(d.field.GetCharset(), d.encoding.charset), d.encoding.collation}
	e, ok := written.complete(table, s)
	if mysql.HasBinaryFlag(d.field.GetFlag()) && e.charset != binaryCharset {
		e.collation = e.charset + "_bin"
		ok = ok && written.collation == ""
	}
	if !ok {
		return c, errEncoding
	}
	length, width := int64(d.field.GetFlen()), charsets[e.charset].width
	switch {
	case c.Type == schema.Enum || c.Type == schema.Set:
		if c.Labels, ok = d.labels(e.charset); !ok {
			return c, errLabels
		}
	case length < 0:
	case c.Type == schema.Text && length == 0: // the manual leaves this size open
		return c, errType
	case c.Type == schema.Text:
		c.Length = blobFor(min(length, longBlob) * width)
	case length > plainBlob/width: // outside strict mode this becomes TEXT
		return c, errType
	default:
		c.Length = length
	}
	if e.charset != binaryCharset {
		c.Charset, c.Collation = e.charset, e.collation
	} else if binary, ok := binaryTypes[c.Type]; ok {
		c.Type = binary
	} else {
		c.Charset = binaryCharset
	}
	return c, nil
}

func (d *definition) labels(charset string) ([]string, bool) {
	labels := d.field.GetElems()
	for i, label := range labels {
		if d.field.GetElemIsBinaryLit(i) || !survives(label, charset) {
			return nil, false
		}
	}
	// The parser trims labels, as MySQL does for every character set but this one.
	if charset == binaryCharset && d.padded {
		return nil, false
	}
	return slices.Clone(labels), true
}

// blobFor returns the capacity of the smallest TEXT or BLOB that holds so many bytes.
func blobFor(bytes int64) int64 {
	for _, capacity := range []int64{tinyBlob, plainBlob, mediumBlob} {
		if bytes <= capacity {
			return capacity
		}
	}
	return longBlob
}

// convert returns a text column as CONVERT TO CHARACTER SET leaves it.
func convert(c schema.Column, to encoding) (schema.Column, error) {
	from, known := charsets[c.Charset]
	width := charsets[to.charset].width
	switch {
	case !known, c.Charset == binaryCharset, to.charset == binaryCharset:
		return c, errEncoding
	case c.Type == schema.Text:
		c.Length = blobFor(c.Length / from.width * width)
	case c.Length*width > plainBlob:
		return c, errType
	case c.Charset != to.charset && !survives(strings.Join(c.Labels, ""), "ascii"):
		return c, errLabels
	}
	c.Charset, c.Collation = to.charset, to.collation
	return c, nil
}
