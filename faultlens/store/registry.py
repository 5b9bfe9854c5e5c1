"""The repositories that the operator has named, and how each is tested."""

import re
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from faultlens.core.atomic_write import write_file
from faultlens.core.errors import FaultlensError, InputError
from faultlens.core.git.command import Git
from faultlens.core.git.repository import Repository
from faultlens.core.home import Home
from faultlens.store.integrations import Connection, Subscription
from faultlens.store.locks import locked

_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)*")
_URL = re.compile(r"\w[\w+.-]*://|[\w.-]+@[\w.-]+:")
_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


class Registration(BaseModel):
    # The folder that tests run in: a checkout, a project inside one, or our mirror of a URL.
    path: Path
    mirrored: bool = False
    test_command: str | None = None
    # An evaluation's: the history to show, in place of the checkout's own.
    git_dir: Path | None = None
    forge: Connection | None = None
    # Folders and `s3://` prefixes in which CI leaves its files. They are only read.
    drops: list[str] = []
    s3_endpoint: str | None = None
    sentry: Subscription | None = None


_FILE = TypeAdapter(dict[str, Registration])


class Registry:
    """Facts name a repository by its registered name or, lacking one, by its absolute path."""

    def __init__(self, home: Home) -> None:
        self._home = home

    def all(self) -> dict[str, Registration]:
        try:
            return _FILE.validate_json(self._home.registry.read_bytes())
        except FileNotFoundError:
            return {}
        except ValidationError as error:
            raise InputError(self._home.registry, error.errors()[0]["msg"]) from None

    def add(
        self,
        name: str,
        location: str,
        test_command: str | None,
        forge: Connection | None = None,
        drops: Sequence[str] = (),
        s3_endpoint: str | None = None,
        sentry: Subscription | None = None,
    ) -> Registration:
        if not _NAME.fullmatch(name):
            raise FaultlensError(f"{name!r}: a name has only letters, digits and . _ - /")
        self._home.make_private()
        places = [_drop(place, s3_endpoint) for place in drops]
        mirrored = bool(_URL.match(location))
        # GitLab redirects the address that a browser shows, and the token follows no redirect.
        if forge and f"{location.rstrip('/')}.git".lower() == forge.git_url.lower():
            location = forge.git_url
        path = self._mirror(name, location, forge) if mirrored else Path(location).resolve()
        if not mirrored:
            Repository.find_root(path)
        entry = Registration(
            path=path,
            mirrored=mirrored,
            test_command=test_command,
            forge=forge,
            drops=places,
            s3_endpoint=s3_endpoint,
            sentry=sentry,
        )
        return self.put(name, entry)

    def put(self, name: str, entry: Registration) -> Registration:
        with locked(self._home.locks, "registry"):
            write_file(self._home.registry, _FILE.dump_json(self.all() | {name: entry}, indent=2))
        return entry

    def at(self, folder: Path) -> Repository:
        root = Repository.find_root(folder)
        names = (
            name
            for name, entry in self.all().items()
            if entry.path.is_relative_to(root) and entry.path.is_dir() and _root_of(entry) == root
        )
        return Repository(root, next(names, str(root)), self._home.snapshots)

    def named(self, name: str) -> Repository:
        entry = self.all().get(name)
        root = _root_of(entry) if entry else Repository.find_root(Path(name))
        repository = Repository(root, name, self._home.snapshots)
        if entry and entry.git_dir:
            repository.git = repository.git.using(
                GIT_DIR=str(entry.git_dir), GIT_WORK_TREE=str(root)
            )
        return repository

    def fetch(self, name: str, commit: str | None = None) -> None:
        """Bring our mirror up to date, pull requests and all. A user's own checkout is left alone.

        A `commit` that no ref leads to any longer is asked for by its id.
        """
        entry = self.all().get(name)
        if not entry or not entry.mirrored:
            return
        git = _logged_in(Git.bare(entry.path), entry.forge)
        # Two fetches at once would fail on each other's refs.
        with locked(self._home.locks, f"mirror-{entry.path.name}"):
            git.run("fetch", "--quiet", "--prune", "origin")
            if commit and _COMMIT.fullmatch(commit) and not self.named(name).find(commit):
                git.attempt("fetch", "--quiet", "origin", commit)

    def _mirror(self, name: str, url: str, forge: Connection | None) -> Path:
        # Over HTTP a token can stand in the place of the user's name, too.
        if re.match(r"\w+://[^/@]*:[^/@]*@|https?://[^/@]{20,}@", url):
            raise FaultlensError(
                "the URL holds a password, which the store must not; "
                "use --token-env or a git credential helper"
            )
        path = self._home.mirrors / f"{name.replace('/', '+')}.git"
        with locked(self._home.locks, f"mirror-{path.name}"):
            if path.exists():
                Git.bare(path).run("remote", "set-url", "--", "origin", url)
                _logged_in(Git.bare(path), forge).run("fetch", "--quiet", "--prune", "origin")
            else:
                self._home.mirrors.mkdir(parents=True, exist_ok=True)
                git = _logged_in(Git(self._home.mirrors), forge)
                git.run("clone", "--quiet", "--mirror", "--", url, str(path))
        return path


def _root_of(entry: Registration) -> Path:
    is_mirror = entry.mirrored and (entry.path / "HEAD").is_file()
    return entry.path.resolve() if is_mirror else Repository.find_root(entry.path)


def _logged_in(git: Git, forge: Connection | None) -> Git:
    return git.using(**forge.git_variables()) if forge else git


def _drop(place: str, s3_endpoint: str | None) -> str:
    if re.fullmatch(r"s3://[\w.-]+(/.*)?", place):
        if not s3_endpoint:
            raise InputError(place, "give its server's address with --s3-endpoint")
        return place.rstrip("/")
    if not Path(place).is_dir():
        raise InputError(place, "neither a folder nor s3://BUCKET/PREFIX")
    return str(Path(place).resolve())
