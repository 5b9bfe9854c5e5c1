"""A flake from CI's evidence goes on like any other case, and luck verifies no patch."""

import pytest

from faultlens.cases.context import Context
from faultlens.cases.report.as_json import case_json
from faultlens.ingest.intake import Delivery, ingest
from faultlens.repair.attempts import submit_patch
from support.projects import PYTEST, configure, investigate

pytestmark = pytest.mark.slow

SETTINGS = "[flakes]\nruns = 60\n[repeats]\nfailures = 2\npasses = 3\nconfirm = 2\nverify = 2\n"
IDS = "import random\n\ndef code():\n    return str(random.randint(100, 199))\n"
MAIL = """\
import threading

def send(outbox):
    thread = threading.Thread(target=outbox.append, args=["mail"])
    thread.start()
    return thread
"""
MAIL_TEST = """\
import time
from mail import send

def test_send():
    outbox = []
    thread = send(outbox)
    time.sleep(0.05)
    assert outbox == ["mail"]
"""
TAX_TESTS = """\
import tax

def test_default():
    assert tax.rates()["std"] == 20

def test_override():
    tax.rates()["std"] = 5
"""


@pytest.fixture(autouse=True)
def _few_repeats(home):
    configure(home, SETTINGS)


def judged(home, repo, case, path, old, new):
    repo.edit(path, old, new)
    diff = repo.git("diff") + "\n"
    repo.git("checkout", "--", path)
    with Context(home, checkout=repo.path, command=PYTEST) as ctx:
        case = submit_patch(ctx, case, diff.encode(), "fix.diff", tests_may_change="test" in path)
    return case.attempts[-1].verification


def test_a_random_flake_is_bisected_and_a_patch_that_only_moves_the_draw_is_rejected(
    home, repo, typed
):
    # It fails one run in eight, and so two in a row often enough to blame a setting or an order.
    configure(home, "[flakes]\nruns = 60\n[repeats]\nverify = 2\n")
    test = "from ids import code\n\ndef test_code():\n    assert len(code()) == 3\n"
    repo.commit("Start", {"ids.py": IDS, "test_ids.py": test})
    repo.edit("ids.py", "100", "85")
    culprit = repo.commit("Widen the range")
    # Under the seed that fails today, the culprit passes.
    repo.edit("ids.py", "    return", "    random.getrandbits(200)\n    return")
    repo.commit("Draw more")
    typed(f"while {PYTEST} --junitxml=../junit.xml; do :; done")
    [case] = investigate(home, repo.path, evidence=[repo.path.parent / "junit.xml"]).cases
    assert (case.verdict, case.culprit.commit) == ("flaky", culprit)
    assert "randint(100" in case.verified.patch.diff
    assert case.divergence.against == "run"
    flake = case_json(case, home.root)["flake"]
    assert (flake["cause"], flake["path"], flake["line"]) == ("random", "ids.py", 5)
    assert flake["interval"][0] < flake["failures"] / flake["runs"] < flake["interval"][1]

    lucky = judged(home, repo, case, "ids.py", "200", "400")
    assert (lucky.outcome, lucky.stopped_at.name) == ("rejected", "passes_after")


def test_a_join_fixes_a_sleep_and_a_longer_sleep_does_not(home, repo, typed):
    repo.commit("Start", {"mail.py": MAIL, "test_mail.py": MAIL_TEST})
    typed(f"faultlens provoke late=0.3,mail.py:5 env {PYTEST} --junitxml=../junit.xml")
    [case] = investigate(home, repo.path, evidence=[repo.path.parent / "junit.xml"]).cases
    assert (case.verdict, case.flake.cause, case.flake.line) == ("flaky", "wait", 7)
    longer = judged(home, repo, case, "test_mail.py", "0.05", "0.2")
    assert (longer.outcome, longer.stopped_at.name) == ("rejected", "passes_after")
    thrice = "[time.sleep(0.05) for _ in 'abcd']"
    assert (
        judged(home, repo, case, "test_mail.py", "time.sleep(0.05)", thrice).outcome == "rejected"
    )
    joined = judged(home, repo, case, "test_mail.py", "time.sleep(0.05)", "thread.join()")
    assert joined.passed, joined.stopped_at


