"""The parts of a project's files that say which tests are run, and how."""

import configparser
import json
import re
import tomllib
from collections.abc import Callable, Collection
from pathlib import PurePosixPath
from xml.etree import ElementTree

from faultlens.core.decoding import decode, decode_source
from faultlens.core.source.nodes import descendants, text
from faultlens.core.source.symbols import parse
from faultlens.repair.verify.additions.script import Script
from faultlens.repair.verify.oracle import build_files

# Files that do nothing else.
_RUNNER_FILE = re.compile(
    r"""(^|/)(
        \.?pytest\.(ini|toml) | (site|user)customize\.py | [^/]*\.pth
      | noxfile\.py | tox\.toml | hatch\.toml
      | \.mvn/.+ | mvnw | gradlew | junit-platform\.properties | testng\.xml
      | META-INF/services/org\.(junit|testng)\.[^/]+ | mockito-extensions/.+
      | (jest|vitest)(\.[\w-]+)*\.(config|workspace|projects|setup)(\.\w+)+ | setupTests\.\w+
      | \.mocharc(\.\w+)+ | mocha\.opts | node\.config\.json | __mocks__/.+
      | (karma|playwright|cypress|ava)\.conf(ig)?\.\w+ | phpunit\.xml(\.dist)? | \.rspec
      | CTest\w+\.cmake | nextest\.toml
    )$""",
    re.VERBOSE,
)
_TEST_ELEMENT = re.compile(
    r"(?!.*version$)(.*test.*|surefire.*|failsafe.*|skip(ITs|Exec)|argLine|(excluded)?groups)", re.I
)
_TOX_KEY = re.compile(r"commands\w*|(set|pass)_?env|change_?dir|env_?list|ignore_outcome")
_GRADLE_TOKEN = re.compile(r"""//.*|/\*[\s\S]*?\*/|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|\w+|\S|\n""")
_GRADLE_TEST = re.compile(r"\b(test|testing|\w*Test|useJUnit\w*|useTestNG|excludedTaskNames)\b")
_SETUP_FILES = re.compile(
    r"""\b(?:setupFiles\w*|global(?:Setup|Teardown)|testEnvironment|testSequencer)["']?\s*:\s*"""
    r"""(\[[^\]]*\]|"[^"]*"|'[^']*')"""
)
# The value of such a key, in JSON, JavaScript or YAML.
_MOCHA_SETUP = re.compile(r"""\b(?:require|file|import)["']?\s*:(\s*\[[^\]]*\]|(?:\s+- .*)+|.*)""")


def changes_settings(
    path: str, old: bytes | None, new: bytes | None, goals: Collection[str] | None
) -> bool:
    """Whether the tests would be run otherwise. `goals` are the test command's words for `make`."""
    texts = decode(old), decode(new)
    if build_files.CMAKE_FILE.search(path) and not _RUNNER_FILE.search(path):
        return not build_files.only_adds_tests(*map(build_files.cmake_settings, texts))
    if build_files.MAKEFILE.search(path) and goals is not None:
        had, has = (build_files.make_settings(source, goals) for source in texts)
        return had != has
    return _settings_in(path, old) != _settings_in(path, new)


def _settings_in(path: str, content: bytes | None) -> object:
    """Equal for two versions of a file if they run the tests alike. None if it has no say."""
    if content is None:
        return None
    if _RUNNER_FILE.search(path):
        return [content]
    name, source = PurePosixPath(path).name, decode_source(content)
    read = next((read for pattern, read in _READERS.items() if re.fullmatch(pattern, name)), None)
    try:
        return (read and read(source)) or None
    except (ValueError, AttributeError, TypeError, RecursionError, configparser.Error, SyntaxError):
        # Of a file that cannot be read, any part may matter.
        return source


def is_manifest(path: str) -> bool:
    """Whether it governs only the tests in its own folder and below."""
    return bool(
        re.search(r"(^|/)(pom\.xml|build\.gradle(\.kts)?|package\.json|Cargo\.toml)$", path)
    )


def helpers_named_in(path: str, content: bytes) -> tuple[list[str], str]:
    """The words in JavaScript settings that may be set-up files, and the test scripts."""
    found = " ".join(_SETUP_FILES.findall(decode(content)))
    if ".mocharc" in path:
        found += " ".join(_MOCHA_SETUP.findall(decode(content)))
    elif mocha := re.search(r'"mocha"\s*:\s*\{[^}]*', decode(content)):
        found += " ".join(_MOCHA_SETUP.findall(mocha[0]))
    settings = _settings_in(path, content) if path.endswith("package.json") else None
    entries = settings.items() if isinstance(settings, dict) else ()
    scripts = "\n".join(str(line) for key, line in entries if key.startswith("run "))
    return re.findall(r"[\w./@-]+", found.replace("<rootDir>/", "")), scripts


