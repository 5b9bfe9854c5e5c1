"""Scores Faultlens on everyday red builds. Exits with 1 on a false claim, 2 on a broken build."""

import argparse
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from platformdirs import user_cache_path
from pydantic import ValidationError

from .definitions import Build, BuildError, load_builds
from .results import Result, markdown, read_results, record
from .trial import Trial


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.red_builds", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="builds or kinds to run; by default all")
    add("--jobs", type=positive, default=1, help="builds to run at once")
    add("--repeats", type=positive, default=2, help="for each count under [repeats]")
    add("--resume", action="store_true", help="skip the builds that have a score")
    add("--table", action="store_true", help="run nothing, and print the results so far")
    add("--truth", action="store_true", help="only check each truth against plain runs")
    add("--faultlens", type=Path, default=Path(sys.executable).with_name("faultlens"))
    add("--scratch", type=Path, default=user_cache_path("faultlens-red-builds"))
    add("--results", type=Path, help="by default results.json in the scratch folder")
    return parser


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def select(builds: list[Build], names: list[str]) -> list[Build]:
    chosen: dict[str, Build] = {}
    for name in names:
        if not (found := {b.name: b for b in builds if name in (b.name, b.kind)}):
            raise BuildError(f"no build or kind is named {name}")
        chosen |= found
    return list(chosen.values()) or builds


def main() -> int:
    options = parser().parse_args()
    path = options.results or options.scratch / "results.json"
    builds = load_builds()
    chosen = [] if options.table else select(builds, options.names)
    earlier = read_results(path)
    if options.resume:
        chosen = [b for b in chosen if b.name not in earlier or earlier[b.name].grade == "broken"]
    if not options.faultlens.is_file():
        raise BuildError(f"{options.faultlens}: no such program")
    trial = Trial(options.faultlens.absolute(), options.scratch.resolve(), options.repeats)

    def run(build: Build) -> str:
        start = time.monotonic()
        grade, reason = trial.run(build, truth_only=options.truth)
        seconds = round(time.monotonic() - start, 1)
        if not options.truth:
            program = str(trial.faultlens)
            result = Result(grade=grade, reason=reason, seconds=seconds, faultlens=program)
            record(path, build.name, result)
        print(f"{grade:6} {build.name} ({seconds} s) {reason}", file=sys.stderr)
        return grade

    with ThreadPoolExecutor(options.jobs) as pool:
        grades = set(pool.map(run, chosen))
    if not options.truth:
        results = read_results(path)
        print(markdown(builds, results))
        grades = {results[build.name].grade for build in builds if build.name in results}
    return 1 if "false" in grades else 2 if "broken" in grades else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (BuildError, ValidationError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
