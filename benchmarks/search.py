"""How long do a query and a refresh take on an index of 100,000 symbols and hunks?

Run as `python benchmarks/search.py [ENTRIES]`. The repository is made up, with words that are as
unevenly common as those of real code. Embeddings are off.
"""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate, product
from pathlib import Path

from faultlens.core.git.repository import Repository
from faultlens.core.home import Home
from faultlens.core.settings import Retrieval, Settings
from faultlens.localize.index.building import Index, open_index
from faultlens.localize.search.hybrid import HybridSearch
from faultlens.store.store import Store

FUNCTIONS_PER_FILE = 40
FILES_PER_COMMIT = 4
HUNKS_PER_FILE = 5
SYLLABLES = ["".join(pair) for pair in product("bdfgklmprtvz", "aiou")]
WORDS = ["".join(three) for three in product(SYLLABLES, repeat=3)][::5]
ZIPF = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


class Project:
    def __init__(self, folder: Path, files: int) -> None:
        self.folder = folder
        self._random = random.Random(0)
        self._clock = 1_750_000_000
        self._names = [self.words(3, "_") for _ in range(files * FUNCTIONS_PER_FILE)]
        names = iter(self._names)
        self._files = {
            f"package{number % 50}/{self.words(2, '_')}{number}.py": [
                self._function(next(names)) for _ in range(FUNCTIONS_PER_FILE)
            ]
            for number in range(files)
        }
        subprocess.run(["git", "init", "--quiet", "--bare", "-b", "main", folder], check=True)
        self._import([self._commit(list(self._files))])

    def words(self, number: int, between: str = " ") -> str:
        return between.join(self._random.choices(WORDS, cum_weights=ZIPF, k=number))

    def name(self) -> str:
        return self._random.choice(self._names)

    def change(self, commits: int) -> None:
        self._import(list(self._changes(commits)))

    def _changes(self, commits: int) -> Iterator[str]:
        for number in range(commits):
            paths = self._random.sample(list(self._files), FILES_PER_COMMIT)
            for functions in map(self._files.__getitem__, paths):
                for at in self._random.sample(range(FUNCTIONS_PER_FILE), HUNKS_PER_FILE):
                    functions[at] += f"    {self.words(2, '_')} = {self.name()}()\n"
            yield self._commit(paths, "" if number else "from refs/heads/main^0\n")

    def _function(self, name: str) -> str:
        body = (f"    {self.words(2, '_')} = {self.name()}({self.words(2, ', ')})\n" for _ in "abc")
        return f'def {name}({self.words(1)}):\n    """{self.words(8)}."""\n{"".join(body)}'

    def _commit(self, paths: list[str], parent: str = "") -> str:
        def data(text: str) -> str:
            return f"data {len(text)}\n{text}\n"

        self._clock += 3600
        head = f"commit refs/heads/main\ncommitter Benchmark <> {self._clock} +0000\n"
        files = (f"M 644 inline {path}\n" + data("\n".join(self._files[path])) for path in paths)
        return head + data(self.words(7)) + parent + "".join(files)

    def _import(self, commits: list[str]) -> None:
        command = ["git", "-C", str(self.folder), "fast-import", "--quiet"]
        subprocess.run(command, input="".join(commits).encode(), check=True)


def measure(label: str, runs: Iterator[Callable[[], object]]) -> None:
    """Processor time includes that of git."""
    walls, cpus = [], []
    for run in runs:
        wall, cpu = time.perf_counter(), time.process_time() + sum(os.times()[2:4])
        run()
        walls.append(1000 * (time.perf_counter() - wall))
        cpus.append(1000 * (time.process_time() + sum(os.times()[2:4]) - cpu))
    wall_ms, cpu_ms = (
        f"{statistics.median(ms):,.0f} (most {max(ms):,.0f})" for ms in (walls, cpus)
    )
    print(f"{label}: median of {len(walls)}, wall {wall_ms} ms, processor {cpu_ms} ms", flush=True)


def main(entries: int) -> None:
    settings = Settings(retrieval=Retrieval(embedding_model=""))
    with tempfile.TemporaryDirectory() as scratch:
        project = Project(Path(scratch, "project"), entries * 4 // 5 // FUNCTIONS_PER_FILE)
        project.change(entries // 5 // (FILES_PER_COMMIT * HUNKS_PER_FILE))
        store = Store(Home(Path(scratch, "home")), settings.redaction)

        def refresh() -> Index:
            repository = Repository(project.folder, "project")
            return open_index(store, settings, repository, repository.resolve("HEAD"))

        def after_a_commit() -> Iterator[Callable[[], object]]:
            for _ in range(10):
                project.change(1)
                yield refresh

        measure("First index", iter([refresh]))
        measure("Refresh after one commit", after_a_commit())
        index = refresh()
        print(f"{len(index.symbols):,} symbols; {len(index.history):,} commits and hunks")
        search = HybridSearch(store, settings, index)
        search.find(project.words(5), 20)
        for label, query in {
            "Query of a name": project.name,
            "Query of 6 words": lambda: project.words(6),
            "Query of 100 words": lambda: f"{project.words(8)}\n{project.words(92)}",
        }.items():
            measure(label, (partial(search.find, query(), 20) for _ in range(30)))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
