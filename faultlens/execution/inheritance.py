"""What tests on the command line get of the user's shell without being granted it.

That is the variables and the ignored settings files that the project names, and whatever else of
the checkout or of a toolchain they were seen to need. Secrets arrive as stand-ins.
"""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from faultlens.core.git.command import Git
from faultlens.execution.grants import Grant
from faultlens.execution.runners.reports import is_report
from faultlens.execution.sensitive import is_sensitive
from faultlens.execution.stand_ins import SCANNED_BYTES, is_dotenv, is_installation
from faultlens.execution.withheld import SHARED_FOLDERS, Withheld, folder_of_tool
from faultlens.execution.workspace import Workspace

_SETTINGS = (".py", ".toml", ".ini", ".cfg", ".conf", ".yaml", ".yml", ".json", ".properties")
# These name much that no test reads.
_NOT_CODE = (
    "*.md", "*.rst", ".github", ".gitlab-ci.yml", "*.gitignore", "*.dockerignore", "*.lock",
    "*-lock.*",
)  # fmt: skip
# Apart from what they installed, version managers keep the user's choice of a version here, and git
# the name that it commits under.
_TOOL_SETTINGS = re.compile(
    r"/(\.tool-versions|\.[a-z]+-version|\.nvmrc|\.sdkmanrc|\.?mise(\.local)?\.toml"
    r"|\.config/mise(/.*)?|rust-toolchain(\.toml)?|\.?gitconfig|\.config/git/config)$"
)
_MOST_FILES = 50


def inheritance(workspace: Workspace, withheld: Withheld) -> list[Grant]:
    """The grants that every run of the workspace has."""
    if (needs := workspace.project.needs) is None:
        return []
    checkout = workspace.files.checkout
    # One that leads out of the checkout would lead nowhere in the sandbox.
    variables = [grant.name for grant in withheld.variables if not _leads_out(grant, checkout)]
    files = [path for path in withheld.untracked if _may_be_settings(path)][:_MOST_FILES]
    spelt = {path: path.stem if path.suffix == ".py" else path.name for path in files}
    named = {*needs, *_named(workspace, {*variables, *spelt.values()})}
    paths = {path for path in files if is_dotenv(path) or spelt[path] in named}
    paths |= {checkout / name for name in needs if name not in os.environ}
    # A tracked file is the commit's own again once the checkout's is like it, or is of another.
    tree = workspace.clone.tree(workspace.project.commit)
    tracked = {checkout / name for name in needs if tree.entry_holding(name)}
    tracked = {path for path in tracked if not path.exists() or _is_tracked(path)}
    paths = set(filter(Path.exists, paths - tracked))
    paths.update(withheld.overlooked(tracked.__contains__) if tracked else ())
    allowed = [grant.name for grant in workspace.project.allowed if grant.kind == "path"]
    paths = {path for path in paths if not any(map(path.is_relative_to, allowed))}
    outermost = sorted(path for path in paths if not paths.intersection(path.parents))
    return [
        *(grant for grant in withheld.variables if grant.name in named),
        *filter(None, map(withheld.grant_of, outermost)),
    ]


def name_of(grant: Grant, checkout: Path) -> str:
    """A grant's name as `--allow` takes it."""
    return grant.name.removeprefix(f"{checkout}/")


def is_of_a_toolchain(path: Path, asked_for: Iterable[Grant], checkout: Path) -> bool:
    """Whether a path outside the checkout belongs to a program that the tests start."""
    on_path = filter(Path.is_absolute, map(Path, os.get_exec_path()))
    started = [Path(g.name) for g in asked_for if g.kind == "path"]
    tops = {
        *(folder.parent if folder.name == "shims" else folder for folder in on_path),
        *filter(is_installation, started),
    }
    tops |= {folder_of_tool(top, checkout) for top in tops}
    wide = [checkout, *(Path.home() / name for name in SHARED_FOLDERS)]
    narrow = (top for top in tops if not any(folder.is_relative_to(top) for folder in wide))
    is_tools = any(map(path.is_relative_to, narrow)) or _TOOL_SETTINGS.search(str(path))
    return bool(is_tools) and not is_sensitive(str(path))


def _is_tracked(file: Path) -> bool:
    """In the checkout, or in the submodule that holds it."""
    return file.is_file() and bool(Git(file.parent).attempt("ls-files", "--", file.name).stdout)


def _leads_out(variable: Grant, checkout: Path) -> bool:
    path = Path(variable.value)
    return path.is_absolute() and not path.is_relative_to(checkout) and os.access(path, os.F_OK)


def _may_be_settings(path: Path) -> bool:
    is_such = is_dotenv(path) or (path.suffix in _SETTINGS and not is_sensitive(path.name))
    return (
        is_such and path.is_file() and path.stat().st_size <= SCANNED_BYTES and not is_report(path)
    )


def _named(workspace: Workspace, words: Collection[str]) -> Sequence[str]:
    """Those of the words that stand in the project's code or settings."""
    plain = [word.replace(".", r"\.") for word in words if re.fullmatch(r"[\w.-]+", word, re.ASCII)]
    if not plain:
        return []
    git = workspace.clone.git.using(GIT_LITERAL_PATHSPECS="0")
    search = ("grep", "-IhowE", "--no-color", "-e", "|".join(plain), workspace.project.commit)
    return git.attempt(*search, "--", *(f":!{name}" for name in _NOT_CODE)).stdout.decode().split()
