package publish

import (
	"bytes"

	"github.com/twmb/franz-go/pkg/kgo"
)

// thrifty compresses a batch only if that saves an eighth. The broker inflates every compressed
// batch to check it, which for images and other dense values is half of its work.
type thrifty struct{ snappy kgo.Compressor }

func newCompressor() (thrifty, error) {
	snappy, err := kgo.DefaultCompressor(kgo.SnappyCompression())
	return thrifty{snappy}, err
}

// Compress implements kgo.Compressor.
func (t thrifty) Compress(dst *bytes.Buffer, plain []byte, flags ...kgo.CompressFlag) ([]byte, kgo.CompressionCodecType) {
	if packed, codec := t.snappy.Compress(dst, plain, flags...); len(packed) <= len(plain)-len(plain)/8 {
		return packed, codec
	}
	return plain, kgo.CodecNone
}
