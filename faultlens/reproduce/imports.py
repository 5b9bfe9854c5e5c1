"""The names that a file's imports bind, read from its text."""

import re
from collections.abc import Collection

# One import of Python, JavaScript, Java or Rust, or a line of Go's list of them.
_IMPORT = re.compile(
    r"(?m)^[ \t]*(?:(?:from \S+ )?import\b[^\n({]*(?:\([^)\"]*\)|\{[^}]*\}.*)?|use [^;]*"
    r"|(?:const|let|var) [^=]*= *require\(.*|(?:\w+ )?\"\S+\"$)"
)
_NO_NAMES = {
    "import", "from", "as", "use", "const", "let", "var", "require", "static", "type", "self",
    "com", "org", "io",
}  # fmt: skip


def any_module(modules: Collection[str]) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w-])({'|'.join(map(re.escape, modules))})(?![\w-])")


def imported_names(text: str, modules: Collection[str]) -> set[str]:
    """The words of the imports that name one of the modules. "*" stands for names untold."""
    # Not a module of the project's own that has the same last name.
    is_named = re.compile(rf"(?<![./]){any_module(modules).pattern}").search
    imports = (found[0] for found in _IMPORT.finditer(text) if modules and is_named(found[0]))
    return {w for line in imports for w in re.findall(r"[\w$]+|\*(?! as)", line)} - _NO_NAMES


def without_imports(text: str) -> str:
    """With every other line at its number."""
    return _IMPORT.sub(lambda found: "\n" * found[0].count("\n"), text)
