package store

// Blob is a large value that a conversation's steps refer to by name.
type Blob struct {
	Name string
	Data []byte
}

// blobOverhead is about the memory that a BlobSet needs for a blob besides its name and data.
const blobOverhead = 100

// BlobSet holds one conversation's blobs in memory, by the rules of Write.Blobs. Its zero value is empty.
// It is not safe for concurrent use.
type BlobSet struct {
	byName      map[string][]byte
	oldestFirst []string
	dataBytes   int
}

// Add keeps the blobs, and returns by how much that changed the memory that the set takes.
func (s *BlobSet) Add(blobs []Blob, maxBytes int) (grown int) {
	if s.byName == nil {
		s.byName = map[string][]byte{}
	}
	for _, blob := range blobs {
		if _, known := s.byName[blob.Name]; !known {
			s.byName[blob.Name], s.oldestFirst = blob.Data, append(s.oldestFirst, blob.Name)
			s.dataBytes += len(blob.Data)
			grown += blobOverhead + len(blob.Name) + cap(blob.Data)
		}
	}
	for s.dataBytes > maxBytes && len(s.oldestFirst) > 1 {
		name := s.oldestFirst[0]
		s.dataBytes -= len(s.byName[name])
		grown -= blobOverhead + len(name) + cap(s.byName[name])
		delete(s.byName, name)
		s.oldestFirst = s.oldestFirst[1:]
	}
	return grown
}

// Get is Reader.Blobs. A nil set has no blobs.
func (s *BlobSet) Get(names []string) [][]byte {
	found := make([][]byte, len(names))
	for i := 0; s != nil && i < len(names); i++ {
		found[i] = s.byName[names[i]]
	}
	return found
}
