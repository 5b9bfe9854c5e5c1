"""Defects4J, read from a checkout of its repository. None of its scripts is run."""

import csv
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from tree_sitter import Node

from faultlens.core.errors import InputError
from faultlens.core.git.command import Git
from faultlens.core.git.repository import Tree
from faultlens.core.scratch import Scratch
from faultlens.core.source.roles import is_test_path
from faultlens.core.source.symbols import is_source, parse
from faultlens.evaluation.bugs import Bug, BugListing, NotSetUpError
from faultlens.evaluation.mirrors import Mirrors, commit_in

_COLUMNS = ("bug.id", "revision.id.buggy", "revision.id.fixed")
_COMMIT = re.compile(r"[0-9a-f]{40}")
# Makes the bugs in a range of numbers compile on a current JDK.
_REPAIR = re.compile(r"-(\d+)-(\d+)(\.optional)?\.diff$")
_BROKEN_TEST = re.compile(r"(?m)^--- ([\w.]+)::(\w+)")
_FOR_THE_BUILD = re.compile(r"(^|/)(pom\.xml$|build\.xml$|[^/]*\.gradle$|src/main/)")


class Defects4J:
    name = "defects4j"
    searches = False

    def __init__(self, dataset: Path, mirrors: Mirrors) -> None:
        self._dataset, self._mirrors = dataset, mirrors
        self._projects = dataset / "framework" / "projects"

    def listings(self) -> Iterator[BugListing]:
        return iter(self._revisions)

    def bug(self, listing: BugListing) -> Bug:
        """The fixed revision, with the dataset's minimal patch that puts the bug back."""
        folder, number = self._projects / listing.project, listing.id.rpartition("-")[2]
        revisions = self._revisions[listing]
        if not all(map(_COMMIT.fullmatch, revisions)):
            raise NotSetUpError(f"its revisions, {' and '.join(revisions)}, are not git commits")
        repository = self._mirrors.of(self._repository_name(listing.project))
        before, after = (commit_in(repository, revision) for revision in revisions)
        sources, tests = _layout(folder / "dir-layout.csv", after)

        draft = _EditedTree(repository.tree(after))
        for patch in sorted(folder.glob("compile-errors/*")):
            if (span := _REPAIR.search(patch.name)) and int(span[1]) <= int(number) <= int(span[2]):
                draft.apply(patch, is_optional=bool(span[3]))
        for log in (f"failing_tests/{after}", "dependent_tests", "random_tests"):
            broken = _BROKEN_TEST.findall(_text(folder / log)) if (folder / log).exists() else []
            for owner, method in broken:
                draft.empty(f"{tests}{owner.replace('.', '/')}.java", method)
        fix = draft.apply(folder / "patches" / f"{number}.src.patch")

        # Laid over the real buggy revision, a bug keeps its history wherever the code is the same,
        # and release notes that describe the fix stay out.
        base = repository.tree(before)
        differing = {*repository.git.changed_paths(before, after), *draft.edited}
        needed = sorted(p for p in differing if p in fix or _is_needed(p, (sources, tests)))
        for tree in (base, draft.tree):
            tree.prefetch(needed)
        return Bug(
            repository.root,
            before,
            changes={p: draft.read(p) for p in needed if draft.read(p) != base.read(p)},
            fix=fix,
            tests=_text(folder / "relevant_tests" / number).split(),
        )

    @cached_property
    def _revisions(self) -> dict[BugListing, tuple[str, str]]:
        """Each bug's real buggy and fixed revision."""
        files = sorted(self._projects.glob("*/active-bugs.csv"))
        if not files:
            cause = "not a checkout of Defects4J: it has no framework/projects/*/active-bugs.csv"
            raise InputError(self._dataset, cause)
        revisions = {}
        for file in files:
            project, rows = file.parent.name, csv.DictReader(_text(file).splitlines())
            if lacking := [name for name in _COLUMNS if name not in (rows.fieldnames or ())]:
                raise InputError(file, f"there is no column {lacking[0]}")
            for row in rows:
                number, buggy, fixed = ((row[name] or "").strip() for name in _COLUMNS)
                if not (number.isdecimal() and buggy and fixed):
                    raise InputError(file, f"line {rows.line_num} needs a number and two revisions")
                if (listing := BugListing(f"{project}-{number}", project)) in revisions:
                    raise InputError(file, f"line {rows.line_num} lists bug {number} again")
                revisions[listing] = (buggy, fixed)
        return revisions

    def _repository_name(self, project: str) -> str:
        module = self._dataset / "framework" / "core" / "Project" / f"{project}.pm"
        if not (found := re.search(r'my \$name\s*=\s*"([^"]+)"', _text(module))):
            raise NotSetUpError(f"{module} does not name the project's repository")
        return found[1]


