package mysql

import "unsafe"

// statementBytes is the size past which the server gains nothing from more rows at once.
const statementBytes = 256 << 10

// frame is the SQL around and between the items of a statement.
type frame struct {
	head, separator, tail string
	// most bounds the number of items, unless it is 0.
	most int
}

// statementList frames items that are statements themselves.
var statementList = frame{separator: ";"}

// statement collects items, and sends them whenever it is full.
type statement struct {
	frame
	// send must not keep its argument.
	send  func(sql string) error
	limit int
	text  []byte
	// items counts what text holds, and invalidEnums the invalid ENUM values in them.
	items, invalidEnums int
}

// reset empties the statement, and keeps its memory.
func (s *statement) reset(f frame, maxStatement int, send func(string) error) *statement {
	*s = statement{frame: f, send: send, limit: min(statementBytes+len(f.head)+len(f.tail), maxStatement), text: s.text}
	return s
}

func (s *statement) add(item []byte, invalidEnums int) error {
	if s.items == s.most && s.most > 0 || len(s.text)+len(s.separator)+len(item)+len(s.tail) > s.limit {
		if err := s.flush(); err != nil {
			return err
		}
	}
	if s.items == 0 {
		s.text = append(s.text[:0], s.head...)
	} else {
		s.text = append(s.text, s.separator...)
	}
	s.text = append(s.text, item...)
	s.items++
	s.invalidEnums += invalidEnums
	return nil
}

func (s *statement) flush() error {
	if s.items == 0 {
		return nil
	}
	s.text = append(s.text, s.tail...)
	err := s.send(unsafe.String(unsafe.SliceData(s.text), len(s.text)))
	s.items, s.invalidEnums = 0, 0
	return err
}
