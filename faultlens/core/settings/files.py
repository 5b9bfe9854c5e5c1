"""Which `faultlens.toml` files apply, and what each may say."""

from pathlib import Path

from faultlens.core.errors import InputError
from faultlens.core.git.command import Git
from faultlens.core.home import Home
from faultlens.core.settings import Settings, load_settings
from faultlens.core.settings.section import OPERATOR_ONLY


def settings_for(home: Home, checkout: Path | None) -> Settings:
    """The store's file, and over it the one at the top of the checkout."""
    own = checkout / home.settings.name if checkout else None
    if not own or not own.exists():
        return load_settings(home.settings)
    stated = load_settings(own).model_dump(exclude_unset=True)
    reserved = [f"{s}.{key}" for s in stated for key in stated[s] if _is_reserved(s, key)]
    if reserved and Git(own.parent).run("ls-files", "--", own.name):
        raise InputError(
            own, f"a committed file may not set {reserved[0]}; move it to {home.settings}"
        )
    return load_settings(home.settings, own)


def _is_reserved(section: str, key: str) -> bool:
    whole = Settings.model_fields[section]
    one = getattr(whole.annotation, "model_fields", {}).get(key, whole)
    return OPERATOR_ONLY in (*whole.metadata, *one.metadata)
