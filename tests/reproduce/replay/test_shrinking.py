from hypothesis import given
from hypothesis import strategies as st

from faultlens.execution.plans.models import Request
from faultlens.reproduce.replay.shrinking import ReplayInput, shrink


def test_headers_query_flags_and_every_level_of_the_body_are_cut_down():
    body = {"items": [{"sku": "a", "n": 1}, {"sku": "b", "n": 0}], "note": "x"}
    headers = {"content-type": "application/json", "accept": "*/*", "x-tenant": "7"}
    whole = ReplayInput(
        Request(request="POST /buy?page=2&fast=1", headers=headers, body=body), {"A": "1", "B": "1"}
    )

    def fails(trial):
        request = trial.request
        has_none = any(item.get("n") == 0 for item in request.body.get("items", ()))
        return has_none and "B" in trial.flags and "fast" in request.request

    least = shrink(whole, fails)
    assert least.request == Request(
        request="POST /buy?fast=1",
        headers={"content-type": "application/json"},
        body={"items": [{"n": 0}]},
    )
    assert least.flags == {"B": "1"}
    assert (whole.size, least.size) == (14, 5)


@given(st.dictionaries(st.text(), st.booleans(), max_size=12))
def test_exactly_the_needed_fields_stay(fields):
    needed = {name for name, is_needed in fields.items() if is_needed}
    whole = ReplayInput(Request(request="POST /", body=fields), {})
    assert shrink(whole, lambda t: needed <= t.request.body.keys()).request.body.keys() == needed
