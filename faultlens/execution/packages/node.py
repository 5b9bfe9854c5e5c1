"""Puts other versions of Node packages in the place of the installed ones.

Each is mounted on the folder of the installed copy, so the layout may be npm's, Yarn's or pnpm's.
"""

import re
import shlex
import shutil
import zipfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from faultlens.core.hashing import digest
from faultlens.core.text import some
from faultlens.execution.packages import node_caches
from faultlens.execution.packages.installed import Package, in_sandbox, package_json
from faultlens.execution.packages.installer import Installer, NotInstalledError, Tool
from faultlens.execution.packages.overlay import Overlay
from faultlens.execution.packages.specifiers import admits
from faultlens.execution.runners.programs import toolchain_of

_VARIABLES = (
    r"(?i:npm_config_(registry|@.*:registry|//.*|_auth\w*|(https_|no)?proxy|strict_ssl))"
    r"|NPM_TOKEN|NODE_AUTH_TOKEN"
)
# Anything else would have npm take a folder or a repository, and run its scripts.
_FROM_A_REGISTRY = re.compile(r"(@\w[\w.-]*/)?\w[\w.-]*@([\d^~<>=*][\w.*+^~<>=| -]*)?")
_PACK = "npm pack --ignore-scripts --no-update-notifier --loglevel=error --prefix ."
_UNPACK = "mkdir package && tar -xzof ./*.tgz -C package --strip-components=1 && rm ./*.tgz"
_NESTED = "node_modules"


class NodePackages:
    def __init__(self, installer: Installer) -> None:
        self._installer, self._workspace = installer, installer.workspace

    def overlay(
        self, wanted: Mapping[Package, str], pins: Callable[[str], list[str]]
    ) -> tuple[Overlay, dict[str, str]]:
        """The packages at these specifiers, and what those need and do not find installed.

        Also returns the version of each that was taken. `pins` gives the project's for a package.
        """
        placed = {p.folder: self._fetched(p.name, spec) for p, spec in wanted.items()}
        archives = {
            p.folder: self._zipped(p, placed[p.folder]) for p in wanted if p.folder.is_file()
        }
        waiting = [place for place in placed if place not in archives]
        tops = list(waiting)
        while waiting:
            about = package_json(placed[place := waiting.pop()])
            optional = about.get("optionalDependencies") or {}
            for name, spec in {**(about.get("dependencies") or {}), **optional}.items():
                present = self._found_from(place, name, placed)
                # Of the optional ones, which are for each platform, this machine has its own.
                if admits(spec, present) if present else name in optional:
                    continue
                own = [pin for pin in pins(name) if admits(spec, pin)]
                placed[place / _NESTED / name] = self._fetched(name, next(iter(own), spec))
                waiting.append(place / _NESTED / name)
        shown = archives | {top: self._whole(top, placed) for top in tops}
        mounts = ((in_sandbox(self._workspace, place), source) for place, source in shown.items())
        versions = {about["name"]: about["version"] for about in map(package_json, placed.values())}
        return Overlay(frozenset(mounts)), versions

    def _zipped(self, installed: Package, folder: Path) -> Path:
        """For Plug'n'Play, which lets it load only what the installed version depends on."""
        about = package_json(folder)
        if others := sorted((about.get("dependencies") or {}).keys() - installed.needs):
            raise NotInstalledError(
                f"{installed.name} {about['version']} needs {some(others)}, which cannot be added "
                "under Plug'n'Play"
            )
        archive = self._workspace.scratch / f"{digest(folder)}.zip"
        if not archive.exists():
            with zipfile.ZipFile(archive, "w", strict_timestamps=False) as written:
                for path in sorted(folder.rglob("*")):
                    written.write(path, Path(_NESTED, installed.name, path.relative_to(folder)))
        return archive

    def _found_from(self, place: Path, name: str, placed: Mapping[Path, Path]) -> str | None:
        """The version that Node would load for a package at this place."""
        for folder in (place, *place.parents):
            path = folder / _NESTED / name
            is_installed = path.is_relative_to(self._workspace.files.mount_source) and path.exists()
            if path in placed or is_installed:
                source = placed.get(path) or placed.get(path.resolve(), path)
                return package_json(source).get("version")
        return None

    def _whole(self, top: Path, placed: Mapping[Path, Path]) -> Path:
        """The package together with those nested in it, which a mount of it alone would hide."""
        inner = sorted((at, source) for at, source in placed.items() if top in at.parents)
        if not inner and not (top / _NESTED).is_dir():
            return placed[top]
        whole = self._workspace.scratch / "packages" / digest(str((top, placed[top], inner)))
        if not whole.exists():
            shutil.copytree(placed[top], whole)
            if (top / _NESTED).is_dir():
                shutil.copytree(top / _NESTED, whole / _NESTED, symlinks=True, dirs_exist_ok=True)
            for at, source in inner:
                target = whole / at.relative_to(top)
                if target.is_symlink():
                    target.unlink()
                elif target.exists():
                    target.rename(old := whole / "replaced")
                    target.mkdir()
                    if (old / _NESTED).is_dir():
                        (old / _NESTED).rename(target / _NESTED)
                    shutil.rmtree(old)
                shutil.copytree(source, target, dirs_exist_ok=True)
        return whole

    def _fetched(self, name: str, specifier: str) -> Path:
        if not _FROM_A_REGISTRY.fullmatch(wanted := f"{name}@{specifier}"):
            raise NotInstalledError(f"{wanted} does not come from a registry")
        folder = self._installer.kept(
            wanted, ("node", wanted), partial(self._pack, name, specifier)
        )
        return folder / "package"

    def _pack(self, name: str, specifier: str, into: Path) -> None:
        installer, wanted = self._installer, f"{name}@{specifier}"
        if installer.may_read_caches and node_caches.unpack(name, specifier, into / "package"):
            return
        if not installer.is_granted:
            raise installer.refusal(wanted)
        tool = Tool([*toolchain_of("node"), *toolchain_of("npm")], _VARIABLES, ["~/.npmrc"])
        # The project's own settings say which registry serves which scope.
        checkout, folder = self._workspace.files.checkout, self._workspace.project.folder
        own = next(filter(Path.is_file, (checkout / at / ".npmrc" for at in (folder, "."))), None)
        shown = {into / ".npmrc": own} if own else {}
        command = f"{_PACK} {shlex.quote(wanted)} && {_UNPACK}"
        error = installer.run(tool, command, into, online=True, shown=shown)
        if error or package_json(into / "package").get("name") != name:
            raise NotInstalledError(f"{wanted} could not be installed ({error or 'no package'})")
