"""The script through which Cargo starts each test binary, with its own folder and variables.

Cargo gives all binaries the same arguments. The script gives each its own tests, and writes an
event before and after it.
"""

import json
import shlex
from collections.abc import Mapping
from pathlib import Path

# Stable Rust takes these once RUSTC_BOOTSTRAP is set. One at a time, so a crash has one culprit.
AS_JSON = ["-Zunstable-options", "--format=json", "--report-time", "--test-threads=1"]
EVENTS = "events"

_START = r"""
exe=$1
shift
case ${exe##*/} in rust_out*)
    # Without this variable, which rustdoc leaves out for a runner, doctests share one process.
    RUSTDOC_DOCTEST_BIN_PATH=$exe exec "$exe" "$@"
esac
target=$(grep -F "/${exe##*/}\"" "$events" |
    sed -n 's/^{"reason":.*"kind":\["\([^"]*\)"[^}]*"name":"\([^"]*\)".*/\1\/\2/p' | sed 1q)
case $target in
    test/*) binary=$CARGO_PKG_NAME::${target#test/} ;;
    bin/* | example/* | bench/*) binary=$CARGO_PKG_NAME::$target ;;
    *) binary=$CARGO_PKG_NAME ;;
esac
event() {
    printf '\n{ "type": "binary", "event": "%s", "name": "%s", "file": "%s", "status": %s }\n' \
        "$1" "$binary" "${exe##*/}" "${2:-0}"
}
"""


def write_launcher(
    folder: Path, host: str, scripts: Mapping[str, str], otherwise: str = ""
) -> list[str]:
    """Returns Cargo's options for using it. `scripts` has shell code by the id of a binary."""
    cases = [f"{shlex.quote(binary)})\n{script}\n;;" for binary, script in scripts.items()]
    lines = [
        "#!/bin/sh",
        f"events={shlex.quote(str(folder / EVENTS))}",
        _START,
        "case $binary in",
        *cases,
    ]
    (file := folder / "launcher" / "run.sh").parent.mkdir()
    file.write_text("\n".join([*lines, f"*)\n{otherwise}\n;;", "esac", "exit 0\n"]), "utf-8")
    file.chmod(0o755)
    runner = json.dumps([str(file)], ensure_ascii=False)
    return ["--config", f"target.'{host}'.runner={runner}"]


def running(arguments: list[str], *, lists: bool = False) -> str:
    """Runs the harness. Its list of tests tells which a crash or a hang has kept from running."""
    given = shlex.join(arguments)
    listing = f'event listing; "$exe" --list --format=terse {given}\n' * lists
    return f'{listing}event started; "$exe" {shlex.join(AS_JSON)} {given}; event ended $?'


def running_whole(arguments: list[str]) -> str:
    """Runs a binary that has no harness, and so is one test."""
    return f'event whole; "$exe" {shlex.join(arguments)}; event ended $?'
