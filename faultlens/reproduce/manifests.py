"""What a commit's manifests and lock files say of the version of a package.

Formats differ in all but this: a version follows the package's name, on its line or in its block.
"""

import itertools
import re
from collections.abc import Iterator

from faultlens.core.git.repository import Tree
from faultlens.core.source.roles import is_test_path

# Go, Cargo, Maven and Gradle are not here: they build each commit with the versions that it names.
_PYTHON_OR_NODE = re.compile(
    r"(^|/)([^/]*(requirements|constraints)[^/]*\.(txt|in)|requirements/[^/]+\.(txt|in)"
    r"|pyproject\.toml|setup\.(py|cfg)|tox\.ini|Pipfile(\.lock)?|(uv|poetry|pdm|pixi)\.lock"
    r"|pylock[^/]*\.toml|(environment|conda-lock)[^/]*\.ya?ml|package(-lock)?\.json"
    r"|npm-shrinkwrap\.json|yarn\.lock|pnpm-(lock|workspace)\.yaml|bun\.lock)$"
)
# Of these, Faultlens cannot see which packages a run loads.
_OTHER = re.compile(
    r"(^|/)((?!Cargo\.)[^/]*\.lockb?|Gemfile|composer\.json|cpanfile|conanfile\.(txt|py)|vcpkg\.json"
    r"|\.(python|node|ruby|java)-version|\.nvmrc|\.tool-versions|\.?mise\.toml)$"
)
_UNRELATED = re.compile(r"(^|/)(docs?|examples?|samples?|benchmarks?|node_modules|\.github)[/_.-]")
_BOUND = re.compile(r"(===?|~=|[<>!]=?|[=^~])?\s*v?(\d[\w.+*-]*)")
_SPECIFIER = rf"(?:{_BOUND.pattern}(?:\s*,?\s*(?=[<>!=]))?)+|(?:git|https?|file)[+:][^\s\"']+"
_BLOCK_VERSION = re.compile(r"""\s*"?version"?\s*[:= ]\s*["']?(=*\d[\w.+-]*)""")
_END_OF_BLOCK = re.compile(r"\s*\}?,?\s*$")
_LONGEST_BLOCK = 300


def is_manifest(path: str) -> bool:
    is_ours = not _UNRELATED.search(path) and not ("fixtures/" in path and is_test_path(path))
    return is_ours and bool(_PYTHON_OR_NODE.search(path) or _OTHER.search(path))


def may_pin(path: str) -> bool:
    """A requirements file can include others, of any name."""
    is_list = path.endswith((".txt", ".in", ".pip")) and not is_test_path(path)
    return (is_manifest(path) and is_readable(path)) or (is_list and not _UNRELATED.search(path))


def is_readable(manifest: str) -> bool:
    return bool(_PYTHON_OR_NODE.search(manifest))


def specifiers(tree: Tree, package: str, *, of_node: bool) -> dict[str, str]:
    """Each specifier of the package's version, such as `==21.3`, with a file that has it."""
    spelling = re.escape(package) if of_node else re.sub(r"[-_.]+", "[-_.]", package)
    mention = re.compile(
        rf"""(?<![\w.@-])(?<!\w/){spelling}(?![\w./-])(?:\[[^]]*\])?["']?\s*"""
        rf"""(?:(?:[:@]|=(?!=))\s*(?:\{{[^}}]*?version"?\s*[:=]\s*)?["']?(?:npm:)?)?\(?({_SPECIFIER})?""",
        re.IGNORECASE,
    )
    paths = [path for path in tree.entries if may_pin(path) and _is_nodes(path) == of_node]
    tree.prefetch(paths)
    return {
        found: path
        for path in paths
        # PowerShell saves `pip freeze` as UTF-16.
        for lines in [[line.replace("\0", "").strip("\r\ufffd") for line in tree.lines(path)]]
        for found in _stated(lines if is_manifest(path) else _requirements(lines), mention)
    }


def is_exact(specifier: str) -> bool:
    bound = _BOUND.fullmatch(specifier)
    return bool(bound and (bound[1] or "=").strip("=") == "" and not re.search(r"\*|\.x", bound[2]))


def admits(specifier: str, version: str) -> bool:
    """Whether a specifier admits a version, by release numbers alone.

    What cannot be told, as for a URL, counts as admitted.
    """
    have = _numbers(version)
    for operator, bound in _BOUND.findall(specifier) if "/" not in specifier else ():
        want = _numbers(bound)
        if is_exact(specifier):
            want += (0,) * (len(have) - len(want))
        mine = (*have, *[0] * len(want))[: len(want)]
        fixed = {"^": 1, "~": 2, "~=": len(want) - 1}.get(operator, 0)
        holds = {
            "<": mine < want, "<=": mine <= want, ">": have > want, "!=": mine != want,
            **dict.fromkeys(("", "=", "==", "==="), mine == want),
        }.get(operator, mine >= want and mine[:fixed] == want[:fixed])  # fmt: skip
        if not holds:
            return False
    return True


def _stated(lines: list[str], mention: re.Pattern[str]) -> Iterator[str]:
    for number, line in enumerate(line.replace("node_modules/", " ") for line in lines):
        if line.lstrip().startswith("#") or not (found := mention.search(line)):
            continue
        if found[1]:
            yield "".join(found[1].split())
        if line.rstrip().endswith(("{", ":")) or line.startswith("name = "):
            block = lines[number + 1 : number + _LONGEST_BLOCK]
            block = list(itertools.takewhile(lambda text: not _END_OF_BLOCK.match(text), block))
            versions = filter(None, map(_BLOCK_VERSION.match, block))
            yield from (version[1] for version in itertools.islice(versions, 1))


def _requirements(lines: list[str]) -> list[str]:
    return [line for line in lines if re.match(r"[\w.-]+(\[[^]]*\])? ?[=<>~]=", line)]


def _is_nodes(manifest: str) -> bool:
    return bool(re.search(r"(^|/)(package|npm|yarn|pnpm|bun)[^/]*$", manifest))


def _numbers(version: str) -> tuple[int, ...]:
    release = re.match(r"\d+(\.\d+)*", version)
    return tuple(map(int, release[0].split("."))) if release else ()