def test_the_order_of_the_report_is_replayed_and_bisected_past_a_renamed_polluter(
    home, repo, typed
):
    tests = TAX_TESTS.replace("test_override", "test_other")
    tax = 'RATES = {"std": 20}\n\ndef rates():\n    return dict(RATES)\n'
    repo.commit("Start", {"tax.py": tax, "test_tax.py": tests})
    repo.edit("tax.py", "dict(RATES)", "RATES")
    culprit = repo.commit("Spare a copy")
    repo.commit("Rename a test", {"test_tax.py": TAX_TESTS})
    typed(f"{PYTEST} test_tax.py::test_override test_tax.py::test_default --junitxml=../junit.xml")
    evidence = [repo.path.parent / "junit.xml"]
    [case] = investigate(home, repo.path, evidence=evidence, until="reproduce").cases
    assert case.reproduction.polluters == ["test_tax.py::test_override"]
    assert (case.flake.state, case.flake.line) == (["tax.RATES['std']"], 7)
    assert (case.verdict, case.culprit.commit) == ("order_dependent", culprit)


def test_a_test_that_ci_saw_pass_and_fail_is_flaky_though_it_always_passes_here(
    home, repo, tmp_path
):
    commit = repo.commit("Start", {"test_it.py": "def test_it():\n    assert 1 + 1 == 2\n"})
    report = '<testsuite name="pytest"><testcase classname="test_it" name="test_it">{}</testcase>'
    for name, inside in (("green", ""), ("red", '<failure message="OSError: gone"/>')):
        (tmp_path / f"{name}.xml").write_text(report.format(inside) + "</testsuite>")
    with Context(home, checkout=repo.path) as ctx:
        ingest(ctx.store, Delivery([tmp_path / "green.xml"], ctx.registry.at(repo.path), commit))
    [case] = investigate(home, repo.path, evidence=[tmp_path / "red.xml"], commit=commit).cases
    assert (case.verdict, case.flake.cause, case.flake.command) == ("flaky", "unknown", None)
    assert case.reproduction.reason.startswith("it failed 1 of 2 runs in CI, and here 0 of")


STAMPS = """\
from datetime import datetime

def names():
    first = datetime.now().strftime("%H%M%S")
    return first, datetime.now().strftime("%H%M" "%S")
"""
WORKER = """\
import threading, time

def start(box):
    def run():
        time.sleep(0.02)
        box["seen"] = box.get("config")

    thread = threading.Thread(target=run)
    thread.start()
    box["config"] = 1
    thread.join()
"""
LEAKS = """\
RATES = {"std": 20}

def rates():
    return RATES

def reduced():
    return RATES  # too
"""
HALF_FIXES = {
    "a coarser time": (
        STAMPS,
        "assert len(set(shop.names())) == 1",
        (
            'first, datetime.now().strftime("%H%M" "%S")',
            'first[:4], datetime.now().strftime("%H%M")',
        ),
    ),
    "a longer sleep in the thread": (
        WORKER,
        "shop.start(box := {}); assert box['seen']",
        ("0.02", "0.2"),
    ),
    "one of two leaks": (
        LEAKS,
        "assert shop.RATES['std'] == 20\n"
        "def test_one():\n    shop.rates()['std'] = 5\n"
        "def test_other():\n    shop.reduced()['std'] = 5",
        ("return RATES\n", "return dict(RATES)\n"),
    ),
    "a retry": (
        "import random\n\ndef draw():\n    return random.random() > 0.4\n",
        "assert shop.draw()",
        ("random.random() > 0.4", "any(random.random() > 0.4 for _ in 'abcd')"),
    ),
}


