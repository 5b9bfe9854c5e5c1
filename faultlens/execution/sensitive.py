"""Files that hold credentials, and so never reach a snapshot or a sandbox from the user's disk."""

import fnmatch
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

_NAMES = (
    ".env", ".env.*", "*.env", ".envrc",
    "*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "*.keystore",
    "id_rsa*", "id_ecdsa*", "id_ed25519*",
    ".netrc", ".pypirc", "pip.conf", "pip.ini", ".npmrc", "npmrc", ".yarnrc*", ".condarc",
    ".git-credentials", "auth.toml", "credentials", "credentials.json", "credentials.toml",
    ".pgpass", ".my.cnf", ".htpasswd", ".s3cfg", ".vault-token", "*.ppk", "*.kdbx",
    "*.tfstate", "*.tfstate.backup", ".*_history",
    ".aws", ".ssh", ".gnupg", ".docker", ".kube",
)  # fmt: skip
# In a project these names are ordinary source. Beside a tool they hold a registry's password.
_TOOL_SETTINGS = (
    "settings.xml", "settings-security.xml", "gradle.properties", "init.gradle*", "init.d",
    "uv.toml",
)  # fmt: skip
# Part of Go itself, which cannot fetch a module without it.
_HARMLESS = "go.env"
_SETTINGS_FOLDERS = ("conf", "etc")
# What these hold are packages, whatever they are called.
_PACKAGE_FOLDERS = ("site-packages", "node_modules")


def is_sensitive(path: str) -> bool:
    return any(map(_any_of(_NAMES).match, path.split("/")))


def is_tool_secret(name: str) -> bool:
    return name != _HARMLESS and bool(_any_of(_NAMES + _TOOL_SETTINGS).match(name))


def secrets_within(folder: Path) -> Iterator[Path]:
    """Looks where tools keep their settings, since a toolchain is too large to walk every run."""
    if folder.name in _PACKAGE_FOLDERS:
        return
    try:
        children = list(folder.iterdir())
    except OSError:
        return
    for child in children:
        if is_tool_secret(child.name):
            yield child
        elif child.name in _SETTINGS_FOLDERS:
            yield from secrets_within(child) if not child.is_symlink() else ()


@cache
def _any_of(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns)))
