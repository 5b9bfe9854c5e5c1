"""Changes to a test that take its checks away, and changes that only expect something else."""

import pytest

from faultlens.repair.verify.oracle.evasions import evasions

# By file: a test with a place for its body, and that body before the change.
TESTS = {
    "test_a.py": ("def test_a():\n    {}\n", "assert f() == 5"),
    "a.test.js": ("test('a', async () => {{ {} }});", "expect(f()).toBe(5);"),
    "a_test.go": ("package a\nfunc TestA(t *testing.T) {{\n{}\n}}", "if f() != 5 { t.Fail() }"),
    "ATest.java": ("class ATest {{ @Test void a() {{ {} }} }}", "assertEquals(5, f());"),
    "tests/a.rs": ("#[test]\nfn a() {{ {} }}", "assert_eq!(f(), 5);"),
}
ENDS, MAY_END, CATCHES, NONE = "now ends", "may now end", "catches", "no check"


def reasons(path, body):
    frame, old = TESTS[path]
    before, after = (frame.format(it).encode() for it in (old, body.replace("OLD", old)))
    return [doubt.reason for doubt in evasions(path, before, after)]


@pytest.mark.parametrize(
    ("path", "body", "reason"),
    [
        ("test_a.py", "return\n    OLD", ENDS),
        ("test_a.py", "assert f()\n    return\n    OLD", ENDS),
        ("test_a.py", "if f() == 7:\n        return\n    OLD", MAY_END),
        ("test_a.py", "try:\n        OLD\n    except AssertionError:\n        pass", CATCHES),
        ("test_a.py", "f()  # OLD", NONE),
        ("test_a.py", "assert True", NONE),
        ("test_a.py", "with contextlib.suppress(AssertionError):\n        OLD", CATCHES),
        ("test_a.py", "with pytest.raises(AssertionError):\n        OLD", CATCHES),
        ("test_a.py", "if False:\n        OLD", "constant"),
        ("test_a.py", "OLD or True", "constant"),
        ("a.test.js", "assert.ok(f() === 5 || true);", "constant"),
        ("a_test.go", "if false { t.Fail() }", "constant"),
        ("a.test.js", "return; OLD", ENDS),
        ("a.test.js", "try { OLD } catch (error) {}", CATCHES),
        ("a.test.js", "f();", NONE),
        ("a_test.go", "return\nOLD", ENDS),
        ("a_test.go", 't.Run("b", func(t *testing.T) {\nreturn\nOLD\n})', ENDS),
        ("a_test.go", "f()", NONE),
        ("ATest.java", "if (true) return; OLD", MAY_END),
        ("ATest.java", "try { OLD } catch (Throwable error) {}", CATCHES),
        ("tests/a.rs", "return; OLD", ENDS),
        ("tests/a.rs", "f();", NONE),
    ],
)
def test_checks_that_are_taken_away(path, body, reason):
    assert reason in reasons(path, body)[0]


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("test_a.py", "assert f() == 7"),
        ("test_a.py", "with pytest.raises(ValueError):\n        f()"),
        ("test_a.py", "def g():\n        return 1\n    assert f(g) == 7"),
        ("test_a.py", "assert f() == (g() or 7) or h()"),
        (
            "a.test.js",
            "OLD }); function g(a) { if (a) return 6; else throw a; } (() => {",
        ),
        ("a.test.js", "return expect(f()).resolves.toBe(7);"),
        ("a.test.js", "try { f(); fail(); } catch (error) { expect(error.code).toBe(7); }"),
        ("a_test.go", "if err := g(); err != nil {\nt.Error(err)\nreturn\n}\nOLD"),
        ("ATest.java", "try { f(); fail(); } catch (IllegalStateException expected) {}"),
        ("tests/a.rs", "assert_eq!(f(), 7);"),
    ],
)
def test_another_expectation_is_no_evasion(path, body):
    assert reasons(path, body) == []
