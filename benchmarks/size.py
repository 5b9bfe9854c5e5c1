"""How does the time to the first suspects grow with a run's causes, and with a repository?

Run as `python benchmarks/size.py [causes|repository] [SCALE]`. Each run starts from an empty store.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from generated import commit_all
from timing import FAULTLENS, Cost, heading, medians, of_command, row

_TESTS_OF_A_CAUSE = 10
_SETTINGS = '[tool.pytest.ini_options]\npythonpath = ["."]\ntestpaths = ["tests"]\n'
_IGNORED = "__pycache__/\n.pytest_cache/\n"


def write_causes(folder: Path, causes: int) -> None:
    """Each cause is a module whose one function raises. The report is pytest's own."""
    (folder / "tests").mkdir(parents=True)
    (folder / "pyproject.toml").write_text(_SETTINGS)
    for n in range(causes):
        (folder / f"m{n}.py").write_text(f"def f{n}(x):\n    return {{}}['k{n}']\n")
        tests = (f"def test_{t}():\n    assert f{n}({t})\n" for t in range(_TESTS_OF_A_CAUSE))
        (folder / f"tests/test_m{n}.py").write_text(f"from m{n} import f{n}\n{''.join(tests)}")
    commit_all(folder)
    pytest = [
        sys.executable,
        "-B",
        "-m",
        "pytest",
        "-pno:cacheprovider",
        f"--junitxml={folder}.xml",
    ]
    subprocess.run(pytest, cwd=folder, capture_output=True)


def write_history(folder: Path, size: int) -> None:
    """So many files and commits, of which one breaks the one function that is tested."""

    def module(number: int, version: int) -> dict[str, str]:
        functions = (f"def fn_{number}_{k}(x):\n    return x * {k} + {version}\n" for k in range(5))
        return {f"pkg/d{number % 200}/m{number}.py": "".join(functions)}

    first = {path: text for number in range(size) for path, text in module(number, 0).items()}
    first |= {"pyproject.toml": _SETTINGS, ".gitignore": _IGNORED}
    first["shop.py"] = "def fee(days):\n    return days * 2\n"
    first["tests/test_shop.py"] = "from shop import fee\ndef test_1(): assert fee(1) == 2\n"
    commits = [first, *(module(number, number) for number in range(1, size))]
    commits[-min(300, size // 2)] = {"shop.py": "def fee(days):\n    return days * 3\n"}
    stream = []
    for number, files in enumerate(commits):
        who = f"Benchmark <benchmark@example.org> {1_700_000_000 + 3600 * number} +0000"
        stream.append(f"commit refs/heads/main\ncommitter {who}\ndata 4\nWork\n")
        stream += (f"M 644 inline {path}\ndata {len(it)}\n{it}\n" for path, it in files.items())
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main", folder], check=True)
    git = partial(subprocess.run, cwd=folder, check=True, text=True)
    git(["git", "fast-import", "--quiet"], input="".join(stream))
    git(["git", "reset", "--quiet", "--hard"])


def investigate(folder: Path, *options: str) -> Cost:
    home = {"FAULTLENS_HOME": tempfile.mkdtemp(dir=folder.parent)}
    command = (FAULTLENS, "investigate", "--until=localize", *options)
    return of_command(*command, folder=folder, variables=home)


def compare(what: str, sizes: list[int]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        runs = []
        for size in sizes:
            folder = Path(scratch, str(size))
            (write_causes if what == "causes" else write_history)(folder, size)
            options = [f"--evidence={folder}.xml"] if what == "causes" else []
            runs.append(partial(investigate, folder, *options))
        heading("Causes" if what == "causes" else "Files and commits", "To suspects", "Memory")
        costs = medians(*runs)
        for size, cost in zip(sizes, costs, strict=True):
            row(f"{size:,}", cost.beside(costs[0]), f"{cost.megabytes:.0f} MB")


if __name__ == "__main__":
    scale = int(sys.argv[2]) if sys.argv[2:] else 1
    for what, sizes in (("causes", [50, 200]), ("repository", [20_000])):
        if what in (sys.argv[1:2] or [what]):
            compare(what, [1 if what == "causes" else 20, *(size * scale for size in sizes)])
