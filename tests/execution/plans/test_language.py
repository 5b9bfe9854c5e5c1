import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from faultlens.core.errors import InputError
from faultlens.core.git.repository import Repository
from faultlens.execution.plans.files import as_yaml, load_plan
from faultlens.execution.plans.models import Expect, Plan, Request, Start
from faultlens.execution.plans.tools import django_settings
from faultlens.execution.plans.wire import on_the_wire

SERVICE = "faultlens_plan: 1\nsteps:\n- start: node server.js\n"
EXPECT = "expect: {status: 500}\n"
DIGEST = "sha256:" + "5b" * 32


def load(tmp_path, text):
    (tmp_path / "plan.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_plan(tmp_path / "plan.yaml")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SERVICE + "- deploy: now\n", "step 2: unknown step 'deploy'"),
        (SERVICE + "- restart\n", "step 2: unknown step 'restart'"),
        (SERVICE + "  prot: 80\n", "step 1 (start): prot: unknown key"),
        (SERVICE + "  start: other\n", "line 4: not valid YAML: the key start is given twice"),
        (
            SERVICE + "- request: GET https://shop.example/x\n" + EXPECT,
            "step 2 (request): https://shop.example/x is an outside address",
        ),
        (SERVICE + "- run: curl http://localhost@shop.example\n", "shop.example is an outside"),
        (SERVICE + "- run: nc 192.0.2.7 80\n", "step 2 (run): 192.0.2.7 is an outside"),
        (SERVICE + "  variables: {PGHOST: db.example}\n", "step 1 (start): db.example is an"),
        (SERVICE + "variables: {DB: 'pg://[2001:db8::1]/x'}\n", "variables: [2001:db8::1] is an"),
        (SERVICE + "- wait: http://shop.example/\n", "step 2 (wait): cannot wait for"),
        (SERVICE + "image: node:20\n", "image: node:20 is not pinned"),
        (SERVICE + "folder: ../other\n", "folder: must be a folder inside"),
        (SERVICE + "- request: GET /\n", "expect: state the error"),
        (SERVICE + EXPECT, "expect: the last step must"),
        (SERVICE + "- check: 'false'\n" + EXPECT, "only a request has a status"),
        (SERVICE + "- tests: []\n- run: ls\n", "step 2 (tests): it must be the last"),
        ("faultlens_plan: 1\nsteps: [{request: GET /}]\n" + EXPECT, "no service has been started"),
        ("faultlens_plan: 2\n", "plan format 2 is unknown"),
        ("", "not a plan"),
        ("- a\n", "not a plan"),
        ("a: !!python/name:os.getcwd\n", "line 1: not valid YAML"),
        (b"\xff\x00\x01", "not valid YAML"),
    ],
)
def test_a_refusal_names_the_file_and_the_place(tmp_path, text, cause):
    with pytest.raises(InputError, match=re.escape(cause)) as refusal:
        load(tmp_path, text)
    assert refusal.value.source == str(tmp_path / "plan.yaml")


def test_local_addresses_pinned_images_and_addresses_in_data_are_allowed(tmp_path):
    plan = load(
        tmp_path,
        SERVICE
        + "- run: curl http://127.0.0.1:$PORT/ http://localhost/; serve --host 0.0.0.0 x==1.2.3.4\n"
        + "- request: POST /hooks\n  body: {url: 'https://shop.example', on_day: 2025-06-01}\n"
        + f"image: node@{DIGEST}\nvariables: {{WORKERS: 2, DEBUG: true}}\n{EXPECT}",
    )
    assert plan.action.body["on_day"] == "2025-06-01"
    assert plan.variables == {"WORKERS": "2", "DEBUG": "true"}


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


@given(VALUES)
def test_any_body_survives_being_shown_and_read_back(tmp_path_factory, body):
    steps = [Start(start="serve"), Request(request="POST /", body=body)]
    plan = Plan(faultlens_plan=1, steps=steps, expect=Expect(status=500))
    assert load(tmp_path_factory.getbasetemp(), as_yaml(plan)) == plan


def test_the_plans_in_the_manual_are_sound(tmp_path):
    page = (Path(__file__).parents[3] / "docs/reference/plans.md").read_text()
    plans = re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)
    assert plans
    assert all(load(tmp_path, text).steps for text in plans)


def test_a_form_is_sent_as_one_with_stand_ins_for_what_was_redacted():
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    body = {"to": "[REDACTED:email:0123456789ab]", "tag": ["a", "é"]}
    sent = on_the_wire(Request(request="POST /", headers=headers, body=body))
    assert sent.body == "to=user-0123456789ab%40example.com&tag=a&tag=%C3%A9"


def test_postcodes_times_and_a_bare_null_are_read_as_they_are_meant(tmp_path):
    steps = "- seed: shops\n  row: {zip: 01234, opens: 12:30, floor: 0}\n- request: GET /\n"
    plan = load(tmp_path, f"{SERVICE}{steps}expect: {{answer: {{/rate: [null]}}}}\n")
    assert plan.steps[1].row == {"zip": "01234", "opens": "12:30", "floor": 0}
    assert plan.expect.answer == {"/rate": ["null"]}


def test_djangos_settings_are_those_of_its_server_module(repo):
    names = "os.environ.setdefault('DJANGO_SETTINGS_MODULE', 'shop.{}')"
    commit = repo.commit(
        "Start", {"shop/wsgi.py": names.format("live"), "manage.py": names.format("dev")}
    )
    tree = Repository(repo.path, "shop").tree(commit)
    assert django_settings(tree, ".") == {"DJANGO_SETTINGS_MODULE": "shop.live"}
