package openai

import (
	"encoding/binary"
	"slices"

	"github.com/go-faster/jx"
)

// spellings holds how each byte is written in a JSON string, in its low bytes, and the length of that in its highest.
var spellings = func() (table [256]uint64) {
	for c := range table {
		var w jx.Writer
		w.ByteStr([]byte{byte(c)})
		var entry [8]byte
		entry[7] = byte(copy(entry[:], w.Buf[1:len(w.Buf)-1]))
		table[c] = binary.LittleEndian.Uint64(entry[:])
	}
	return table
}()

// writeText writes what w.Str does. Tool results are often JSON, with a quote every few bytes, and w.Str
// makes several calls for each quote. This has no branch on the text.
func writeText(w *jx.Writer, text string) {
	const block = 1024
	buffer := w.Buf
	buffer = append(buffer, '"')
	for len(text) > 0 {
		part := text[:min(len(text), block)]
		text = text[len(part):]
		// Each byte stores a whole entry, and the next overwrites what was not its spelling.
		end := len(buffer)
		buffer = slices.Grow(buffer, 8*len(part))[:end+8*len(part)]
		for i := range len(part) {
			entry := spellings[part[i]]
			binary.LittleEndian.PutUint64(buffer[end:end+8], entry)
			end += int(entry >> 56)
		}
		buffer = buffer[:end]
	}
	buffer = append(buffer, '"')
	w.Buf = buffer
}
