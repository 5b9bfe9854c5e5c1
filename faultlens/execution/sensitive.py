"""Files that hold credentials, and so never reach a snapshot or a sandbox from the checkout."""

from fnmatch import fnmatch

_NAMES = (
    ".env", ".env.*", "*.env", ".envrc",
    "*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "*.keystore",
    "id_rsa*", "id_ecdsa*", "id_ed25519*",
    ".netrc", ".pypirc", "pip.conf", "pip.ini", ".npmrc", "npmrc", ".yarnrc*", ".condarc",
    ".git-credentials", "auth.toml", "credentials", "credentials.json", "credentials.toml",
    ".aws", ".ssh", ".gnupg", ".docker", ".kube",
)  # fmt: skip


def is_sensitive(path: str) -> bool:
    return any(fnmatch(part, name) for part in path.split("/") for name in _NAMES)
