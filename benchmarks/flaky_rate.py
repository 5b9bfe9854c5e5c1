"""How often, and how soon, is a test that fails one time in 100 called flaky?

Run as `python benchmarks/flaky_rate.py [INVESTIGATIONS]`. Each starts from a failed run's report,
with the default settings, in a project and a store of its own, two at a time. The test takes 10 ms.
In every second project its chance comes from a file that no provocation controls.
"""

import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

_DRAWS = (
    "random.randrange(100)",
    "int.from_bytes(open('/dev/urandom', 'rb').read(4), 'big') % 100",
)
_SHOP = "import random\n\ndef ticket():\n    return {draw}\n"
_TEST = """\
import os, time
from shop import ticket

def test_ticket():
    time.sleep(0.01)
    number = int(os.environ.get("TICKET") or ticket())
    assert number != {unlucky}
"""


def investigate(folder: Path, number: int) -> tuple[str, str | None, float]:
    """The verdict, the cause and the seconds."""
    (project := folder / "shop").mkdir(parents=True)
    (project / "shop.py").write_text(_SHOP.format(draw=_DRAWS[number % 2]))
    (project / "test_shop.py").write_text(_TEST.format(unlucky=number % 100))
    pytest = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {shlex.quote(sys.executable)} -B -m pytest"
    script = (
        "git init -q && git add . && git -c user.name=a -c user.email=a@example.invalid commit -m a"
        f" && ! TICKET={number % 100} {pytest} -p no:cacheprovider --junitxml=../junit.xml"
    )
    subprocess.run(script, shell=True, cwd=project, check=True, stdout=subprocess.DEVNULL)
    options = ["--evidence", "../junit.xml", "--test-command", pytest, "--json"]
    began = time.monotonic()
    printed = subprocess.check_output(
        [Path(sys.executable).with_name("faultlens"), "investigate", *options],
        cwd=project,
        env=os.environ | {"FAULTLENS_HOME": str(folder / "home")},
        stderr=subprocess.DEVNULL,
    )
    [case] = json.loads(printed)["cases"]
    return case["verdict"], case["flake"] and case["flake"]["cause"], time.monotonic() - began


def main(investigations: int) -> None:
    times, caught = [], 0
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(2) as pool:
        folders = [Path(scratch, str(number)) for number in range(investigations)]
        for verdict, cause, seconds in pool.map(investigate, folders, range(investigations)):
            print(f"{verdict}, {cause}, {seconds:.0f} s", flush=True)
            times.append(seconds)
            caught += verdict == "flaky"
    median = statistics.median(times)
    print(
        f"{caught} of {investigations} are flaky; median {median:.0f} s, at most {max(times):.0f} s"
    )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 20)