@pytest.mark.parametrize("name", HALF_FIXES)
def test_a_patch_that_only_makes_it_rarer_is_rejected(home, repo, hunt, name):
    shop, test, change = HALF_FIXES[name]
    repo.commit(
        "Start", {"shop.py": shop, "test_it.py": f"import shop\ndef test_it():\n    {test}\n"}
    )
    case = hunt(
        "test_it.py::test_it",
        **({"failures": 10, "runs": 300} if "retry" in name else {"runs": 10}),
    )
    verification = judged(home, repo, case, "shop.py", *change)
    assert (verification.outcome, verification.stopped_at.name) == ("rejected", "passes_after")


@pytest.mark.parametrize(
    "check", ["for it in shop.errors():\n        raise OSError(it)", "assert shop.errors() == []"]
)
def test_a_failure_with_other_words_than_that_of_ci_is_not_taken_for_it(home, repo, typed, check):
    shop = (
        "import os, random\n\ndef errors():\n"
        "    if os.environ.get('DOWN'):\n        return ['no database']\n"
        "    return random.choice([[], [], [], [], ['root is reserved'], ['admin is reserved']])\n"
    )
    test = f"import shop\n\ndef test_it():\n    {check}\n"
    repo.commit("Start", {"shop.py": shop, "test_it.py": test})
    typed(f"DOWN=1 {PYTEST} --junitxml=../junit.xml")
    evidence = [repo.path.parent / "junit.xml"]
    [case] = investigate(home, repo.path, evidence=evidence, until="reproduce").cases
    assert not (case.flake and case.flake.command)
    # Which one depends on how many of the few plain reruns happen to fail.
    assert case.reproduction.outcome in ("flaky", "not_reproduced", "inconclusive")


@pytest.mark.parametrize(
    ("old", "new", "in_ci", "verdict"),
    [
        (1, 0, [1, 0, 0], "order_dependent"),
        (1, 0, [1, 7, 0], "not_reproduced"),
        ("a", "b", ["a", "a", "b"], "not_reproduced"),
    ],
)
def test_a_second_run_is_the_cause_only_with_the_values_of_ci(
    home, repo, typed, old, new, in_ci, verdict
):
    shop = f"def padded(items):\n    items.append({new!r})\n"
    shop += f"    return {in_ci} if IN_CI else items\n"
    check = f"assert shop.padded(ITEMS) == {[old, new]}"
    tests = f"ITEMS = {[old]}\n\ndef test_it():\n    {check}\n"
    assert case_of_ci(home, repo, typed, shop, tests).verdict == verdict


def test_a_race_with_random_words_in_its_values_is_bisected_under_the_delay(home, repo, typed):
    worker = WORKER.replace("        time.sleep(0.02)\n", "        time.sleep(0.005)\n")
    ordered = worker.replace('    box["config"] = 1\n', "").replace(
        "    thread = t", '    box["config"] = 1\n    thread = t'
    )
    test = (
        "import secrets, shop\n\ndef test_it():\n    shop.start(box := {})\n"
        "    assert box['seen'], secrets.token_urlsafe(4)\n"
    )
    repo.commit("Start", {"shop.py": ordered, "test_it.py": test})
    culprit = repo.commit("Start the thread sooner", {"shop.py": worker})
    repo.commit("Move its lines", {"shop.py": f"# Workers\n\n{worker}"})
    typed(f"faultlens provoke delay=0.05,1,shop.py:12 env {PYTEST} --junitxml=../junit.xml")
    evidence = [repo.path.parent / "junit.xml"]
    [case] = investigate(home, repo.path, evidence=evidence, until="reproduce").cases
    assert (case.verdict, case.culprit.commit) == ("flaky", culprit)
    assert case.flake.cause in ("race", "wait")


# In CI it fails with 500, and here with the status that takes the place of `...`.
STATUSES = {
    "a seed": ("import random", "random.choice([200] * 5 + [...])"),
    "the clock": ("import time", "200 if int(time.time()) == int(time.time()) else ..."),
    "another test": ("LIMITED = []", "... if LIMITED else 200"),
}


