package mysql

import "unsafe"

// statementBytes is the size past which the server gains nothing from more rows at once.
const statementBytes = 256 << 10

// frame is the SQL around and between the items of a statement, and the most that it takes, if that is not 0.
type frame struct {
	head, separator, tail string
	most                  int
}

// statement collects items, and sends them whenever it is full.
type statement struct {
	frame
	// send must not keep its argument.
	send  func(sql string) error
	limit int
	text  []byte
	// items counts what text holds, and weight sums up what came with them.
	items, weight int
}

func (s *statement) reset(f frame, maxStatement int, send func(string) error) *statement {
	*s = statement{frame: f, send: send, limit: min(statementBytes+len(f.head)+len(f.tail), maxStatement), text: s.text}
	return s
}

func (s *statement) add(item []byte, weight int) error {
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
	s.text, s.items, s.weight = append(s.text, item...), s.items+1, s.weight+weight
	return nil
}

func (s *statement) flush() error {
	if s.items == 0 {
		return nil
	}
	s.text = append(s.text, s.tail...)
	err := s.send(unsafe.String(unsafe.SliceData(s.text), len(s.text)))
	s.items, s.weight = 0, 0
	return err
}
