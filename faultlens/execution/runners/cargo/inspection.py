"""Runs tests again, each by itself, for their backtraces and their lines."""

import dataclasses
import shlex
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from faultlens.core.errors import InputError
from faultlens.core.source.paths import PathMatcher
from faultlens.core.stacks.native import DIED
from faultlens.execution.results import TestResult
from faultlens.execution.runners.cargo.events import Binary
from faultlens.execution.runners.cargo.results import CargoResults
from faultlens.execution.runners.crashes import Backtraces, with_frames, written
from faultlens.ingest.formats.coverage import lcov
from faultlens.ingest.sources import Source
from faultlens.store import bitmaps
from faultlens.store.rows.tests import Coverage

# Cargo gives it only the workspace's own crates, and keeps what it builds apart from the rest.
INSTRUMENTER = '#!/bin/sh\nexec "$@" -C instrument-coverage\n'
# A test may run the package's programs. Their lines are in their own files.
_PROGRAMS = r"""set --
while read -r program; do [ -z "$program" ] || set -- "$@" -object "$program"; done <<END
$(sed -n 's/^{"reason":.*"test":false},.*"executable":"\([^"]*\)".*/\1/p' "$events")
END
limit=$(command -v timeout)"""


class Inspection:
    def __init__(
        self, folder: Path, tests: Sequence[TestResult], llvm: tuple[Path, Path] | None
    ) -> None:
        """With `llvm`, which are llvm-profdata and llvm-cov, it collects lines too."""
        self._folder, self._tests, self._llvm = folder, tests, llvm
        self.backtraces = Backtraces(folder)

    def scripts(self, switches: list[str], spare_s: float) -> dict[str, str]:
        """The launcher's code for each binary."""
        scripts: defaultdict[str, str] = defaultdict(lambda: _PROGRAMS)
        for number, test in enumerate(self._tests):
            base = shlex.quote(str(self._folder / str(number)))
            chosen = [] if test.name == test.classname else [*switches, "--exact", test.name or ""]
            limit_s = spare_s + 10 * (test.duration_s or 0)
            command = (
                f"LLVM_PROFILE_FILE={base}-%m.profraw RUST_BACKTRACE={int(test.failed)} "
                f"RUST_LIB_BACKTRACE=0 ${{limit:+$limit {limit_s:.1f}}} "
                f'"$exe" {shlex.join(chosen)} > {base}.out 2>&1'
            )
            lines = ["", self.backtraces.around(number, command)]
            if self._llvm:
                profdata, cov = (shlex.quote(str(tool)) for tool in self._llvm)
                lines += (
                    f"{profdata} merge -sparse -o {base}.profdata {base}-*.profraw &&",
                    f"{cov} export -format=lcov -skip-functions \\",
                    f'    -instr-profile={base}.profdata "$exe" "$@" |',
                    f"grep -E '^(SF:|DA:.*,[1-9]|end_of_record)' > {base}.lcov",
                    f"rm -f {base}-*.profraw {base}.profdata",
                )
            scripts[test.classname or ""] += "\n".join(lines)
        return scripts

    def read(
        self, reader: CargoResults, binaries: dict[str, Binary], matcher: PathMatcher
    ) -> dict[str, TestResult]:
        results = {}
        for number, test in enumerate(self._tests):
            stack, signature = test.stack, test.signature
            if stack and signature and signature.type == DIED:
                backtrace = reader.stacks.frames(self.backtraces.frames(number))
                stack = with_frames(stack, backtrace)
            elif stack and signature:
                printed = written(self._folder / f"{number}.out")
                again = reader.stack(binaries[test.classname or ""], printed)
                stack = with_frames(stack, again.exceptions[0].frames) if again else stack
            lines = _lines(self._folder / f"{number}.lcov", matcher)
            results[test.test] = dataclasses.replace(test, stack=stack, lines=lines)
        return results


def _lines(file: Path, matcher: PathMatcher) -> dict[str, list[int]]:
    try:
        rows = lcov.FORMAT.read(Source(file.name, file)).rows if written(file) else []
    except InputError:
        return {}
    return {
        path: lines
        for row in rows
        if isinstance(row, Coverage) and (path := matcher.match(row.path))
        if (lines := bitmaps.unpack(row.lines).tolist())
    }