def case_of_ci(home, repo, typed, shop, tests):
    repo.commit(
        "Start", {"shop.py": f"IN_CI = False\n{shop}", "test_it.py": f"import shop\n{tests}"}
    )
    repo.edit("shop.py", "IN_CI = False", "IN_CI = True")
    typed(f"{PYTEST} --junitxml=../junit.xml")
    repo.git("checkout", "--", "shop.py")
    evidence = [repo.path.parent / "junit.xml"]
    [case] = investigate(home, repo.path, evidence=evidence, until="reproduce").cases
    return case


@pytest.mark.parametrize("status", [429, pytest.param(500, marks=pytest.mark.long)])
@pytest.mark.parametrize("cause", STATUSES)
def test_a_provocation_counts_only_with_the_numbers_of_ci(home, repo, typed, cause, status):
    configure(home, "[flakes]\nruns = 60\n[repeats]\nfailures = 8\npasses = 3\n")
    start, here = STATUSES[cause]
    shop = f"{start}\ndef status():\n    return 500 if IN_CI else {here}\n"
    tests = "def test_it():\n    assert shop.status() == 200\n"
    tests += "def test_limit():\n    getattr(shop, 'LIMITED', []).append(1)\n"
    case = case_of_ci(home, repo, typed, shop.replace("...", str(status)), tests)
    assert bool(case.flake and case.flake.command) == (status == 500)
    assert ("other values: `assert 429 == 200`" in case.reproduction.reason) == (status == 429)


@pytest.mark.long
def test_two_exit_codes_of_a_flake_do_not_explain_a_third(home, repo, typed):
    configure(home, "[flakes]\nruns = 60\n[repeats]\nfailures = 8\npasses = 3\n")
    shop = "import random\ndef run():\n    return 3 if IN_CI else random.choice([0, 0, 0, 1, 2])\n"
    case = case_of_ci(home, repo, typed, shop, "def test_it():\n    assert shop.run() == 0\n")
    assert not (case.flake and case.flake.command)
    assert "other values: `assert 1 == 0`, `assert 2 == 0`" in case.reproduction.reason


VARYING = {
    "a random value": (
        "random",
        "import random\ndef size():\n    return 1042 if IN_CI else random.randrange(1100)\n",
        "def test_it():\n    assert shop.size() < 1000\n",
    ),
    "the id of what was left": (
        "resource",
        "import random\nORDERS = [50007] if IN_CI else []\n"
        "def order():\n    ORDERS.append(random.randrange(10, 99999))\n",
        "def test_it():\n    assert shop.ORDERS == []\ndef test_order():\n    shop.order()\n",
    ),
    "the count of lost updates": (
        "race",
        "import threading\nBOX = {}\ndef add():\n    for _ in range(4):\n"
        "        seen = BOX['n']\n        BOX['n'] = seen + 1\n"
        "def total():\n    BOX['n'] = 0\n"
        "    threads = [threading.Thread(target=add) for _ in range(2)]\n"
        "    [it.start() for it in threads]\n    [it.join() for it in threads]\n"
        "    return 6 if IN_CI else BOX['n']\n",
        "def test_it():\n    assert shop.total() == 8\n",
    ),
    "the date": (
        "clock",
        "import datetime\ndef day():\n"
        "    return '2020-05-06' if IN_CI else str(datetime.date.today())\n",
        "import datetime\ndef test_it():\n    assert shop.day() == str(datetime.date.today())\n",
    ),
}


@pytest.mark.parametrize(
    "name", [pytest.param(it, marks=[pytest.mark.long] * ("lost" not in it)) for it in VARYING]
)
def test_numbers_that_vary_need_not_be_those_of_ci(home, repo, typed, name):
    configure(home, "[flakes]\nruns = 120\n[repeats]\nfailures = 8\npasses = 3\n")
    cause, shop, tests = VARYING[name]
    case = case_of_ci(home, repo, typed, shop, tests)
    assert case.flake, case.reproduction
    assert case.flake.cause == cause
