# Sourced before a command, with a folder of its own as $1. The variables say what to provoke.
# A build for Go has GOFLAGS set, and one for the JVM has MAVEN_OPTS or GRADLE_OPTS.
faultlens_seed_go() {
    # Both packages ask the runtime for their numbers, and are compiled with a change.
    replaced=
    for package in rand rand/v2; do
        source="$(go env GOROOT)/src/math/$package" copy="$1/$(echo $package | tr / _).go"
        grep -q 'return.*runtime_rand()' "$source/rand.go" || continue
        sed '/return/s/runtime_rand()/seeded()/' "$source/rand.go" >"$copy"
        replaced="$replaced${replaced:+, }\"$source/rand.go\": \"$copy\""
        replaced="$replaced, \"$source/seeded.go\": \"$1/seeded.go\""
    done
    printf '{"Replace": {%s}}' "$replaced" >"$1/overlay.json"
    GOFLAGS="'-overlay=$1/overlay.json' $GOFLAGS"
}

faultlens_seed_java() {
    bin="${JAVA_HOME:+$JAVA_HOME/bin/}"
    printf 'Premain-Class: faultlens.Seeded\nCan-Retransform-Classes: true\nBoot-Class-Path: seeded.jar\n' >"$1/manifest"
    [ -f "$1/seeded.jar" ] || (
        unset JAVA_TOOL_OPTIONS
        "${bin}javac" -nowarn -source 8 -target 8 -d "$1" "$1/Seeded.java" &&
            "${bin}jar" cfm "$1/seeded.jar" "$1/manifest" -C "$1" faultlens
    ) || return
    export JAVA_TOOL_OPTIONS="\"-javaagent:$1/seeded.jar=${FAULTLENS_RANDOM-}\" ${JAVA_TOOL_OPTIONS-}"
}

faultlens_provoke() {
    export NODE_OPTIONS="${NODE_OPTIONS-} --require \"$1/provoke.cjs\""
    if [ "${GOFLAGS+set}" ]; then
        [ "${FAULTLENS_RANDOM-}" ] && faultlens_seed_go "$1"
        export GOFLAGS="$GOFLAGS -count=1${FAULTLENS_RACE:+ -race}${FAULTLENS_SHUFFLE:+ -shuffle=$FAULTLENS_SHUFFLE}"
    fi
    [ "${FAULTLENS_RANDOM-}" ] && [ "${MAVEN_OPTS+set}${GRADLE_OPTS+set}" ] && faultlens_seed_java "$1"
    if [ "${FAULTLENS_SHUFFLE-}" ] && [ "${MAVEN_OPTS+set}" ]; then
        [ "${FAULTLENS_RANDOM-}" ] || faultlens_seed_java "$1"
        export MAVEN_OPTS="$MAVEN_OPTS -Dsurefire.runOrder=random -Dsurefire.runOrder.random.seed=$FAULTLENS_SHUFFLE"
    fi
    # Each ends with this shell, or with the program that takes its place.
    busy=0
    [ -z "${FAULTLENS_LOAD-}" ] || busy=$((FAULTLENS_LOAD * $(getconf _NPROCESSORS_ONLN || echo 1)))
    while [ $((busy -= 1)) -ge 0 ]; do
        (while kill -0 $$; do :; done) </dev/null &
    done
}
faultlens_provoke "$1" >/dev/null 2>&1
