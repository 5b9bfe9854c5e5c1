"""The command with which the failing tests' own tool writes their snapshots again."""

import posixpath
import re
from collections.abc import Iterator

from faultlens.cases.models import Case
from faultlens.core.source.roles import is_test_path
from faultlens.execution.executor import TestExecutor

# For each kind of test file, what shows the tool in it, and that tool's option.
_OPTIONS = (
    (r"\.[cm]?[jt]sx?$", r"\.assert\.(fileS|s)napshot\(", "--test-update-snapshots"),
    (r"\.[cm]?[jt]sx?$", r"\bto\w*Match\w*Snapshot\(|\bt\.snapshot\(", "-u"),
    (r"\.py$", r"\binline_snapshot\b", "--inline-snapshot=fix"),
    (r"\.py$", r"\bdef \w+\([^)]*\bsnapshot\b", "--snapshot-update"),
    (r"\.py$", r"\b(data|file|num|dataframe)_regression\b", "--force-regen"),
)
_GO_FLAG = re.compile(r"""flag\.Bool(?:Var)?\((?:&\w+, *)?"((?:update|golden|regen)[\w-]*)\"""")
_VARIABLE = re.compile(
    r"""(?:[gG]etenv\(|environ(?:\.get\(|\[)|process\.env\.)["']?"""
    r"((?:UPDATE|REGEN|RECORD)\w*(?:GOLDEN|SNAP|EXPECT)\w*|UPDATE)\b"
)


def updating_commands(executor: TestExecutor, case: Case) -> Iterator[str]:
    """As a user would type them. They name the failing tests, so that other snapshots stay."""
    tree = executor.clone.tree(executor.head.tree)
    frames = (frame for f in case.failures for e in f.stack.exceptions for frame in e.frames)
    named = {*(failure.path for failure in case.failures), *(frame.path for frame in frames)}
    paths = sorted(path for path in named if path and path in tree and is_test_path(path))
    run = executor.command_for([target.test for target in case.targets])
    for path in paths:
        source = tree.text(path)
        for kind, sign, option in _OPTIONS:
            if re.search(kind, path) and re.search(sign, source):
                # Node takes its own options only before the files.
                is_nodes = option.startswith("--test-")
                yield (
                    run.replace(" --test ", f" --test {option} ", 1)
                    if is_nodes
                    else f"{run} {option}"
                )
        if path.endswith(".go"):
            folder = posixpath.dirname(path)
            package = (
                p for p in tree.entries if p.endswith("_test.go") and posixpath.dirname(p) == folder
            )
            source = "".join(map(tree.text, package))
        yield from (f"{run} -{flag}" for flag in _GO_FLAG.findall(source))
        place, joint, rest = run.partition(" && ") if run.startswith("cd ") else ("", "", run)
        yield from (f"{place}{joint}{name}=1 {rest}" for name in _VARIABLE.findall(source))
