"""What is learned from a commit's own diff, and how the files that it forgot are rewritten."""

import textwrap

import pytest

from faultlens.core.git.repository import Repository
from faultlens.execution.clone import ScratchClone
from faultlens.repair.patch.completion.commit import Commit
from faultlens.repair.patch.completion.sites import followed
from support.projects import FEW_REPEATS, configure, investigate
from support.shop import changed_lines

GET, FETCH = (f"def {name}(uid):\n    return {{'id': uid}}\n" for name in ("get", "fetch"))
GO_MOD = {"go.mod": "module x.io/shop\n"}
GO_FEE = "package {}\n\nfunc {}(total int) int {{\n\treturn total / 10\n}}\n"
JS_FEE = "function {0}(total) {{\n  return total / 10;\n}}\nmodule.exports = {{ {0} }};\n"
JAVA = "package {};\npublic class {} {{\n  public static int {}(int n) {{ return n / 10; }}\n}}\n"


class Forgotten:
    """A commit of these changes to these files."""

    def __init__(self, repo, before, after):
        good, bad = repo.commit("Start", before), repo.commit("Change", after)
        (scratch := repo.path.with_name("scratch")).mkdir()
        clone = ScratchClone(Repository(repo.path, "shop"), bad, scratch)
        self.commit = Commit(clone, good, bad, bad)
        self.certain = [site for site in self.commit.sites if site.is_certain]

    def text(self, path):
        sites = [site for site in self.certain if site.file.path == path and site.has_edit]
        return followed(sites[0].file, sites).decode()

    @property
    def doubts(self):
        changes = dict.fromkeys(site.change for site in self.certain)
        found = [site.doubt for site in self.certain] + list(map(self.commit.doubt, changes))
        return " ".join(filter(None, found))


def rewrites(repo, before, after, users):
    """`users` has each forgotten file, as it is and as it should become."""
    found = Forgotten(repo, before | {path: old for path, (old, _) in users.items()}, after)
    assert {path: found.text(path) for path in users} == {
        path: textwrap.dedent(new).lstrip("\n") for path, (_, new) in users.items()
    }
    assert found.doubts == ""
    return found


def test_a_rename_follows_imports_and_leaves_namesakes(repo):
    users = {
        "a.py": (
            "import users\nusers.get(1), {}.get(2), f(get=3)\n",
            "import users\nusers.fetch(1), {}.get(2), f(get=3)\n",
        ),
        "b.py": (
            "from users import get\ndef f(): return get(1)\ndef g(get): return get\n",
            "from users import fetch\ndef f(): return fetch(1)\ndef g(get): return get\n",
        ),
        "c.py": ("from users import get as g\ng(1)\n", "from users import fetch as g\ng(1)\n"),
        "d.py": (
            "from users import get\ndef fetch(): return get(1)\n",
            "from users import fetch as get\ndef fetch(): return get(1)\n",
        ),
        "i.py": (
            "from users import get\nget(1), fetch(2)\n",
            "from users import fetch as get\nget(1), fetch(2)\n",
        ),
        "e.py": ("from users import fetch\nget(1)\n", "from users import fetch\nfetch(1)\n"),
    }
    others = {
        "h.py": "from users import db\ndb.get(1)\n",
        "f.py": "from requests import get\nget(1)\n",
        "g.py": "def get(): pass\nget()\n",
    }
    found = rewrites(repo, {"users.py": GET} | others, {"users.py": FETCH}, users)
    assert not others.keys() & {site.file.path for site in found.certain}


def test_a_method_is_followed_where_its_object_is_known(repo):
    cart = "class Cart:\n    def {}(self):\n        return 1\n"
    user = """\
from cart import Cart
class Big(Cart):
    def {0}(self): return super().{0}() + 1
class Carts(list[Cart]):
    def total(self): return self.total()
def f(a: Cart, other):
    b = Cart()
    return a.{0}(), b.{0}(), Cart().{0}(), other.total()
"""
    users = {"a.py": (user.format("total"), user.format("due"))}
    found = rewrites(
        repo, {"cart.py": cart.format("total")}, {"cart.py": cart.format("due")}, users
    )
    assert [site.place for site in found.commit.sites if not site.is_certain] == [
        "a.py:5",
        "a.py:8",
    ]


