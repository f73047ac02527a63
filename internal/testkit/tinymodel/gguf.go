package tinymodel

import (
	"bytes"
	"encoding/binary"
	"fmt"
)

// GGUF version 3 is a header, typed metadata, a list of tensors and then their data, all little-endian.
const (
	ggufVersion   = 3
	ggufAlignment = 32
	tensorFloat32 = 0
)

// The types of metadata values.
const (
	typeUint32  uint32 = 4
	typeInt32   uint32 = 5
	typeFloat32 uint32 = 6
	typeBool    uint32 = 7
	typeString  uint32 = 8
	typeArray   uint32 = 9
)

type setting struct {
	key   string
	value any
}

// tensor is a matrix stored row by row. With one row it is written as a vector.
type tensor struct {
	name    string
	columns int
	values  []float32
}

func newTensor(name string, rows, columns int) *tensor {
	return &tensor{name: name + ".weight", columns: columns, values: make([]float32, rows*columns)}
}

func (t *tensor) set(row, column int, value float32) { t.values[row*t.columns+column] = value }

type encoder struct{ bytes.Buffer }

func encodeGGUF(settings []setting, tensors []*tensor) []byte {
	var e, data encoder
	e.WriteString("GGUF")
	e.put(uint32(ggufVersion), uint64(len(tensors)), uint64(len(settings)))
	for _, s := range settings {
		e.put(s.key)
		e.putTyped(s.value)
	}
	for _, t := range tensors {
		shape := []uint64{uint64(t.columns)}
		if rows := len(t.values) / t.columns; rows > 1 {
			shape = append(shape, uint64(rows))
		}
		e.put(t.name, uint32(len(shape)), shape, uint32(tensorFloat32), uint64(data.Len()))
		data.put(t.values)
		data.align()
	}
	e.align()
	return append(e.Bytes(), data.Bytes()...)
}

func (e *encoder) put(values ...any) {
	for _, value := range values {
		if text, ok := value.(string); ok {
			e.put(uint64(len(text)), []byte(text))
		} else if err := binary.Write(e, binary.LittleEndian, value); err != nil {
			panic(err) // a type with no fixed size
		}
	}
}

func (e *encoder) putTyped(value any) {
	switch v := value.(type) {
	case int:
		e.put(typeUint32, uint32(v))
	case float64:
		e.put(typeFloat32, float32(v))
	case bool:
		e.put(typeBool, v)
	case string:
		e.put(typeString, v)
	case []int32:
		e.put(typeArray, typeInt32, uint64(len(v)), v)
	case []float32:
		e.put(typeArray, typeFloat32, uint64(len(v)), v)
	case []string:
		e.put(typeArray, typeString, uint64(len(v)))
		for _, text := range v {
			e.put(text)
		}
	default:
		panic(fmt.Sprintf("no GGUF type for %T", value))
	}
}

func (e *encoder) align() {
	for e.Len()%ggufAlignment != 0 {
		e.WriteByte(0)
	}
}
