package storage

// pieces are a file's contents, end to end. A large file is never joined: that would take its size in memory once more,
// in one allocation that Go cannot interrupt, and for which a garbage collection makes the whole process wait.
type pieces [][]byte

func (p pieces) size() (n int) {
	for _, piece := range p {
		n += len(piece)
	}
	return n
}

// cut deals the contents into parts of a size, but for the last. It copies no data.
func (p pieces) cut(size int) (parts []pieces) {
	room := 0
	for _, piece := range p {
		for len(piece) > 0 {
			if room == 0 {
				parts, room = append(parts, nil), size
			}
			n, last := min(room, len(piece)), &parts[len(parts)-1]
			*last, piece, room = append(*last, piece[:n]), piece[n:], room-n
		}
	}
	return parts
}