class _EditedTree:
    """The files of a commit, with edits on top that never reach the mirror."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.edited: dict[str, bytes | None] = {}

    def read(self, path: str) -> bytes | None:
        if path in self.edited:
            return self.edited[path]
        if (content := self.tree.read(path)) is None and path in self.tree:
            raise NotSetUpError(f"the mirror lacks the content of {path}")
        return content

    def apply(self, patch: Path, *, is_optional: bool = False) -> dict[str, bytes | None]:
        """Applies a patch, and returns what undoes it.

        Defects4J's patches differ in how many folders to strip.
        """
        diff, errors = _bytes(patch), []
        for strip in ("-p1", "-p0", "-p2"):
            with Scratch() as folder:
                git = Git(folder, {"GIT_CEILING_DIRECTORIES": str(folder.parent)})
                old = {path: self.read(path) for path in _paths(git, diff, strip)}
                for path, content in old.items():
                    if content is not None:
                        (folder / path).parent.mkdir(parents=True, exist_ok=True)
                        (folder / path).write_bytes(content)
                options = (strip, "--whitespace=nowarn")
                done = git.attempt("-c", "core.autocrlf=false", "apply", *options, stdin=diff)
                if done.returncode == 0:
                    files = {path: folder / path for path in old}
                    self.edited |= {
                        p: f.read_bytes() if f.exists() else None for p, f in files.items()
                    }
                    return old
            errors.append(done.stderr.decode(errors="replace").strip().partition("\n")[0])
        if is_optional:
            return {}
        raise NotSetUpError(f"{patch} does not apply to the fixed revision: {errors[0]}")

    def empty(self, path: str, method: str) -> None:
        """Takes a test's statements out, and leaves every other line at its number."""
        content = self.read(path)
        if content and (body := _body(parse(path, content), method)):
            start, end = body.start_byte + 1, body.end_byte - 1
            line_ends = re.sub(rb"[^\r\n]", b"", content[start:end])
            self.edited[path] = content[:start] + line_ends + content[end:]


def _paths(git: Git, diff: bytes, strip: str) -> set[str]:
    """The paths of a patch, read both ways since a rename is listed by its new name only."""
    listing = b"".join(
        git.attempt("apply", strip, "--numstat", "-z", *way, stdin=diff).stdout
        for way in ((), ("--reverse",))
    )
    return {line.split("\t", 2)[2] for line in listing.decode(errors="replace").split("\0")[:-1]}


def _body(file: Node, method: str) -> Node | None:
    for declaration in file.children:
        members = declaration.child_by_field_name("body")
        for member in members.children if members else ():
            name, parameters = map(member.child_by_field_name, ("name", "parameters"))
            if (
                name
                and name.text == method.encode()
                and parameters
                and not parameters.named_children
            ):
                return member.child_by_field_name("body")
    return None


def _is_needed(path: str, folders: tuple[str, ...]) -> bool:
    is_code = is_source(path) or is_test_path(path) or path.startswith(folders)
    return is_code or bool(_FOR_THE_BUILD.search(path))


def _layout(file: Path, revision: str) -> Sequence[str]:
    """The folders of sources and of tests, each with a final slash."""
    for row in csv.reader(_text(file).splitlines()):
        if len(row) == 3 and row[0] == revision:
            return [f"{folder.strip().rstrip('/')}/" for folder in row[1:]]
    raise NotSetUpError(f"{file} gives no folders for {revision[:12]}")


def _bytes(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise NotSetUpError(f"{file}: {error.strerror}") from None


def _text(file: Path) -> str:
    return _bytes(file).decode("utf-8-sig", errors="replace")