def test_a_method_is_doubted_where_a_subclass_had_its_new_name(repo):
    store = "class Store:\n    def {}(self, key):\n        return self.rows.pop(key)\n"
    heir = """\
from store import Store
class Archive(Store):
    def delete(self, key): self.rows.clear()
    def expire(self, key): return self.remove(key)
"""
    before = {"store.py": store.format("remove"), "archive.py": heir}
    found = Forgotten(repo, before, {"store.py": store.format("delete")})
    assert "`Archive` had a `delete` of its own" in found.doubts


def test_a_callers_other_variables_are_rivals_for_a_new_argument(repo):
    audit = "def record(event{0}): return event\ndef enter(user): record('login'{0})\n"
    ban = "import audit\ndef ban(form):\n    admin, user = form\n    audit.record('ban')\n"
    before = {"audit.py": audit.format(""), "admin.py": ban}
    [site] = Forgotten(repo, before, {"audit.py": audit.format(", user")}).certain
    assert list(site.rivals) == [("user", "form"), ("user", "admin")]


def test_a_moved_python_module(repo):
    module = "from . import base\n" + GET
    before = {"app/__init__.py": "", "app/base.py": "X = 1\n", "app/users.py": module}
    after = {"app/users.py": None, "app/crm/__init__.py": "", "app/crm/people.py": module}
    users = {
        "a.py": ("from app.users import get\n", "from app.crm.people import get\n"),
        "b.py": (
            "import app.users\napp.users.get(1)\n",
            "import app.crm.people\napp.crm.people.get(1)\n",
        ),
        "app/c.py": (
            "from . import base, users\nusers.get(base.X)\n",
            "from . import base\nfrom .crm import people\npeople.get(base.X)\n",
        ),
    }
    assert (
        rewrites(repo, before, after, users).text("app/crm/people.py").startswith("from .. import")
    )


def test_a_function_that_has_moved_to_another_module(repo):
    users = {
        "a.py": ("from users import X, get\n", "from users import X\nfrom people import get\n"),
        "b.py": ("import users\n\nusers.get(1)\n", "from people import get\n\nget(1)\n"),
    }
    after = {"users.py": '"""Users."""\nX = 1\ndef f(): return get(X)\n', "people.py": GET}
    found = rewrites(repo, {"users.py": after["users.py"] + GET}, after, users)
    assert found.text("users.py").startswith('"""Users."""\nfrom people import get\n\nX')


def test_javascript_in_both_kinds_of_module(repo):
    after = {"fees.js": None, "lib/charges.js": JS_FEE.format("charge")}
    users = {
        "a.js": (
            "const { fee } = require('./fees');\nmodule.exports = { fee, a: fee(1) };\n",
            "const { charge } = require('./lib/charges');\n"
            "module.exports = { fee: charge, a: charge(1) };\n",
        ),
        "src/b.ts": (
            'import * as fees from "../fees.js";\nfees.fee(1);\n',
            'import * as fees from "../lib/charges.js";\nfees.charge(1);\n',
        ),
        "c.mjs": (
            'export { fee as f } from "./fees.js";\n',
            'export { charge as f } from "./lib/charges.js";\n',
        ),
    }
    rewrites(repo, {"fees.js": JS_FEE.format("fee")}, after, users)


def test_a_go_package_that_has_moved_and_renamed_a_function(repo):
    after = {"fees/a.go": None, "internal/rates/a.go": GO_FEE.format("rates", "Rate")}
    user = 'package main\n\nimport (\n\t"fmt"\n\t"x.io/shop/{}"\n)\n\nvar x = fmt.Sprint({}(1))\n'
    users = {"m.go": (user.format("fees", "fees.Fee"), user.format("internal/rates", "rates.Rate"))}
    rewrites(repo, GO_MOD | {"fees/a.go": GO_FEE.format("fees", "Fee")}, after, users)


def test_a_go_function_that_has_left_its_package(repo):
    kept = "package fees\n\nconst Free = 50\n"
    before = {"fees/a.go": GO_FEE.format("fees", "Fee"), "fees/b.go": kept}
    after = {"fees/a.go": None, "rates/a.go": GO_FEE.format("rates", "Fee")}
    user = 'package main\n\nimport "x.io/shop/{0}"\n\nvar x = {0}.Fee(1)\n'
    rewrites(repo, GO_MOD | before, after, {"m.go": (user.format("fees"), user.format("rates"))})


