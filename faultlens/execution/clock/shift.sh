# Sourced before a command, to move its clock by $FAULTLENS_CLOCK_SHIFT seconds.
# It compiles where the command runs, since a container has a C library of its own.
faultlens_move_clock() {
    if cc -shared -fPIC -DSHIFT="$FAULTLENS_CLOCK_SHIFT" -o "$1/libc" "$1/shift.c" -ldl; then
        export LD_PRELOAD="$1/libc${LD_PRELOAD:+:$LD_PRELOAD}"
        # AddressSanitizer would refuse to start behind another library.
        export ASAN_OPTIONS="verify_asan_link_order=0${ASAN_OPTIONS:+:$ASAN_OPTIONS}"
    else
        export NODE_OPTIONS="--require \"$1/shift.cjs\" ${NODE_OPTIONS-}"
        export PYTHONPATH="$1${PYTHONPATH:+:$PYTHONPATH}"
    fi
    # Go asks the kernel itself, so its `time` package is compiled with a change.
    if [ "${GOFLAGS+set}" ] && set -- "$1" "$(go env GOROOT)/src/time" &&
        sed 's/^.sec, nsec, mono := [a-zA-Z]*ow()$/&; sec = shifted(sec, mono)/' "$2/time.go" >"$1/time.go" &&
        grep -q 'shifted(sec' "$1/time.go"
    then
        printf '{"Replace": {"%s/time.go": "%s/time.go", "%s/shift.go": "%s/shift.go"}}' \
            "$2" "$1" "$2" "$1" >"$1/overlay.json"
        export GOFLAGS="-overlay=$1/overlay.json $GOFLAGS"
    fi
}
faultlens_move_clock "$FAULTLENS_CLOCK_FOLDER" >/dev/null 2>&1
