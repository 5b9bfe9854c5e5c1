// Added to math/rand and math/rand/v2, whose unseeded functions then draw from here.
package rand

import (
	"strconv"
	"sync/atomic"
	"syscall"
)

var seededState = func() uint64 {
	text, _ := syscall.Getenv("FAULTLENS_RANDOM")
	seed, _ := strconv.ParseUint(text, 10, 64)
	return seed
}()

// SplitMix64.
func seeded() uint64 {
	mixed := atomic.AddUint64(&seededState, 0x9e3779b97f4a7c15)
	mixed = (mixed ^ mixed>>30) * 0xbf58476d1ce4e5b9
	mixed = (mixed ^ mixed>>27) * 0x94d049bb133111eb
	return mixed ^ mixed>>31
}
