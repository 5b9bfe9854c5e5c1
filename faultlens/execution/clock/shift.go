// Added to Go's own `time` package. The shift is read when a program starts, so that one build
// serves every date.
package time

import "syscall"

var shift = readShift()

func readShift() Duration {
	seconds, _ := syscall.Getenv("FAULTLENS_CLOCK_SHIFT")
	shift, err := ParseDuration(seconds + "s")
	if folder, isSet := syscall.Getenv("FAULTLENS_CLOCK_FOLDER"); isSet && err == nil {
		syscall.Mkdir(folder+"/go.read", 0777)
	}
	return shift
}

func shifted(sec, mono int64) int64 {
	// The fake clock of testing/synctest has no monotonic reading.
	if mono == 0 {
		return sec
	}
	return sec + int64(shift/Second)
}
