"""What Faultlens needs of a forge."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, ClassVar, Literal, Self

from lxml import etree

from faultlens.core.errors import FaultlensError
from faultlens.service.forges.api import Api
from faultlens.store.integrations import Connection

# Begins whatever Faultlens writes on a forge.
MARKER = "<!-- faultlens"
Element = etree._Element


@dataclass(frozen=True)
class Notice:
    """All that is taken from a webhook's payload: what to ask the registered API about."""

    kind: Literal["build", "pull_request", "push"]
    number: int = 0


@dataclass(frozen=True)
class Build:
    """A workflow run, or a pipeline with its child pipelines."""

    id: int
    # Rises each time that it is run again.
    attempt: int
    # With the event that started it, since a push, a request and a schedule test different things.
    name: str
    # For a pull request its head, though a trial merge of that may be what was tested.
    commit: str
    branch: str | None
    # None while it runs, and if it was skipped. One that was cancelled did not pass.
    passed: bool | None
    # Artifacts from before this are an earlier attempt's.
    started: datetime | None = None
    is_cancelled: bool = False
    from_fork: bool = False
    # The pull request and its trial merge, as far as the forge names them.
    pull: int | None = None
    merge: str | None = None


@dataclass(frozen=True)
class Download:
    kind: Literal["log", "artifact"]
    id: int
    name: str
    # Under the API's address. It is made from ids, and never taken from an answer.
    path: str


@dataclass(frozen=True)
class Pull:
    """A pull request or a merge request."""

    number: int
    state: Literal["open", "merged", "closed"]
    title: str
    description: str
    url: str
    head: str
    branch: str
    base_branch: str
    from_fork: bool
    head_project: str | None
    merge_commit: str | None
    updated: datetime
    closed: datetime | None
    trial_merge: str | None = None


@dataclass(frozen=True)
class Comment:
    id: int
    author: str
    body: str


class Forge(ABC):
    name: ClassVar[str]
    default_api: ClassVar[str]
    default_token_env: ClassVar[str]
    # How the forge's own program is told a host, and asked for the token that it keeps.
    host_env: ClassVar[str]
    token_command: ClassVar[tuple[str, ...]]
    takes_sarif: ClassVar[bool] = False

    def __init__(self, connection: Connection, patience_s: float = 120) -> None:
        self.connection = connection
        self.api = Api(connection.api, self._headers(connection.token()), patience_s)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.api.close()

    @staticmethod
    @abstractmethod
    def _headers(token: str) -> dict[str, str]: ...

    @staticmethod
    @abstractmethod
    def web_address(api: str) -> str: ...

    @staticmethod
    @abstractmethod
    def api_address(web: str) -> str: ...

    @staticmethod
    @abstractmethod
    def users_token_envs(web: str) -> tuple[str, ...]:
        """The variables from which the forge's own program takes a token for that address."""

    @staticmethod
    @abstractmethod
    def is_signed(secret: str, headers: Mapping[str, str], body: bytes) -> bool:
        """Whether a webhook's delivery is from one who holds the secret. Names are lower-case."""

    @staticmethod
    @abstractmethod
    def project_of(payload: Any) -> object: ...

    @staticmethod
    @abstractmethod
    def notice(payload: Any) -> Notice | None:
        """None for an event of no interest."""

    @abstractmethod
    def builds(self, since: datetime, red: Collection[int]) -> Iterator[tuple[int, str]]:
        """Of each build that finished since then, its id and something that changes with it.

        Those in `red` may have been run again long after they began.
        """

    def news_mark(self, last: Sequence[str]) -> list[str] | None:
        """It changes with any recent build or pull request. None if asking is no cheaper."""
        return None

    @abstractmethod
    def builds_of(self, branch: str) -> Iterator[Build]:
        """The newest first, with those of the branch's pull request."""

    @abstractmethod
    def build(self, number: int) -> Build: ...

    @abstractmethod
    def unpassed_builds(self, commit: str) -> list[str]:
        """The names of the commit's builds that are still to end, or that ended badly."""

    @abstractmethod
    def downloads(self, build: Build) -> Iterator[Download]:
        """A failed build's artifacts, and the logs of its failed jobs."""

    def test_cases(self, build: Build) -> Iterable[Element]:
        """What the forge itself has kept of the failed jobs' reports, as JUnit's elements."""
        return ()

    def trial_merge(self, build: Build, logs: Iterable[str]) -> tuple[str | None, int | None]:
        """The merge that a pull request's build tested, and that request's number."""
        return build.merge, build.pull

    @abstractmethod
    def pulls(self, *, only_open: bool, pages: int) -> Iterator[Pull]:
        """The most recently updated first."""

    @abstractmethod
    def pull(self, number: int) -> Pull: ...

    @abstractmethod
    def pull_from(self, branch: str) -> Pull | None:
        """One from that branch of the project itself, whether open or not."""

    @abstractmethod
    def reviews(self, number: int) -> Iterator[Any]:
        """Review comments, as the API gives them."""

    @abstractmethod
    def default_branch(self) -> str: ...

    @abstractmethod
    def own_name(self) -> str:
        """The author of what is written with our token."""

    @abstractmethod
    def comments(self, number: int) -> Iterator[Comment]: ...

    @abstractmethod
    def write_comment(self, number: int, body: str, in_place_of: Comment | None) -> None: ...

    @abstractmethod
    def open_draft(self, branch: str, base: str, title: str, body: str) -> Pull: ...

    def upload_sarif(self, sarif: str, commit: str, ref: str) -> None:
        raise FaultlensError(f"{self.name} takes no SARIF through its API")