def test_a_java_class_in_another_package(repo):
    before = {"shop/Fees.java": JAVA.format("shop", "Fees", "of")}
    after = {"shop/Fees.java": None, "pay/Rates.java": JAVA.format("pay", "Rates", "of")}
    use = "class A {{ int a = {}.of(1); }}\n"
    users = {
        "shop/A.java": (
            "package shop;\n\n" + use.format("Fees"),
            "package shop;\n\nimport pay.Rates;\n\n" + use.format("Rates"),
        ),
        "web/A.java": (
            "package web;\nimport shop.Fees;\n" + use.format("Fees"),
            "package web;\nimport pay.Rates;\n" + use.format("Rates"),
        ),
    }
    rewrites(repo, before, after, users)


def signature_changed(repo, old, new, callers, forgotten):
    """Each definition is `parameters: result`, and each caller's arguments are old and new."""

    def files(definition, side):
        parameters, _, result = definition.partition(": ")
        calls = (f"def c{n}(x, user): return fee({c[side]})\n" for n, c in enumerate(callers))
        return {"fees.py": f"def fee({parameters}):\n    return {result}\n" + "".join(calls)}

    user = f"from fees import fee\ndef f(y, z, user): return fee({forgotten})\n"
    return Forgotten(repo, files(old, 0) | {"a.py": user}, files(new, 1))


@pytest.mark.parametrize(
    ("old", "new", "callers", "forgotten", "mended"),
    [
        ("a, b: a - b", "b, a: a - b", [], "fee(y, 1), z", "z, fee(1, y)"),
        ("a, b: a - b", "a, *, c: a - c", [], "y, z", "y, c=z"),
        ("a, b: a", "a: a", [], "y, b=z", "y"),
        ("a, b: a - b", "a: a - 1", [("x, 1", "x")], "y, 1", "y"),
        ("a, b=2: a - b", "a, b: a - b", [], "y", "y, 2"),
        ("a: a", "user, a: user(a)", [("x", "user, x")], "y", "user, y"),
        ("a: a * 20", "a, rate: a * rate", [("x", "x, rate=20")], "y", "y, rate=20"),
        ("s: s", "ms: ms / 1000", [("x", "x * 1000")], "y + z", "(y + z) * 1000"),
        ("a, b: a - b", "p: f(**p)", [("x, user", "dict(a=x, b=user)")], "y, z", "dict(a=y, b=z)"),
    ],
)
def test_a_call_gets_the_new_signature(repo, old, new, callers, forgotten, mended):
    found = signature_changed(repo, old, new, callers, forgotten)
    assert found.text("a.py").endswith(f"return fee({mended})\n")
    assert ({site.file.path for site in found.certain}, found.doubts) == ({"a.py"}, "")


@pytest.mark.parametrize(
    ("old", "new", "callers", "forgotten", "doubt"),
    [
        ("a: a", "a, b: a + b", [], "y", "only a person can say"),
        ("a: a * 20", "a, rate: a * rate", [], "y", "no other caller shows"),
        ("a: a", "a, b: a + b", [("x", "x, 1")] * 2, "y", "may be their own"),
        ("a: a", "p: f(**p)", [("x", "dict(a=x, role='admin')")], "y", "may be their own"),
        ("a: a", "a, actor: actor(a)", [("x", "x, user")], "y", "may not be what `actor` means"),
        ("a: a", "a, b: a + b", [("x", "x, 1"), ("x", "x, 2")], "y", "different values"),
        ("a: a", "a, b: a + b", [("1", "1, x")], "y", "only a person can say"),
        ("a, b: a - b", "a: a - 1", [("x, 1", "x")], "y, 2", "it drops `2`"),
        ("a, b: a * b", "b, a: a * b / 100", [], "y, z", "has changed too"),
        ("a, b: a - b", "a: a", [], "y, z.pop()", "no longer runs"),
        ("a, b: a - b", "b, a: a - b", [], "y.pop(), y.size", "would be worked out before"),
        ("a, b: a - b", "b, a: a - b", [], "next(y), next(y)", "would be worked out before"),
        ("a, b: a - b", "a: a", [("x, 1", "x - 1")], "y, z", "it does more"),
    ],
)
def test_a_value_that_the_commit_does_not_show_is_doubted(
    repo, old, new, callers, forgotten, doubt
):
    assert doubt in signature_changed(repo, old, new, callers, forgotten).doubts


