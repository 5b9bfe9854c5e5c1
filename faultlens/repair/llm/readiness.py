"""What must be in place before a model is asked, or a model's code is run."""

import importlib.util
import os

from faultlens.core.errors import CannotRunError
from faultlens.core.settings import Settings
from faultlens.core.settings.llm import Model
from faultlens.execution.sandboxes import choose_sandbox


def check_ready(settings: Settings) -> None:
    """Raises `CannotRunError` unless a model can be asked.

    It imports no client and sends nothing.
    """
    model = settings.model
    if not importlib.util.find_spec(model.provider):
        raise CannotRunError("its client is missing; in Faultlens's folder: `pip install '.[llm]'`")
    if model.key_env and not key_of(model):
        raise CannotRunError(f"the variable {model.key_env} is not set (`model.key_env`)")
    if not (key_of(model).isascii() and key_of(model).isprintable()):
        raise CannotRunError(f"the variable {model.key_env} holds characters that no key has")
    for setting in ("pass_env", "allow"):
        if model.key_env in getattr(settings.sandbox, setting):
            raise CannotRunError(
                f"`sandbox.{setting}` would hand {model.key_env} to the model's code"
            )
    require_sandbox(settings)


def require_sandbox(settings: Settings) -> None:
    """The command line runs the user's own code unisolated if it must. A model's it does not."""
    try:
        choose_sandbox(settings.sandbox.kind, unattended=True)
    except CannotRunError as error:
        raise CannotRunError(f"a model's code is run only in a sandbox, and {error}") from None


def key_of(model: Model) -> str:
    return os.environ.get(model.key_env, "").strip() if model.key_env else ""