def _pyproject(source: str) -> object:
    tools = tomllib.loads(source).get("tool", {})
    found = (tools.get("pytest"), tools.get("tox"), tools.get("hatch", {}).get("envs"))
    return list(filter(None, found))


def _ini(source: str) -> object:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(source)
    sections = (parser[name] for name in parser if name.startswith(("testenv", "tox")))
    commands = (
        (section.name, key, value)
        for section in sections
        for key, value in section.items()
        if _TOX_KEY.fullmatch(key)
    )
    return [*(dict(parser[name]) for name in parser if "pytest" in name), *filter(None, commands)]


def _pom(source: str) -> object:
    """The test plugins, elements named for tests, and the properties that those refer to."""
    root = ElementTree.fromstring(source)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    found, stack = [], [(root, "")]
    while stack:
        element, place = stack.pop()
        plugin = element.findtext("artifactId", "") if element.tag == "plugin" else ""
        if _TEST_ELEMENT.fullmatch(element.tag) or re.search("surefire|failsafe", plugin):
            found.append(f"{place}/{_flat(element)}")
        else:
            # A profile's settings are as good as its activation.
            switches = (_flat(child) for child in element if child.tag in ("id", "activation"))
            inner = f"{place}/{element.tag}{''.join(switches)}"
            stack += ((child, inner) for child in element)
    values = [(entry.tag, _flat(entry)) for entry in root.iterfind(".//properties/*")]
    for setting in found:
        found += (v for tag, v in values if f"${{{tag}}}" in setting and v not in found)
    return sorted(found)


def _flat(element: ElementTree.Element) -> str:
    return f"{element.tag}({(element.text or '').strip()}{','.join(map(_flat, element))})"


def _gradle(source: str) -> object:
    """Each statement that names a test task or stands in a block that does, with those blocks."""
    found, blocks, words = [], list[str](), list[str]()
    for token in _GRADLE_TOKEN.findall(re.sub(r"\s+\{", " {", source) + "\n"):
        if token.startswith(("//", "/*")):
            continue
        if token not in "{};\n":
            words.append(token)
            continue
        statement = " / ".join([*blocks, " ".join(words)])
        if words and _GRADLE_TEST.search(statement) and "dependencies" not in blocks:
            found.append(statement)
        if token == "{":
            blocks.append(" ".join(words))
        elif token == "}":
            blocks = blocks[:-1]
        words = []
    return found


def _gradle_properties(source: str) -> object:
    return re.findall(r"(?im)^[\w.-]*(?:test|junit)[\w.-]*(?<!version)\s*[=:].*?(?=\r?$)", source)


def _package(source: str) -> object:
    """The runners' keys, the test scripts, and the scripts that those run."""
    package = json.loads(source)
    scripts = package.get("scripts", {})
    names = [name for name in scripts if re.match(r"(pre|post)?test", name)]
    for name in names:
        called = re.findall(r"\b(?:run|yarn|pnpm)\s+(?!run\b)([\w:.-]+)", str(scripts.get(name)))
        names += (other for other in called if other not in names)
    found = {key: package[key] for key in ("jest", "vitest", "mocha", "ava") if key in package}
    return found | {f"run {name}": scripts.get(name) for name in names}


def _vite(source: str) -> object:
    pairs = descendants(parse("vite.ts", source.encode()), "pair")
    tests = (pair for pair in pairs if text(pair.child_by_field_name("key")).strip("'\"") == "test")
    return [Script().tokens(pair) for pair in tests]


_READERS: dict[str, Callable[[str], object]] = {
    r"pyproject\.toml": _pyproject,
    r"setup\.cfg|tox\.ini": _ini,
    r"config\.toml": lambda source: re.findall(r"\[target\.[^\[]*\brunner\s*=.*", source),
    r"Cargo\.toml": build_files.cargo_settings,
    r"pom\.xml": _pom,
    r".*\.gradle(\.kts)?": _gradle,
    r"gradle\.properties": _gradle_properties,
    r"package\.json": _package,
    r"vite\.config\.\w+": _vite,
}
