package model

// ReaderOf returns the way from texts to an engine's tokens, or nil if it has none.
func ReaderOf(e Engine) *Reader {
	if n, ok := e.(*networks); ok {
		return n.reader
	}
	return nil
}
