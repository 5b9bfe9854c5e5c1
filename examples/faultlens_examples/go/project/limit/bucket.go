// Package limit decides whether a client may make another request.
package limit

// A Bucket holds one token for each request that is still allowed.
type Bucket struct {
	Size   int
	tokens int
}

func New(size int) *Bucket {
	return &Bucket{Size: size, tokens: size}
}

// Take spends a token, if there is one.
func (b *Bucket) Take() bool {
	if b.tokens == 0 {
		return false
	}
	b.tokens--
	return true
}
