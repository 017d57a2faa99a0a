package schema

var jsonEscapes = func() (escapes [256]byte) {
	for c := range 0x20 {
		escapes[c] = 'u'
	}
	escapes['"'], escapes['\\'] = '"', '\\'
	escapes['\b'], escapes['\f'], escapes['\n'], escapes['\r'], escapes['\t'] = 'b', 'f', 'n', 'r', 't'
	return escapes
}()

// AppendJSONString quotes text with exactly the escapes that MySQL uses, so a
// document from the binlog reads byte for byte like one from a SELECT.
func AppendJSONString[T string | []byte](dst []byte, text T) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	done := 0
	for i := range len(text) {
		escape := jsonEscapes[text[i]]
		if escape == 0 {
			continue
		}
		dst = append(append(dst, text[done:i]...), '\\', escape)
		if escape == 'u' {
			dst = append(dst, '0', '0', hex[text[i]>>4], hex[text[i]&15])
		}
		done = i + 1
	}
	return append(append(dst, text[done:]...), '"')
}
