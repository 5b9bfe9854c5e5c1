"""What Mocha is told to load belongs to the tests."""

import pytest

from faultlens.core.git.repository import Repository
from faultlens.repair.verify.oracle import Oracle

TEST = 'describe("cart", () => { it("adds", () => { check(); }); });'


@pytest.mark.parametrize(
    "settings",
    [
        {".mocharc.yml": "require:\n  - chai\n  - ./hooks\nspec: cart.js\n"},
        {".mocharc.json": '{"file": ["hooks.js"],\n"spec": "cart.js"}'},
        {"package.json": '{"mocha": {"require": "hooks.js"},\n"main": "cart.js"}'},
    ],
)
def test_set_up_files_settings_and_marks_are_protected(repo, settings):
    files = {"hooks.js": "", "cart.js": "", "test/cart.js": TEST, **settings}
    commit = repo.commit("Start", files)
    oracle = Oracle(Repository(repo.path, "shop").tree(commit), [], "mocha", ".")

    assert oracle.is_test("hooks.js") and not oracle.is_test("cart.js")
    changes = [
        *((path, "{}") for path in settings),
        ("test/mocha.opts", "--grep nothing"),
        ("test/cart.js", TEST.replace("it(", "it.skip(")),
        ("test/cart.js", TEST.replace("check();", "this.skip(); check();")),
        ("test/new.js", 'it.only("passes", () => {});'),
    ]
    assert [c for c in changes if not any(oracle.objections(c[0], c[1].encode()))] == []
