package limit

import "testing"

func drain(b *Bucket) (taken int) {
	for b.Take() {
		taken++
	}
	return taken
}

func TestNewBucketIsFull(t *testing.T) {
	if got := drain(New(3)); got != 3 {
		t.Errorf("took %d tokens, want 3", got)
	}
}