@pytest.mark.parametrize(
    ("caller", "doubt"),
    [
        (("", ""), "no caller shows"),
        (("return dollars(x)", "c = cents(x); return c / 100"), "it does more"),
        (("return dollars(x)", "return cents(x)"), ""),
    ],
)
def test_a_rename_with_another_meaning_is_doubted(repo, caller, doubt):
    code = "def {}(item):\n    return item.price * item.count{}\ndef f(x):\n    pass\n    {}\n"
    before = {"p.py": code.format("dollars", "", caller[0]), "a.py": "import p\np.dollars(1)\n"}
    doubts = Forgotten(repo, before, {"p.py": code.format("cents", " * 100", caller[1])}).doubts
    assert (doubt in doubts, bool(doubts)) == (True, bool(doubt))


@pytest.mark.parametrize(
    ("ending", "base", "user"),
    [
        (
            "py",
            "class Base:\n    def __init__(self, {}):\n        self.n = a - b\n",
            "from base import Base\nclass A(Base):\n  def __init__(s): super(A, s).__init__({})\n",
        ),
        (
            "js",
            "export class Base {{ constructor({}) {{ this.n = a - b; }} }}\n",
            "import {{ Base }} from './base';\n"
            "class A extends Base {{ constructor() {{ super({}); }} }}\n",
        ),
    ],
    ids=["python", "javascript"],
)
def test_a_subclass_calls_its_parents_constructor(repo, ending, base, user):
    before = {f"base.{ending}": base.format("a, b"), f"a.{ending}": user.format("1, 2")}
    [site] = Forgotten(repo, before, {f"base.{ending}": base.format("b, a")}).commit.sites
    assert followed(site.file, [site]).decode() == user.format("2, 1")


def test_a_name_that_only_the_definition_has_changed_may_be_a_slip(repo):
    uses = dict.fromkeys(("a.py", "test_users.py"), "import users\nusers.get(1)\n")
    found = Forgotten(repo, {"users.py": GET} | uses, {"users.py": FETCH})
    assert "test_users.py:2 still does not" in found.doubts


def test_a_changed_function_with_a_new_one_beside_it_is_doubted(repo):
    code = "def {0}(row):\n    {1}(row.banned)\n    return row.name\ndef f(x): return {0}(x)\n"
    before = {"p.py": code.format("load", "refuse"), "a.py": "import p\np.load(1)\n"}
    after = code.format("load_any", "log") + "def admit(x):\n    assert x.ok and load_any(x)\n"
    assert "may need `admit`" in Forgotten(repo, before, {"p.py": after}).doubts


@pytest.mark.slow
@pytest.mark.parametrize(("tested", "source"), [("", "revert"), (" == 'ban bob'", "completion")])
def test_a_variable_is_taken_only_if_the_tests_refute_the_others(home, repo, tested, source):
    configure(home, FEW_REPEATS + "[patch]\ntemplates = false\n")
    audit = "def record(event{0}): return {1}\ndef enter(user): record('login'{0})\n"
    before = {
        "audit.py": audit.format("", "event + ' bob'"),
        "admin.py": "import audit\ndef ban(admin, user): return audit.record('ban')\n",
        "test_admin.py": f"import admin\ndef test_ban(): assert admin.ban('ann', 'bob'){tested}\n",
    }
    repo.commit("Start", before)
    repo.commit("Record who", {"audit.py": audit.format(", user", "f'{event} {user}'")})
    [case] = investigate(home, repo.path).cases
    assert case.verified.patch.source == source
    caveats = " ".join(suggestion.caveat for suggestion in case.all_suggestions)
    assert ("do not tell `user` from `admin`" in caveats) == (source == "revert")


@pytest.mark.slow
def test_the_completion_leads_the_revert_and_changes_only_what_is_needed(home, repo):
    cart = "class Cart:\n    def {}(self):\n        return 1\n"
    views = "def due(cart, tally):\n    own = cart.total()\n    return own + tally.total()\n"
    tests = """
        from collections import Counter
        import cart, views
        def test_due(): assert views.due(cart.Cart(), Counter("ab")) == 3
    """
    repo.commit("Start", {"cart.py": cart.format("total"), "views.py": views, "test_v.py": tests})
    repo.commit("Rename", {"cart.py": cart.format("due")})
    [case] = investigate(home, repo.path).cases
    assert [attempt.patch.source for attempt in case.proven] == ["completion", "revert"]
    patch = case.verified.patch
    assert changed_lines(patch.diff) == ["-    own = cart.total()", "+    own = cart.due()"]
    assert ("views.py:3" in patch.caveat, case.all_suggestions) == (True, [])
