import json
import shutil
import subprocess
import sys

import pytest

from faultlens.core.home import Home
from faultlens.core.settings import Redaction
from faultlens.ingest import intake
from faultlens.store.scrub import scrub
from faultlens.store.store import Store
from support.secrets import stored_text

CUSTOMER = "CUST-Lovelace"
RULES = Redaction(patterns=[r"CUST-\w+"])
ERRORS = "SELECT test_name, message, signature FROM errors ORDER BY ALL"


@pytest.fixture
def reports(tmp_path):
    """Two reports that name the customer, one in its file name too, and one that does not."""
    files = []
    for name, who in ((CUSTOMER, CUSTOMER), ("b", CUSTOMER), ("c", "nobody")):
        files.append(tmp_path / f"{name}.xml")
        files[-1].write_text(
            f"""<testsuite><testcase classname="t" name="test_{len(files)}[{who}]"><failure>
Traceback (most recent call last):
  File "cart.py", line 2, in total
    find("{who}")
KeyError: '{who} ada@example.com'</failure></testcase></testsuite>"""
        )
    return files


def test_scrubbing_gives_what_ingesting_under_the_new_rule_gives(
    home, ingest, reports, sql, tmp_path
):
    ingest(*reports)
    before = sql(ERRORS)
    assert CUSTOMER in stored_text(home)

    result = scrub(Store(home, RULES))

    assert (result.examined, len(result.rewritten)) == (3, 2)
    assert list(result.removed) == ["pattern"]
    assert CUSTOMER not in stored_text(home)
    fresh = Store(Home(tmp_path / "fresh"), RULES)
    shutil.copy(home.redaction_key, fresh.home.redaction_key)
    intake.ingest(fresh, intake.Delivery(reports))
    assert sql(ERRORS) == fresh.warehouse.ask(ERRORS)[1]
    assert sql(ERRORS)[0][2] != before[0][2]
    totals = "SELECT rule, sum(count) FROM redactions GROUP BY ALL ORDER BY ALL"
    assert sql(totals) == fresh.warehouse.ask(totals)[1]


def test_neither_a_second_scrub_nor_the_same_files_change_anything(home, ingest, reports):
    ingest(*reports)
    scrub(Store(home, RULES))
    assert scrub(Store(home, RULES)).rewritten == []
    assert [file.rows for file in ingest(*reports).files] == [None] * 3
    assert CUSTOMER not in stored_text(home)


KILLED_AT_A_RENAME = """
import itertools, os, sys
from faultlens.core.home import Home
from faultlens.core.settings import Redaction
from faultlens.store.scrub import scrub
from faultlens.store.store import Store

steps = itertools.count()

def die(event, arguments):
    if event in ("os.rename", "shutil.rmtree") and next(steps) == int(sys.argv[1]):
        os._exit(9)

store = Store(Home.locate(), Redaction(patterns=[r"CUST-\\w+"]))
sys.addaudithook(die)
scrub(store)
"""


@pytest.mark.slow
@pytest.mark.parametrize("step", [0, 2, 3, 4, 9])
def test_a_kill_loses_nothing_and_the_next_scrub_finishes(home, ingest, reports, sql, step):
    ingest(*reports)
    sql(ERRORS)
    assert subprocess.run([sys.executable, "-c", KILLED_AT_A_RENAME, str(step)]).returncode == 9
    assert len(sql(ERRORS)) == 3
    scrub(Store(home, RULES))
    assert len(sql(ERRORS)) == 3
    assert CUSTOMER not in stored_text(home)


@pytest.mark.slow
def test_the_command_reads_the_rules_from_the_settings(home, ingest, reports):
    ingest(*reports)
    home.settings.write_text("[redaction]\npatterns = ['CUST-\\w+']\n")
    command = "from faultlens_pipelines.cli.scrub import app; app()"
    printed = subprocess.check_output([sys.executable, "-c", command, "--json"])
    assert json.loads(printed)["rewritten"] == 2
    assert CUSTOMER not in stored_text(home)
