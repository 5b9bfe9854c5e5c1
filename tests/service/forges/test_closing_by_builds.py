import pytest

from faultlens.cases.context import Context
from faultlens.localize.triage.service_triage import triage_unattended
from faultlens.service.forges.fetching import fetch
from faultlens.service.forges.queue import Task
from faultlens.service.outcomes.closing import close_by_news
from faultlens.service.threads import standing_of
from support.serving import junit
from support.shop import idle


@pytest.mark.slow
def test_a_green_build_closes_the_cases_whose_tests_it_reports(home, forge, repo, sql):
    home.settings.write_text("[service]\nsettle_s = 0\n")

    def build(failing=(), passing=(), **how):
        head, files = idle(repo), {"junit.xml": junit(failing, passing)}
        forge.push(repo, "main")
        cases = [
            {"status": status, "classname": "test_prices", "name": name}
            for status, names in (("failed", failing), ("success", passing))
            for name in names
        ]
        number = forge.finish_build(head, files=files, cases=cases, **how)["number"]
        fetch(ctx, Task("shop", "build", str(number)))
        close_by_news(ctx, 0)

    with Context(home) as ctx:
        build(["test_discount"], passed=False)
        [case] = triage_unattended(ctx, *sql("SELECT run_id FROM runs")[0])
        build([], ["test_discount"], passed=True, event="schedule")
        build(["test_allowed_to_fail"], passed=True)
        assert len(sql("FROM runs")) == 1
        build([], ["test_other"], passed=True)
        assert standing_of(ctx.store.warehouse, case.id).state == "open"
        build([], ["test_discount"], passed=True)
        standing = standing_of(ctx.store.warehouse, case.id)
        assert (standing.state, standing.branch) == ("green", "main")
