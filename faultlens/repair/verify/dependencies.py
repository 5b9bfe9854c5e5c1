"""The packages that a patch would have the project depend on. A new version is not a new one."""

import configparser
import json
import re
import sys
import tomllib
from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePosixPath
from xml.etree import ElementTree

from faultlens.core.decoding import decode_source
from faultlens.core.git.command import Git
from faultlens.core.git.repository import Tree
from faultlens.core.source import nodes
from faultlens.core.source.nodes import descendants, field, text
from faultlens.core.source.symbols import is_source, language_of, parse
from faultlens.repair.verify.changes import ChangedFile

_LISTS = re.compile(r"(?i).*(dependenc(ies|y-groups)|requires?|packages)$")
_NODE_MODULES = re.compile(
    "assert|async_hooks|buffer|child_process|cluster|console|constants|crypto|dgram|dns|domain"
    "|diagnostics_channel|events|fs|https?2?|inspector|module|net|os|path|perf_hooks|process"
    "|punycode|querystring|readline|repl|stream|string_decoder|timers|tls|tty|url|util|v8|vm"
    "|worker_threads|zlib"
)


def lists_dependencies(path: str) -> bool:
    return bool(_reader(path))


def _reader(path: str) -> Callable[[str], Iterable[str]] | None:
    return next((r for p, r in _MANIFESTS.items() if re.search(rf"(^|/)({p})$", path)), None)


def new_dependencies(change: ChangedFile, git: Git, before: Tree, after: Tree) -> list[str]:
    if read := _reader(change.path):
        had = _declared(read, change.old) | _declared(read, change.good)
        return sorted(_declared(read, change.new) - had)
    # An import can lean on a package that happens to be installed here, and is declared nowhere.
    if not change.is_code or not (imported := set(_imports(change))):
        return []
    ours = {part for path in after.entries for part in PurePosixPath(path).with_suffix("").parts}
    return [name for name in sorted(imported - ours) if not _is_mentioned(name, git, before)]


def _is_mentioned(name: str, git: Git, tree: Tree) -> bool:
    return git.attempt("grep", "-qIiwF", "-e", name, tree.revision, "--").returncode == 0


def _imports(change: ChangedFile) -> Iterator[str]:
    """Of Python and JavaScript. Java and Go do not compile with an undeclared package."""
    language = language_of(change.path) if is_source(change.path) else None
    for node in change.fresh("import_statement", "import_from_statement", "call_expression"):
        if any(outer.type == "try_statement" for outer in nodes.ancestors(node)):
            continue
        if language == "python":
            modules = node.children_by_field_name("module_name") or node.named_children
            names = {re.split(r"[.\s]", text(module))[0] for module in modules}
            yield from names - sys.stdlib_module_names - {""}
        elif node.type == "import_statement" or nodes.callee(node) in ("require", "import"):
            for module in nodes.values(field(node, "source", "arguments") or node)[:1]:
                package = re.match(r"(@[\w.-]+/)?\w[\w.-]*(?=/|$)", str(module))
                if package and not _NODE_MODULES.fullmatch(package[0]):
                    yield package[0]


def _declared(read: Callable[[str], Iterable[str]], content: bytes | None) -> set[str]:
    source = decode_source(content)
    try:
        return set(read(source)) if source else set()
    except (ValueError, RecursionError, configparser.Error, SyntaxError):
        # A manifest that cannot be read installs nothing, and fails the build.
        return set()


def _requirements(lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        if found := re.match(r"\s*(?:(?:-e\s*)?(\w[\w+]*://[^\s@#]+)|([A-Za-z\d][\w.-]*))", line):
            yield found[1] or re.sub(r"[-_.]+", "-", found[2]).lower()


def _within(value: object, is_listed: bool = False) -> Iterator[str]:
    """The names in the lists and tables of dependencies of a TOML or JSON document."""
    if isinstance(value, list) and is_listed:
        yield from _requirements(item for item in value if isinstance(item, str))
    for key, inner in value.items() if isinstance(value, dict) else ():
        is_group = isinstance(inner, list) and all(isinstance(item, str) for item in inner)
        if is_listed and not is_group:
            yield key
        else:
            yield from _within(inner, is_listed or bool(_LISTS.match(key)))


def _setup_cfg(source: str) -> Iterator[str]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(source)
    for name, section in parser.items():
        for key, value in section.items():
            if "require" in f"{name} {key}" and key != "python_requires":
                yield from _requirements(value.splitlines())


def _setup_py(source: str) -> Iterator[str]:
    for node in descendants(parse("setup.py", source.encode()), "keyword_argument", "assignment"):
        if re.search(r"(?i)require|deps|dependenc", text(field(node, "name", "left"))):
            for listed in descendants(node, "list", "tuple"):
                yield from _requirements(map(str, nodes.values(listed)))


def _pom(source: str) -> Iterator[str]:
    for kind in ("dependency", "plugin"):
        for element in ElementTree.fromstring(source).iterfind(f".//{{*}}{kind}"):
            parts = (
                element.findtext(f"{{*}}{part}", "").strip() for part in ("groupId", "artifactId")
            )
            yield ":".join(filter(None, parts))


def _gradle(source: str) -> Iterator[str]:
    coordinates = r"""["']([\w.-]+\.[\w.-]+|junit|commons-\w+):([\w.-]+)[:"']"""
    named = r"""group\s*[:=]\s*["']([\w.-]+)["'],\s*name\s*[:=]\s*["']([\w.-]+)"""
    return map(":".join, re.findall(coordinates, source) + re.findall(named, source))


_MANIFESTS: dict[str, Callable[[str], Iterable[str]]] = {
    r"([^/]*requirements[^/]*|requirements/[^/]+)\.(txt|in)": lambda s: _requirements(
        s.split("\n")
    ),
    r"pyproject\.toml|Pipfile|Cargo\.toml": lambda source: _within(tomllib.loads(source)),
    r"setup\.cfg": _setup_cfg,
    r"setup\.py": _setup_py,
    r"package\.json": lambda source: _within(json.loads(source)),
    r"go\.mod": lambda source: re.findall(r"([\w.-]+\.\w+(?:/\S+)?) v\d", source),
    r"pom\.xml": _pom,
    r"[^/]+\.(gradle(\.kts)?|versions\.toml)": _gradle,
}
