"""A test is offered as updated only with the value that it got, in the place of its expectation."""

import pytest

from faultlens.core.source.symbols import parse
from faultlens.repair.patch.outdated.assertions import assertion_at
from faultlens.repair.patch.outdated.literals import replacing
from faultlens.repair.patch.outdated.mismatches import mismatches
from support.projects import PYTEST, investigate
from support.shop import changed_lines

_AROUND = {".java": "class T {{ void t() {{ {} }} }}", ".go": "package p; func T() {{ {} }}"}


def read(suffix, statement, message):
    source = _AROUND.get(suffix, "{}").format(statement).encode()
    assertion = assertion_at(parse(f"t{suffix}", source), 1)
    return source, assertion, next(mismatches(message, assertion), None)


@pytest.mark.parametrize(
    ("suffix", "statement", "message", "updated"),
    [
        (".py", "assert f(7) == 5", "assert 7 == 5\n +  where 7 = f(7)", "f(7) == 7"),
        (".py", "assert 'a' == f()", "assert 'a' == 'b'", "'b' == f()"),
        (".py", "self.assertEqual(f(), [1,  2])", "Lists differ: [1, 3] != [1, 2]", "[1,  3])"),
        (".py", "assert f() == {'a': 1}", "assert {'b': (1,)} == {'a': 1}", "{'b': (1,)}"),
        (".js", "expect(f()).toBe('a')", 'Expected: "a"\nReceived: "it\'s"', 'toBe("it\'s")'),
        (".ts", "expect(f()).to.equal(-1)", "expected 2.5 to equal -1", "equal(2.5)"),
        (".js", "assert.strictEqual(f(), 5)", "Expected values:\n\n7 !== 5\n", "f(), 7)"),
        (".java", "assertEquals(5L, f());", "expected: <5> but was: <7>", "(7L, f())"),
        (".java", 'assertEquals("m", 5, f());', "m expected:<5> but was:<7>", '"m", 7, f()'),
        (".go", 'if n != 5 { t.Fatalf("got %d", n) }', "got 7", "n != 7"),
        (".go", 'if s != "a" { t.Fatal(s) }', 'F() = "b c", want "a"', 's != "b c"'),
    ],
)
def test_each_frameworks_words_are_read(suffix, statement, message, updated):
    source, assertion, mismatch = read(suffix, statement, message)
    [edit] = replacing(f"t{suffix}", assertion.operands[assertion.expected], mismatch.actual)
    assert updated in (source[: edit.start] + edit.text + source[edit.end :]).decode()


@pytest.mark.parametrize("got", ["None", "nan", "'5'", "<shop.Fee object at 0x1>"])
def test_a_value_that_looks_like_a_fault_is_not_expected(got):
    assert read(".py", "assert f() == 5", f"assert {got} == 5")[2] is None


@pytest.mark.slow
def test_rows_are_updated_beside_the_revert_and_applied_only_when_named(cli, home, repo):
    tests = """
        import pytest
        from shop import fee
        @pytest.mark.parametrize("total, due", [(5, 5), (50, 0)])
        def test_fee(total, due):
            assert fee(total) == due
    """
    repo.commit("Start", {"shop.py": "def fee(n): return 5 * (n < 50)\n", "test_shop.py": tests})
    repo.edit("shop.py", "5 *", "7 *")
    repo.commit("Raise the fee")
    [case] = investigate(home, repo.path).cases
    [update] = case.all_suggestions
    assert (case.verified.patch.source, update.kind) == ("revert", "update_tests")
    assert changed_lines(update.diff)[1].endswith("[(5, 7), (50, 0)])")
    assert update.summary.endswith(f"no test fails under `{PYTEST}`")

    assert "nothing has changed" in cli("verify", case.id, status=2).stderr
    repo.git("apply", stdin=cli("show", case.id, "--suggestion", "1").stdout.encode())
    verified = cli("verify", case.id, "--tests-may-change", "--json").json
    [change] = verified["test_changes"]
    assert (change["path"], change["line"], "(5, 7)" in change["after"]) == (
        "test_shop.py",
        3,
        True,
    )
