#!/bin/sh
# Fills the Maven and Gradle caches for these tests and for the example `java`, which run offline.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -R "$here/project" "$scratch/tests"
cp -R "$here/testng" "$scratch/testng"
cp -R "$here/../../../../examples/faultlens_examples/java/project" "$scratch/example"

mvn --batch-mode --quiet --file "$scratch/example" test
mvn --batch-mode --quiet --file "$scratch/tests" package
for older in "" -Dtestng.version=6.8.21 "-Dtestng.version=6.8.21 -Dsurefire.version=2.17"; do
    # shellcheck disable=SC2086
    mvn --batch-mode --quiet --file "$scratch/testng" test $older
done
gradle --no-daemon --quiet --project-dir "$scratch/tests" test
