"""What a patch may touch, bring in and amount to, whatever the tests say."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from faultlens.core.decoding import decode
from faultlens.core.git.repository import SUBMODULE_MODE, Tree
from faultlens.core.source.roles import is_test_path
from faultlens.core.text import count, some
from faultlens.execution.sensitive import is_sensitive
from faultlens.repair.verify.changes import ChangedFile
from faultlens.repair.verify.context import GateContext
from faultlens.repair.verify.errors import RejectedError
from faultlens.store.redaction.redactor import Redactor

_LINK_MODE = "120000"
_MOST_LINKS = 40
_CI = re.compile(
    r"\.github/(workflows|actions)/|\.(gitlab|circleci|buildkite|ci)/|Jenkinsfile"
    r"|(\.gitlab-ci|\.travis|\.drone|\.?appveyor|(azure|bitbucket)-pipelines)\.ya?ml$"
)


def policy(context: GateContext) -> str:
    after = context.executor.clone.tree(context.patched.tree)
    if breaches := [
        f"{change.path}: {breach}"
        for change in context.changes
        for breach in (*_of_place(context, change.path), *_of_content(context, change, after))
    ]:
        raise RejectedError(some(breaches))
    new = [
        f"{path}: a new dependency, {some(names)}" for path, names in context.dependencies.items()
    ]
    if new and context.is_generated and not context.policy.allow_dependencies:
        raise RejectedError(some(new))
    said = "allowed files only, no secret, and nothing outside the repository"
    return f"{said}; {some(new) or 'no new dependency'}"


def size(context: GateContext) -> str:
    """Tests are left out, so that a patch loses nothing by bringing one."""
    rules = context.policy
    sizes = {
        change.path: change.size for change in context.changes if not is_test_path(change.path)
    }
    total = sum(sizes.values())
    if large := [f"{n:,} in {path}" for path, n in sizes.items() if n > rules.max_file_lines]:
        raise context.objection(
            f"more than {rules.max_file_lines} changed lines a file: {some(large)}"
        )
    if total > rules.max_lines:
        raise context.objection(f"{total:,} changed lines, against a limit of {rules.max_lines}")
    return (
        f"{count(total, 'line')} added or removed in {count(len(sizes), 'file')}, "
        f"within {rules.max_file_lines} a file and {rules.max_lines} in all"
    )


def matches(path: str, patterns: Iterable[str]) -> bool:
    """A pattern takes in all that is below it. One with no inner slash holds in any folder."""
    for pattern in patterns:
        stem = pattern.removeprefix("./").strip("/")
        is_anchored = "/" in pattern.rstrip("/")
        forms = (stem, stem.replace("**/", "")) if is_anchored else (stem, f"*/{stem}")
        if any(fnmatchcase(path, f) or fnmatchcase(path, f"{f}/*") for f in forms):
            return True
    return False


def _of_place(context: GateContext, path: str) -> Iterator[str]:
    rules = context.policy
    if matches(path, rules.protected):
        yield "it is `protected` under [policy]"
    elif rules.allowed and not matches(path, rules.allowed):
        yield "it is not among the files `allowed` under [policy]"
    elif path == context.ctx.store.home.settings.name:
        yield "a patch may not change the settings that it is judged by"
    elif _CI.match(path) and not rules.allow_ci_changes:
        yield "it changes what CI runs, which `allow_ci_changes` under [policy] would permit"


def _of_content(context: GateContext, change: ChangedFile, after: Tree) -> Iterator[str]:
    if not (entry := after.entries.get(change.path)):
        return
    if entry.mode == SUBMODULE_MODE:
        yield "it moves a submodule, whose code is outside the repository"
    elif entry.mode == _LINK_MODE and _leads_out(change.path, after):
        yield "it is a link that leads out of the repository's files"
    elif change.old is None and is_sensitive(change.path) and not is_test_path(change.path):
        yield "it adds a file of a kind that holds secrets"
    elif _adds_a_secret(change, context.ctx.store.redactor):
        yield "it adds a secret"


def _leads_out(link: str, tree: Tree) -> bool:
    """Resolved as the system would, since `..` after another link climbs from that one's target."""
    place, ahead, followed = list[str](), link.split("/"), 0
    while ahead:
        part = ahead.pop(0)
        if part == ".git" or (part == ".." and not place):
            return True
        place = (
            place[:-1] if part == ".." else [*place, part][: len(place) + (part not in ("", "."))]
        )
        entry = tree.entries.get(path := "/".join(place))
        if entry and entry.mode == _LINK_MODE:
            target, followed = decode(tree.read(path)), followed + 1
            if posixpath.isabs(target) or followed > _MOST_LINKS:
                return True
            place, ahead = place[:-1], [*target.split("/"), *ahead]
    return False


def _adds_a_secret(change: ChangedFile, redactor: Redactor) -> bool:
    """One that the file had already may stand on a line that is changed."""
    added = "\n".join(change.added.values())
    return redactor.is_secret_added(change.path, added, decode(change.old))
