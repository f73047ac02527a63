package content

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Part is a file with its bytes: text, an image or a PDF.
type Part struct {
	// Name may be empty. It comes from a caller or a tool, so it is only ever shown quoted.
	Name string
	// MediaType is in lower case, with no parameters.
	MediaType string
	// Data is a string so that it is shared and compared without a copy. That of a text file is valid UTF-8.
	Data string
	// Tokens is about what an image or a PDF takes of a model's window.
	Tokens int
}

// NewPart checks a file against the media type that it came with, which may be empty. The error completes
// a sentence that starts with the file.
func NewPart(name, mediaType string, data []byte) (Part, error) {
	part, found := Part{Name: name, MediaType: BareType(mediaType)}, signatureOf(data)
	text, isText := "", false
	if found == "" {
		text, isText = decodeText(data)
	}
	if part.MediaType == "" || part.MediaType == Unknown {
		part.MediaType = guessType(found, text, isText)
	}
	switch wantsText := IsText(part.MediaType); {
	case len(data) == 0, isText && text == "":
		return Part{}, errors.New("is empty")
	case wantsText && !isText, IsMedia(part.MediaType) && found != part.MediaType:
		return Part{}, fmt.Errorf("is said to be %.64s, but its bytes are %s", part.MediaType, describeBytes(found, isText))
	case part.MediaType == JSON && !json.Valid([]byte(text)):
		return Part{}, errors.New("is said to be application/json, but is not valid JSON")
	case wantsText:
		part.Data = text
	default:
		part.Data = string(data)
		part.Tokens = part.estimateTokens()
	}
	return part, nil
}

// signatureOf is the binary format that the bytes start like, or empty. It leaves out the formats whose
// signatures are so short that a text could start with one.
func signatureOf(data []byte) string {
	found := http.DetectContentType(data)
	if IsMedia(found) || found == "application/x-gzip" || found == "application/zip" {
		return found
	}
	return ""
}

func guessType(signature, text string, isText bool) string {
	switch trimmed := strings.TrimSpace(text); {
	case signature != "":
		return signature
	case !isText:
		return Unknown
	case strings.IndexAny(trimmed, "{[") == 0 && json.Valid([]byte(trimmed)):
		return JSON
	}
	return PlainText
}

func describeBytes(signature string, isText bool) string {
	switch {
	case signature != "":
		return signature
	case isText:
		return "text"
	}
	return "binary data of another kind"
}

// decodeText reads UTF-8, or UTF-16 with a byte-order mark. A log may have a few control characters and bytes
// of another encoding, so only many control characters make a file binary. Compressed data is a tenth of them.
func decodeText(data []byte) (text string, isText bool) {
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		text = decodeUTF16(data, binary.LittleEndian)
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		text = decodeUTF16(data, binary.BigEndian)
	default:
		text = string(data)
	}
	controls := 0
	for i := range len(text) {
		if c := text[i]; c < '\t' || c > '\r' && c < ' ' && c != '\x1b' {
			controls++
		}
	}
	if controls > len(text)/20 {
		return "", false
	}
	if !utf8.ValidString(text) { // ToValidUTF8 is ten times slower on text that needs no change
		text = strings.ToValidUTF8(text, "\uFFFD")
	}
	return strings.TrimPrefix(text, "\uFEFF"), true
}

func decodeUTF16(data []byte, order binary.ByteOrder) string {
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	return string(utf16.Decode(units))
}
