package xlsx

import (
	"encoding/binary"
	"fmt"
	"unicode/utf8"
)

const (
	blockBits = 20
	// maxStringBlocks is the most memory that the strings may take, in MiB.
	maxStringBlocks = 1024
)

// sharedStrings reads only as far as it is asked, so a sample of a large workbook is quick.
// It keeps the text in a few large blocks, which the garbage collector need not look into.
type sharedStrings struct {
	book  *Book
	part  string
	lexer *lexer
	ended bool
	// Each start is a block's number and an offset in it, at which a length comes before the text.
	blocks  [][]byte
	starts  []uint32
	size    int
	scratch []byte
}

// get returns false for a string that the workbook lacks, or that is not valid text.
func (s *sharedStrings) get(index int) (text []byte, found bool, err error) {
	for index >= len(s.starts) && !s.ended && err == nil {
		err = s.readNext()
	}
	if index >= len(s.starts) || s.starts[index] == invalid {
		return nil, false, err
	}
	start := s.starts[index]
	block := s.blocks[start>>blockBits][start&(1<<blockBits-1):]
	length, n := binary.Uvarint(block)
	return block[n : n+int(length)], true, nil
}

const invalid = 1<<32 - 1

func (s *sharedStrings) readNext() (err error) {
	if s.lexer == nil {
		if s.lexer, err = s.book.lex(s.part); err != nil {
			return err
		}
	}
	x, found := s.lexer, false
	err = x.whole(func() (ok bool) {
		if !x.tag() {
			return false
		}
		if found, s.scratch = x.is("si") && !x.closing, s.scratch[:0]; !found || x.empty {
			s.ended = x.is("sst") && (x.closing || x.empty)
			return true
		}
		s.scratch, ok = x.richText(s.scratch, "si")
		return ok
	})
	if err != nil || !found {
		return err
	}
	if s.size += len(s.scratch) + 5; s.size>>blockBits >= maxStringBlocks {
		return fmt.Errorf("the workbook's text takes over %d MiB, which is the limit; save it as CSV", maxStringBlocks)
	}
	s.add(s.scratch)
	return nil
}

func (s *sharedStrings) add(text []byte) {
	if !utf8.Valid(text) {
		s.starts = append(s.starts, invalid)
		return
	}
	last, needed := len(s.blocks)-1, len(text)+binary.MaxVarintLen32
	if last < 0 || len(s.blocks[last])+needed > cap(s.blocks[last]) {
		s.blocks, last = append(s.blocks, make([]byte, 0, max(needed, min(4096<<min(len(s.blocks), blockBits), 1<<blockBits)))), last+1
	}
	s.starts = append(s.starts, uint32(last<<blockBits|len(s.blocks[last])))
	s.blocks[last] = append(binary.AppendUvarint(s.blocks[last], uint64(len(text))), text...)
}
