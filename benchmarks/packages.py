"""Released packages with their tests, each as a git repository with an environment of its own."""

import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

from generated import commit_all

_KEPT = Path(__file__).parent.parent / ".tools/bench"


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    # The folder of its code.
    source: str
    test_needs: tuple[str, ...] = ()

    def checkout(self, python: str, folder: Path, *peers: str) -> Path:
        """Into an empty folder. Returns the Python that runs its tests."""
        with tarfile.open(self._archive()) as archive, tempfile.TemporaryDirectory() as scratch:
            archive.extractall(scratch, filter="data")
            shutil.copytree(*Path(scratch).iterdir(), folder)
        (folder / ".gitignore").write_text(".venv\n__pycache__\n*.egg-info\n.coverage\n.*_cache\n")
        commit_all(folder)
        subprocess.run([python, "-m", "venv", folder / ".venv"], check=True)
        own = folder / ".venv/bin/python"
        _pip(own, "install", "--editable", folder, *self.test_needs, "pytest", *peers)
        return own

    def _archive(self) -> Path:
        folder = _KEPT / f"{self.name}-{self.version}"
        if not any(folder.glob("*.tar.gz")):
            wanted = ("--no-binary", self.name, f"{self.name}=={self.version}")
            _pip(Path(sys.executable), "download", "--no-deps", "--dest", folder, *wanted)
        return next(folder.glob("*.tar.gz"))


PACKAGES = (
    Package("cachetools", "8.0.5", "src/cachetools"),
    Package("jinja2", "3.1.6", "src/jinja2", ("trio", "markupsafe==3.0.2")),
    Package("more-itertools", "11.2.1", "more_itertools"),
    Package("packaging", "25.0", "src/packaging", ("pretend", "tomli_w")),
)


def chosen() -> list[Package]:
    """Those that `PACKAGES` in the environment names, or else all."""
    names = os.environ.get("PACKAGES", "").split()
    return [package for package in PACKAGES if not names or package.name in names]


def _pip(python: Path, *arguments: str | Path) -> None:
    subprocess.run([python, "-m", "pip", "--quiet", *arguments], check=True)
