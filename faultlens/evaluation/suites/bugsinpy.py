"""BugsInPy: real bugs of Python projects, each a pair of commits in the project's repository."""

import re
from collections.abc import Iterator
from pathlib import Path

from faultlens.core.errors import InputError
from faultlens.evaluation.bugs import Bug, BugListing, NotSetUpError
from faultlens.evaluation.mirrors import Mirrors, commit_in, tests_and_fix

# Not one a line: the published files also run two fields together, and put a space before `=`.
_FIELD = re.compile(r'(\w+)\s*=\s*"([^"\n]*)"')


class BugsInPy:
    name = "bugsinpy"
    searches = False

    def __init__(self, dataset: Path, mirrors: Mirrors) -> None:
        self._dataset = dataset
        self._mirrors = mirrors

    def listings(self) -> Iterator[BugListing]:
        bugs = sorted(
            (folder.parents[1].name, int(folder.name), folder.name)
            for folder in self._dataset.glob("projects/*/bugs/*")
            if folder.name.isdecimal()
        )
        if not bugs:
            raise InputError(
                self._dataset, "not a checkout of BugsInPy: it has no projects/NAME/bugs/NUMBER"
            )
        return (BugListing(f"{project}-{number}", project) for project, _, number in bugs)

    def bug(self, listing: BugListing) -> Bug:
        number = listing.id.removeprefix(f"{listing.project}-")
        buggy, fixed, named = self._fields(
            Path("projects", listing.project, "bugs", number, "bug.info"),
            "buggy_commit_id",
            "fixed_commit_id",
            "test_file",
        )
        repository = self._mirrors.of(listing.project)
        buggy, fixed = commit_in(repository, buggy), commit_in(repository, fixed)
        # Not only the files that the dataset names: it leaves out their helpers and data.
        changes, fix = tests_and_fix(repository, buggy, fixed)
        tests = [path for path in map(str.strip, named.split(";")) if path.endswith(".py")]
        return Bug(repository.root, buggy, changes, fix, tests, "python -m pytest {tests}")

    def _fields(self, file: Path, *names: str) -> list[str]:
        try:
            text = (self._dataset / file).read_text(encoding="utf-8", errors="replace")
        except OSError as error:
            raise NotSetUpError(f"{file}: {error.strerror}") from None
        fields = {name: value.strip() for name, value in _FIELD.findall(text)}
        if lacking := [name for name in names if not fields.get(name)]:
            raise NotSetUpError(f'{file} has no {lacking[0]}="..."')
        return [fields[name] for name in names]
