"""What turns a compiler's, type checker's or linter's check off."""

import configparser
import posixpath
import re
import tomllib

from faultlens.core.decoding import decode

SILENCER = re.compile(
    r"\b(noqa|nosec|nolint|NOLINT|NOSONAR|NOPMD)\b|(type|pyright): *ignore"
    r"|mypy: *[\w-]*(ignore|disable)"
    r"|pylint: *(disable|skip)|eslint-disable|@ts-(ignore|nocheck|expect-error)|@SuppressWarnings"
    r"|@no_type_check|shellcheck disable|diagnostic ignored|#!?\[allow\(|go:build ignore"
)
_OWN_FILE = re.compile(
    r"\.?(ruff\.toml|mypy\.ini|pylintrc|flake8|shellcheckrc|clippy\.toml|eslint(rc.*|ignore))"
    r"|eslint\.config\.\w+|(ts|js|pyright)config(\..+)?\.json|\.golangci\.\w+"
    # Linters skip the files that these list.
    r"|\.(git)?ignore"
)
_TOOLS = ("ruff", "mypy", "pyright", "pylint", "flake8")
_WARNINGS = re.compile(r"(?<![\w-])(-W[\w=-]+|-w\b|-Xlint\S*)|WARNING_AS_ERROR|#!\[(deny|forbid).*")


def silences(old: bytes | None, new: bytes | None) -> bool:
    had, has = (len(SILENCER.findall(decode(content))) for content in (old, new))
    return has > had


def changes_checks(path: str, old: bytes | None, new: bytes | None) -> bool:
    return _settings(path, decode(old)) != _settings(path, decode(new))


def _settings(path: str, source: str) -> object:
    name = posixpath.basename(path)
    try:
        if name == "pyproject.toml":
            return [tomllib.loads(source).get("tool", {}).get(tool) for tool in _TOOLS]
        if name in ("setup.cfg", "tox.ini"):
            parser = configparser.ConfigParser(interpolation=None, strict=False)
            parser.read_string(source)
            return {part: dict(parser[part]) for part in parser if part.startswith(_TOOLS)}
    except (ValueError, AttributeError, configparser.Error):
        return source
    return source if _OWN_FILE.fullmatch(name) else _WARNINGS.findall(source)
