"""Adds a commit's own dependencies to the caches from which Go, Maven and Cargo build offline.

These tools choose the versions themselves. What the user's cache lacks is downloaded apart, and a
run is shown both.
"""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from faultlens.core.git.repository import Tree
from faultlens.core.hashing import digest
from faultlens.core.text import short
from faultlens.execution.clone import Version
from faultlens.execution.packages.installer import Installer, NotInstalledError, Tool
from faultlens.execution.packages.overlay import Overlay
from faultlens.execution.runners.go.command import offline
from faultlens.execution.runners.programs import toolchain_of
from faultlens.execution.workspace import Workspace


@dataclass(frozen=True)
class BuildTool:
    programs: Sequence[str]
    # Patterns for the names of the files that say what it downloads, and for its complaint.
    manifests: str
    not_downloaded: str
    # Where runs find the user's cache.
    cache: Callable[[Workspace], Path]
    # Downloads into `$INTO/cache`. It can read the user's at `$CACHED`.
    command: str
    variables: str
    settings: Sequence[str]
    # A pattern for an error after which the download is still of use.
    harmless: str = ""

    def manifests_in(self, tree: Tree) -> list[str]:
        return list(filter(re.compile(rf"(^|/)({self.manifests})$").search, tree.entries))


BUILD_TOOLS = (
    BuildTool(
        ["go"],
        r"go\.(mod|sum|work)",
        r"GOPROXY=off|(pkg/mod|/cache/download)\S*: read-only",
        lambda workspace: Path(offline(workspace)[0]["GOMODCACHE"]),
        'GOMODCACHE="$INTO/cache" GOPROXY="file://$CACHED/cache/download,$(go env GOPROXY)" '
        "GOFLAGS=-modcacherw GOTOOLCHAIN=local go mod download",
        r"GO(PROXY|PRIVATE|NOPROXY|SUMDB|NOSUMDB|INSECURE)",
        ["~/.config/go/env", "~/.netrc"],
    ),
    BuildTool(
        ["mvn", "java"],
        r"pom\.xml",
        r"in offline mode and the artifact",
        lambda workspace: workspace.in_home(".m2/repository"),
        'MAVEN_OPTS="$MAVEN_OPTS -Duser.home=$HOME" mvn --batch-mode --quiet --fail-at-end '
        '-Dmaven.repo.local="$INTO/cache" dependency:go-offline',
        r"JAVA_HOME|MAVEN_OPTS",
        ["~/.m2/settings.xml", "~/.m2/settings-security.xml"],
        # It also looks for the project's own modules, which are only ever built.
        harmless=r"Could not find artifact|was not found in",
    ),
    BuildTool(
        ["cargo", "rustc"],
        r"Cargo\.(toml|lock)",
        r"--offline was specified|using offline mode|no matching package named|failed to download",
        lambda workspace: workspace.in_home(".cargo/registry"),
        'mkdir -p "$INTO/cache" ~/.cargo && ln -s "$INTO/cache" ~/.cargo/registry && cargo fetch',
        r"CARGO_(REGISTR(Y|IES)|HTTP)_\w+|RUSTUP_(HOME|TOOLCHAIN)",
        ["~/.cargo/config.toml", "~/.cargo/credentials.toml"],
    ),
)


def downloaded(installer: Installer, tool: BuildTool, version: Version) -> Overlay:
    """The user's cache, together with all that this version's manifests ask for."""
    workspace = installer.workspace
    tree = workspace.clone.tree(version.tree)
    key = (workspace.project.folder, [(p, tree.entries[p]) for p in tool.manifests_in(tree)])
    cache, elsewhere = tool.cache(workspace), workspace.scratch / "cached" / tool.programs[0]
    users = {elsewhere: cache} if cache.is_dir() else {}

    def download(into: Path) -> None:
        if not installer.is_granted:
            raise installer.refusal(f"a dependency of {short(version.commit)}")
        homes = (os.environ.get("JAVA_HOME"), os.environ.get("RUSTUP_HOME", "~/.rustup"))
        shown = [path for program in tool.programs for path in toolchain_of(program)]
        shown += (Path(home).expanduser() for home in homes if home)
        manager = Tool(shown, tool.variables, tool.settings, {"CACHED": str(elsewhere)})
        error = installer.run(
            manager, tool.command, into, online=True, version=version, shown=users
        )
        if error and not (tool.harmless and re.search(tool.harmless, error)):
            raise NotInstalledError(f"its dependencies could not be installed ({error})")

    own = installer.kept(f"the dependencies of {short(version.commit)}", key, download) / "cache"
    both = workspace.scratch / "packages" / digest(str(own))
    if not both.exists():
        _merge(own, cache, elsewhere, both)
    return Overlay(frozenset({cache: both, own: own, **users}.items()))


def _merge(own: Path, users: Path, shown_at: Path, into: Path) -> None:
    """Makes a folder of links to what is in either cache. Where both have a file, ours is newer."""
    into.mkdir(parents=True)
    ours, theirs = ({path.name for path in folder.glob("*")} for folder in (own, users))
    for name in ours | theirs:
        if name not in ours:
            (into / name).symlink_to(shown_at / name)
        elif (own / name).is_dir() and (users / name).is_dir() and "@" not in name:
            _merge(own / name, users / name, shown_at / name, into / name)
        else:
            (into / name).symlink_to(own / name)
