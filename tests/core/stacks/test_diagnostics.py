import pytest

from faultlens.core.stacks.diagnostics import find_diagnostics

ERRORS = {
    "gcc": ("a.c: In function 'f':\na.c:3:12: error: 'x' undeclared", "a.c"),
    "javac": ("src/A.java:3: error: cannot find symbol\n  x;\n  ^\n  symbol:   x", "src/A.java"),
    "rustc": ("error[E0425]: cannot find value `x`\n --> src/lib.rs:3:5\n  |", "src/lib.rs"),
    "go vet": ("# shop\n./a.go:3:9: fmt.Sprintf format %s has arg x of wrong type int", "./a.go"),
    "tsc": ("src/a.ts(3,46): error TS18048: 'x' is possibly 'undefined'.", "src/a.ts"),
    "eslint": ("/w/a.js\n  2:1  warning  no  eqeqeq\n  3:7  error  'x' is unused  no-x", "/w/a.js"),
    "mypy": ('a.py:3: error: Name "x" is not defined  [name-defined]\na.py:4: note: so', "a.py"),
    "ruff": ("F821 Undefined name `x`\n --> a.py:3:12\n  |", "a.py"),
}


@pytest.mark.parametrize("tool", ERRORS)
def test_an_error_has_its_place(tool):
    output, path = ERRORS[tool]

    [error] = find_diagnostics(output)

    assert (error.path, error.line) == (path, 3) and "x" in error.message


@pytest.mark.parametrize(
    "output",
    [
        "a.c:3:12: warning: unused variable 'x'",
        "warning: unused variable: `x`\n --> src/lib.rs:3:5",
        "    a_test.go:12: got 5",
        "tests/test_a.py:3: AssertionError",
    ],
)
def test_a_warning_or_a_tests_message_is_none(output):
    assert find_diagnostics(output) == []
