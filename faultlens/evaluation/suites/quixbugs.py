"""QuixBugs: small algorithms with a one-line fault each. Only the Python ones are read."""

import re
from collections.abc import Iterator
from pathlib import Path

from faultlens.core.errors import InputError
from faultlens.core.git.repository import Repository
from faultlens.evaluation.bugs import Bug, BugListing, NotSetUpError

_TEST = re.compile(r"python_testcases/test_(\w+)\.py")
_SHARED = (
    "conftest.py",
    "python_programs/node.py",
    "python_testcases/load_testdata.py",
    "python_testcases/node.py",
)
# Comments, the code, and then strings: a specification, or in a correct program other solutions.
_PROGRAM = re.compile(rb'((?:\s|#[^\n]*)*)(.*?)(\s*(?:^""".*)?)', re.DOTALL | re.MULTILINE)


class QuixBugs:
    name = "quixbugs"
    searches = False

    def __init__(self, dataset: Path) -> None:
        try:
            self._repository = Repository(Repository.find_root(dataset), self.name)
        except InputError as error:
            # What follows the cause is advice for a project of the user's own.
            raise _not_quixbugs(dataset, error.cause.partition(";")[0]) from None
        self._tree = self._repository.tree(self._repository.resolve("HEAD"))
        self._dataset = dataset

    def listings(self) -> Iterator[BugListing]:
        names = sorted(test[1] for test in map(_TEST.fullmatch, self._tree.entries) if test)
        if not names:
            raise _not_quixbugs(self._dataset, "it has no python_testcases/test_NAME.py")
        return (BugListing(name, self.name) for name in names)

    def bug(self, listing: BugListing) -> Bug:
        program, test = f"python_programs/{listing.id}.py", f"python_testcases/test_{listing.id}.py"
        # All else goes: besides the correct programs, the Java versions and the notes hold answers.
        kept = {program, test, f"json_testcases/{listing.id}.json", *_SHARED}
        # The correct file differs in what stands around its code too, which is no part of the fix.
        before, _, after = self._parts(program)
        _, correct, _ = self._parts(f"correct_{program}")
        return Bug(
            self._repository.root,
            self._tree.revision,
            changes={path: None for path in self._tree.entries if path not in kept},
            fix={program: before + correct + after},
            tests=[test],
            command="python -m pytest {tests}",
        )

    def _parts(self, path: str) -> tuple[bytes, ...]:
        if (source := self._tree.read(path)) and (parts := _PROGRAM.fullmatch(source)):
            return parts.groups()
        raise NotSetUpError(f"the dataset lacks {path}")


def _not_quixbugs(dataset: Path, cause: str) -> InputError:
    return InputError(dataset, f"not a git clone of QuixBugs: {cause}")
