"""The formatters, linters, type checkers and security scanners that a project shows it uses."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from faultlens.core.git.repository import Tree

_PYTHON = (".py",)
_TYPESCRIPT = (".ts", ".tsx", ".mts", ".cts")
_SCRIPT = (".js", ".jsx", ".mjs", ".cjs", *_TYPESCRIPT)
_GO, _JAVA = (".go",), (".java",)
_GRADLE = r"build\.gradle(\.kts)?"
# Where Python's tools are set up, or listed to be run.
_SHARED = r"pyproject\.toml|setup\.cfg|tox\.ini|\.pre-commit-config\.ya?ml|Makefile|noxfile\.py"


@dataclass(frozen=True)
class Checker:
    name: str
    # `{files}` stands for the changed files of its kind, and `{packages}` for their folders.
    command: str
    suffixes: tuple[str, ...]
    # A file that is its own, or words in a file that it shares, show that the project uses it.
    own_file: str = ""
    words: str = ""
    shared_file: str = _SHARED

    def line(self, files: Sequence[str]) -> str:
        """The command for these files.

        Each begins with `./`, so that no name is taken for an option.
        """
        paths = [posixpath.join(".", file) for file in files]
        packages = dict.fromkeys(map(posixpath.dirname, paths))
        return self.command.format(files=shlex.join(paths), packages=shlex.join(packages))

    def is_set_up_in(self, path: str) -> bool:
        name = posixpath.basename(path)
        return bool(
            re.fullmatch(self.own_file, name)
            or (self.words and re.fullmatch(self.shared_file, name))
        )


def _python(name: str, arguments: str, own_file: str = "") -> Checker:
    words = rf"^\[(tool[.:])?{name}\b|id: {name}$|^\t[^#\n]*\b{name} "
    return Checker(name, f"python -m {name} {arguments} {{files}}", _PYTHON, own_file, words)


def _script(name: str, arguments: str, own_file: str) -> Checker:
    words = rf'"{name}(Config)?":\s*\{{|"[\w:-]+":\s*"([^"]*\s)?{name}\s'
    return Checker(
        name, f"{name} {arguments} {{files}}", _SCRIPT, own_file, words, r"package\.json"
    )


def _jvm(name: str, plugin: str, task: str) -> tuple[Checker, Checker]:
    return (
        Checker(name, f"mvn --quiet compile {name}:check", _JAVA, "", f">{plugin}<", r"pom\.xml"),
        Checker(
            name,
            f"gradle --quiet {task}",
            _JAVA,
            "",
            rf"(id|plugin)\b.*\b{name}\b|^\s*{name}\b",
            _GRADLE,
        ),
    )


CHECKERS = (
    Checker(
        "ruff format", "python -m ruff format --check --force-exclude {files}", _PYTHON,
        words=r"^\[tool\.ruff\.format\]|\bruff[ -]format\b",
    ),
    _python("ruff", "check --no-fix --force-exclude --output-format=concise", r"\.?ruff\.toml"),
    _python("black", "--check"),
    _python("isort", "--check-only --filter-files", r"\.isort\.cfg"),
    _python("flake8", "", r"\.flake8"),
    _python("pylint", "--score=n --reports=n", r"\.?pylintrc"),
    _python("bandit", "--quiet --format=custom", r"\.bandit"),
    _python("mypy", "--no-pretty --no-error-summary", r"\.?mypy\.ini"),
    _python("pyright", "", r"pyrightconfig\.json"),
    _script("prettier", "--list-different", r"\.prettierrc.*|prettier\.config\.\w+"),
    _script("biome", "check --reporter=github", r"biome\.jsonc?"),
    _script("eslint", "", r"\.eslintrc.*|eslint\.config\.\w+"),
    Checker("tsc", "tsc --noEmit --pretty false", _TYPESCRIPT, r"tsconfig\.json"),
    # It lists the files that it would change, and ends well either way.
    Checker(
        "gofmt", 'found=$(gofmt -l {files}) && echo "$found" && test -z "$found"', _GO, r"go\.mod"
    ),
    Checker("go vet", "go vet {packages}", _GO, r"go\.mod"),
    Checker("staticcheck", "staticcheck {packages}", _GO, r"staticcheck\.conf", r"\bstaticcheck "),
    Checker("golangci-lint", "golangci-lint run {packages}", _GO, r"\.golangci\.\w+"),
    Checker("gosec", "gosec -quiet -fmt=golint {packages}", _GO, words=r"\bgosec "),
    *_jvm("spotless", "spotless-maven-plugin", "spotlessCheck"),
    *_jvm("checkstyle", "maven-checkstyle-plugin", "checkstyleMain"),
    *_jvm("pmd", "maven-pmd-plugin", "pmdMain"),
    *_jvm("spotbugs", "spotbugs-maven-plugin", "spotbugsMain"),
)  # fmt: skip


def checkers_of(tree: Tree, folder: str, changed: Sequence[str]) -> Iterator[Checker]:
    """The checkers that `folder`, or one above it, sets up for files like the changed ones."""
    folders = {str(place) for place in (PurePosixPath(folder), *PurePosixPath(folder).parents)}
    near = [path for path in tree.entries if (posixpath.dirname(path) or ".") in folders]
    for checker in CHECKERS:
        if any(path.endswith(checker.suffixes) for path in changed) and any(
            re.fullmatch(checker.own_file, posixpath.basename(path))
            or re.search(checker.words, tree.text(path), re.MULTILINE)
            for path in filter(checker.is_set_up_in, near)
        ):
            yield checker
