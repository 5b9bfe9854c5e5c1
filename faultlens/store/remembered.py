"""What the tests of each checkout get on the command line, kept from one investigation to the next.

It holds names and addresses, and never a value.
"""

from collections.abc import Iterable

from pydantic import BaseModel, TypeAdapter, ValidationError

from faultlens.core.atomic_write import write_file
from faultlens.core.errors import InputError
from faultlens.core.home import Home
from faultlens.store.locks import locked


class Remembered(BaseModel):
    # Variables and paths that the tests were seen to need, and get with stand-ins for secrets.
    inherited: list[str] = []
    # The user's answers, as values of `--allow`.
    allowed: list[str] = []
    declined: list[str] = []


_FILE = TypeAdapter(dict[str, Remembered])


class Memory:
    def __init__(self, home: Home) -> None:
        self._home = home

    def of(self, repo: str) -> Remembered:
        return self._all().get(repo, Remembered())

    def add(self, repo: str, **more: Iterable[str]) -> None:
        with locked(self._home.locks, "grants"):
            known = self.of(repo)
            fields = {key: sorted({*getattr(known, key), *names}) for key, names in more.items()}
            self._write(self._all() | {repo: known.model_copy(update=fields)})

    def forget(self, repo: str) -> None:
        with locked(self._home.locks, "grants"):
            self._write({name: known for name, known in self._all().items() if name != repo})

    def _all(self) -> dict[str, Remembered]:
        try:
            return _FILE.validate_json(self._home.grants.read_text("utf-8-sig", "replace"))
        except FileNotFoundError:
            return {}
        except ValidationError as error:
            cause = f"{error.errors()[0]['msg']}; delete the file to be asked afresh"
            raise InputError(self._home.grants, cause) from None

    def _write(self, everything: dict[str, Remembered]) -> None:
        write_file(self._home.grants, _FILE.dump_json(everything, indent=2))
