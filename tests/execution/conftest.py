import re
import shutil
import subprocess
import tarfile
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from faultlens.core.git.repository import Repository
from faultlens.core.settings import Settings
from faultlens.execution.sandboxes import choose_sandbox
from faultlens.execution.sandboxes.job import Job
from faultlens.execution.workspace import Project, Workspace
from support.tools import need

PROGRAMS = ["sh", "bash", "cat", "env", "head", "id", "ln", "mkdir", "setsid", "sleep", "tail"]


@pytest.fixture(scope="session")
def image(request):
    """The id of an image made from this machine's own programs, in a Podman store of our own."""
    need("podman")
    need("runc")
    # Not under pytest's folder: with a long path there, each container takes 20 s to start.
    folder = Path(tempfile.mkdtemp(prefix="podman-"))
    request.addfinalizer(lambda: shutil.rmtree(folder, ignore_errors=True))
    programs = {f"bin/{name}": shutil.which(name) for name in PROGRAMS}
    needed = subprocess.run(["ldd", *programs.values()], capture_output=True, text=True).stdout
    libraries = {path[1:]: path for path in re.findall(r"(/\S+) \(0x", needed)}
    with tarfile.open(folder / "root.tar", "w", dereference=True) as archive:
        for name, path in {**programs, **libraries}.items():
            archive.add(path, name)
    (folder / "storage.conf").write_text(
        f'[storage]\ndriver = "vfs"\ngraphroot = "{folder}/graph"\nrunroot = "{folder}/run"\n'
    )
    # Podman would otherwise ask for higher limits than a machine may grant.
    (folder / "containers.conf").write_text(
        '[containers]\ndefault_ulimits = ["nofile=1024:1024", "nproc=8192:8192"]\n'
        '[engine]\nruntime = "runc"\n'
        f'cgroup_manager = "cgroupfs"\nevents_logger = "none"\ntmp_dir = "{folder}/tmp"\n'
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CONTAINERS_STORAGE_CONF", str(folder / "storage.conf"))
        patch.setenv("XDG_DATA_HOME", str(folder))
        patch.setenv("CONTAINERS_CONF", str(folder / "containers.conf"))
        done = subprocess.run(
            ["podman", "import", "--quiet", folder / "root.tar"], capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        yield done.stdout.strip()


@pytest.fixture
def user_home(tmp_path, monkeypatch):
    folder = tmp_path / "user"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    return folder


class Shell(Workspace):
    def sh(self, command, *, version=None, toolchain=(), give_up=lambda: False, **fields):
        job = Job(command, ".", {}, toolchain, **fields)
        return self.run(version or self.clone.version(self.project.commit), job, give_up)


@pytest.fixture
def workspace(request, home, user_home):
    """Opens a workspace on a repository's HEAD. Keywords are settings under [sandbox]."""

    def open_(root: Path, kind="bubblewrap", tests=None, **sandbox):
        if kind == "podman":
            sandbox = {"image": request.getfixturevalue("image"), **sandbox}
        settings = Settings.model_validate({"tests": tests or {}, "sandbox": sandbox})
        repository = Repository(root, "project")
        project = Project(repository, repository.resolve("HEAD"))
        opened = Shell(project, choose_sandbox(kind, unattended=False), settings, home)
        stack.callback(opened.close)
        return opened

    with ExitStack() as stack:
        yield open_


@pytest.fixture
def project(repo):
    repo.commit("Start", {"app.txt": "one\n", ".gitignore": ".env\n.venv\nnode_modules\n"})
    return repo


@pytest.fixture
def contents():
    """Every file under a folder, `.git` included."""
    return lambda folder: {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
