"""`faultlens provoke` takes only what it can heed, and works on a plain unittest run too."""

import sys

import pytest

from faultlens.core.errors import FaultlensError
from faultlens.execution.flakes.shell import WORDS, run_provoked
from support.tools import need

TEST = """\
import random, unittest

class Dice(unittest.TestCase):
    def test_roll(self):
        self.assertEqual(random.random(), random.Random(17).random())
"""
EVERYTHING = """\
import datetime, pathlib, threading

class Counter:
    count = 0

    def add(self):
        self.count = self.count + abs(1)

def test_all_at_once(tmp_path):
    counter = Counter()
    threads = [threading.Thread(target=counter.add) for _ in range(2)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert counter.count == 1
    assert datetime.datetime.now().year + 1 == datetime.date.today().year
    [(tmp_path / name).touch() for name in "abcde"]
    for listed in (tmp_path.iterdir(), tmp_path.glob("*")):
        assert [path.name for path in listed] == list("edcba")
"""


@pytest.mark.parametrize(
    "words", ["", "random", "random=x", "seed=1", "undo=[]", "port=65536", "delay=1,a.py:2", "'"]
)
def test_a_word_that_would_do_nothing_is_refused(words, tmp_path):
    with pytest.raises(FaultlensError):
        run_provoked(words, tmp_path, ["true"])


def test_every_example_is_taken_and_the_commands_status_returned(tmp_path):
    examples = (f"{word}={example}" for word, (_, example) in WORDS.items() if word != "load")
    assert run_provoked(" ".join(examples), tmp_path, ["sh", "-c", "exit 7"]) == 7


@pytest.mark.parametrize(("seed", "status"), [(17, 0), (18, 1)])
def test_a_seed_is_that_of_random_seed(tmp_path, monkeypatch, seed, status):
    (tmp_path / "test_dice.py").write_text(TEST)
    monkeypatch.chdir(tmp_path)
    assert run_provoked(f"random={seed}", tmp_path, [sys.executable, "-m", "unittest"]) == status


@pytest.mark.slow
@pytest.mark.parametrize("version", ["3.7", "3.14"])
def test_the_oldest_and_the_newest_python_are_provoked(tmp_path, monkeypatch, version):
    (tmp_path / "test_all.py").write_text(EVERYTHING)
    monkeypatch.chdir(tmp_path)
    words = "delay=0.3,1w,test_all.py:7 listing=reversed cross=year,2,0 random=1"
    assert run_provoked(words, tmp_path, [need(f"python{version}/bin/python"), "-m", "pytest"]) == 0
