"""Where everything lives under `$FAULTLENS_HOME`."""

import os
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from faultlens.core.errors import StoreError

REPLICA_VARIABLE = "FAULTLENS_REPLICA"


@dataclass(frozen=True)
class Home:
    root: Path
    # On a worker of a cluster, a folder of that machine for its own copy of the warehouse.
    replica: Path | None = None

    @classmethod
    def locate(cls) -> "Home":
        chosen = os.environ.get("FAULTLENS_HOME") or platformdirs.user_data_dir("faultlens")
        replica = os.environ.get(REPLICA_VARIABLE)
        return cls(Path(chosen).expanduser().resolve(), Path(replica) if replica else None)

    def make_private(self) -> None:
        """Makes the folder, or closes it to other users. Nothing below it can then be reached."""
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        mode = self.root.stat().st_mode
        # A sticky folder, such as /tmp, is meant for everybody.
        if mode & 0o077 and not mode & stat.S_ISVTX:
            with suppress(OSError):
                self.root.chmod(stat.S_IMODE(mode) & ~0o077)
        # Another owner may share it with a group, as a container's volume is.
        if self.root.stat().st_mode & stat.S_IRWXO:
            raise StoreError(
                f"{self.root}: every user can read this folder, and Faultlens cannot close it; "
                "set FAULTLENS_HOME to a new folder within it, or to one of your own"
            )

    @property
    def marker(self) -> Path:
        """States the format version, so that an older release refuses a newer store."""
        return self.root / "store.json"

    @property
    def settings(self) -> Path:
        return self.root / "faultlens.toml"

    @property
    def registry(self) -> Path:
        return self.root / "repositories.json"

    @property
    def grants(self) -> Path:
        return self.root / "grants.json"

    @property
    def redaction_key(self) -> Path:
        return self.root / "redaction.key"

    @property
    def link_key(self) -> Path:
        return self.root / "link.key"

    @property
    def tokens(self) -> Path:
        return self.root / "tokens.json"

    @property
    def address(self) -> Path:
        """Where the service last listened, for links to its pages."""
        return self.root / "address"

    @property
    def batches(self) -> Path:
        return self.root / "batches"

    @property
    def warehouse(self) -> Path:
        return self.root / "warehouse.duckdb"

    @property
    def locks(self) -> Path:
        return self.root / "locks"

    @property
    def snapshots(self) -> Path:
        """Git objects for uncommitted work, which must not go into the user's repository."""
        return self.root / "snapshots"

    @property
    def mirrors(self) -> Path:
        return self.root / "mirrors"

    @property
    def forges(self) -> Path:
        """What is still to be fetched or published, and what has been seen."""
        return self.root / "forges"

    @property
    def environments(self) -> Path:
        """What set-up commands have installed. Any of it can be deleted, and is then made again."""
        return self.root / "environments"

    @property
    def evaluations(self) -> Path:
        return self.root / "evaluations"

    @property
    def index(self) -> Path:
        return self.root / "index"

    @property
    def cache(self) -> Path:
        """What was made from content alone. It answers only to a hash, so homes may share it."""
        return self.root / "cache"

    @property
    def weights(self) -> Path:
        """The ranking's weights, if the user has fitted their own."""
        return self.root / "weights.json"

    @property
    def reports(self) -> Path:
        return self.root / "reports"

    @property
    def inbox(self) -> Path:
        return self.root / "inbox"

    @property
    def dagster(self) -> Path:
        return self.root / "dagster"

    @property
    def job_log(self) -> Path:
        return self.dagster / "unrecorded"

    @property
    def demos(self) -> Path:
        return self.root / "demos"
