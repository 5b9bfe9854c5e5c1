"""Puts a failed build's evidence into a folder, and finds the commit that it tested."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import orjson
from lxml import etree

from faultlens.core.errors import InputError
from faultlens.core.git.repository import Repository
from faultlens.core.text import short
from faultlens.ingest.intake import format_of
from faultlens.ingest.sources import Source, open_sources
from faultlens.service.forges.api import ForgeError, TooLargeError
from faultlens.service.forges.forge import Build, Forge
from faultlens.store.rows.tests import FAILING, TestRecord

_FILE_BYTES = 512 << 20
_BUILD_BYTES = 2048 << 20
_GONE = (404, 410)
_RUN_FILE = "build.json"


@dataclass(frozen=True)
class Downloaded:
    commit: str
    # What is not to be had.
    missing: list[str]

    @staticmethod
    def is_of_the_build(name: str) -> bool:
        """Whether a file of the folder is the build's own, and not our description of it."""
        return Path(name).name != _RUN_FILE or "!" in name


def download_build(
    forge: Forge, build: Build, folder: Path, repository: Repository, fetch: Callable[[str], None]
) -> Downloaded:
    """`fetch` brings a commit into the repository, if it can."""
    missing = [*_files(forge, build, folder), *_forges_own_report(forge, build, folder)]
    fetch(build.commit)
    logs = (Source(log.name, log).text() for log in sorted(folder.glob("*.log")))
    merge, number = forge.trial_merge(build, logs)
    tested = build.commit
    if merge:
        fetch(merge)
        # A fork writes its own log, so the commit must be seen to be a merge of this one.
        if not repository.find(merge) or repository.parents(merge)[1:] != [build.commit]:
            missing.append(
                f"the merge that it tested, {short(merge)}, cannot be fetched, so its head is used"
            )
        elif repository.git.changed_paths(build.commit, merge):
            tested = merge
    about = {"head": build.commit, "branch": build.branch, "pull_request": number}
    (folder / _RUN_FILE).write_bytes(orjson.dumps({"faultlens_run": 1, **about}))
    return Downloaded(tested, missing)


def tests_in(folder: Path) -> Iterator[TestRecord]:
    with open_sources([folder]) as found:
        for source in found.sources:
            with suppress(InputError):
                rows = format_.read(source).rows if (format_ := format_of(source)) else []
                yield from (row for row in rows if isinstance(row, TestRecord))


def _files(forge: Forge, build: Build, folder: Path) -> Iterator[str]:
    room = _BUILD_BYTES
    for file in forge.downloads(build):
        is_log = file.kind == "log"
        if not is_log and not any(fnmatchcase(file.name, g) for g in forge.connection.artifacts):
            continue
        name = re.sub(r"[^\w.-]+", "-", file.name, flags=re.ASCII)[:100]
        target = folder / f"{file.id}-{name}.{'log' if is_log else 'zip'}"
        try:
            forge.api.download(file.path, target, min(room, _FILE_BYTES))
            room -= target.stat().st_size
        except ForgeError as error:
            yield _left_out(f"the {file.kind} of {file.name}", error)


def _forges_own_report(forge: Forge, build: Build, folder: Path) -> Iterator[str]:
    """It says less than the files that it was made from, so it adds only what they lack."""
    try:
        cases = list(forge.test_cases(build))
    except ForgeError as error:
        yield _left_out("the test report", error)
        return
    tests = list(tests_in(folder)) if cases else []
    known = {(test.classname, test.name) for test in tests}
    # That a test passed in one job's file must not hide its failure in another job.
    failing = {(test.classname, test.name) for test in tests if test.outcome in FAILING}
    suite = etree.Element("testsuite")
    for case in cases:
        has_failed = any(ending.tag != "skipped" for ending in case)
        name = case.get("classname") or None, case.get("name")
        if name not in (failing if has_failed else known):
            suite.append(case)
    if len(suite):
        (folder / "test-report.xml").write_bytes(etree.tostring(suite, encoding="utf-8"))


def _left_out(what: str, error: ForgeError) -> str:
    """Any other refusal is raised, to be tried again."""
    if error.status not in _GONE and not isinstance(error, TooLargeError):
        raise error
    return f"{what} was left out: {error}"
