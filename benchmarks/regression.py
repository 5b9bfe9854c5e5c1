"""How long is it from a regression to a verified patch, beside doing it by hand?

Run as `python benchmarks/regression.py [NAME...]`, with a package or a language as a name. By hand
is two runs of the suite and `git bisect run` on a failing test, with the build tool's own cache
warm. Both are told a good commit. Faultlens has its default repeats, and runs twice on one store:
the second time on a later commit.
"""

import json
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from generated import commit_all
from histories import BREAKING, COMMITS, LANGUAGES, add_history, write_made_up
from packages import PACKAGES, Package
from red_suite import fault
from timing import FAULTLENS, apart, heading, of_command, row


def write_package(package: Package, folder: Path) -> tuple[str, str]:
    """Returns the commands for the suite and for its failing tests."""
    pytest = f"{package.checkout(sys.executable, folder)} -m pytest"
    changes = apart(fault, folder)

    def add_function(file: Path, number: int) -> None:
        file.write_text(f"{file.read_text()}\n\ndef _helper_{number}():\n    return {number}\n")

    def damage() -> None:
        for path, content in changes.items():
            shipped = subprocess.check_output(["git", "show", f"good:{path}"], cwd=folder)
            (folder / path).write_bytes(content + (folder / path).read_bytes()[len(shipped) :])

    (folder / "NOTES.md").touch()
    add_history(folder, sorted((folder / package.source).glob("*.py")), add_function, damage)
    subprocess.run(pytest, shell=True, cwd=folder, capture_output=True)
    failed = json.loads((folder / ".pytest_cache/v/cache/lastfailed").read_text())
    return pytest, f"{pytest} {shlex.join(failed)}"


def by_hand(folder: Path, suite: str, failing: str) -> float:
    def seconds(command: str, status: int) -> float:
        return of_command("sh", "-c", command, folder=folder, statuses=[status]).seconds

    seconds(suite, 1)
    bisect = f"git bisect start HEAD good && git bisect run {failing} && git bisect reset"
    return seconds(suite, 1) + seconds(suite, 1) + seconds(bisect, 0)


def investigate(folder: Path, later_commits: int) -> float:
    command = ["env", f"FAULTLENS_HOME={folder.parent / 'home'}", FAULTLENS, "investigate"]
    started = time.perf_counter()
    answer = subprocess.run([*command, "--good=good", "--json"], cwd=folder, capture_output=True)
    seconds = time.perf_counter() - started
    culprit = f"HEAD~{COMMITS - BREAKING + later_commits}"
    culprit = subprocess.check_output(["git", "rev-parse", culprit], cwd=folder, text=True).strip()
    for case in json.loads(answer.stdout)["cases"]:
        assert case["verdict"] == "patch_verified", case["reason"]
        assert case["culprit"]["commit"] == culprit
    return seconds


def compare(name: str, folder: Path, suite: str, failing: str) -> None:
    hand, first = by_hand(folder, suite, failing), investigate(folder, 0)
    (folder / "NOTES.md").write_text("Later\n")
    commit_all(folder)
    times = (hand, first, investigate(folder, 1), 2 * hand + 3)
    row(name, *(f"{seconds:.1f} s" for seconds in times))


def main(names: list[str]) -> None:
    heading("Project", "By hand", "Faultlens", "The next time", "Twice by hand, plus 3 s")
    for package in (it for it in PACKAGES if it.name in (names or ["cachetools", "jinja2"])):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "project")
            compare(package.name, folder, *write_package(package, folder))
    for language in (it for it in LANGUAGES if not names or it.name in names):
        with tempfile.TemporaryDirectory() as scratch:
            write_made_up(language, folder := Path(scratch, "project"))
            compare(language.name, folder, language.command, language.one_test)


if __name__ == "__main__":
    main(sys.argv[1:])
