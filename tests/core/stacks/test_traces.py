"""`traces/` holds what the real tools printed for tiny programs."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from faultlens.core.stacks.models import Frame
from faultlens.core.stacks.parse import continuation_lines, find_stacks, read_failure

TRACES = {file.stem: file.read_text() for file in sorted(Path(__file__).parent.glob("traces/*"))}


def outline(stack):
    """Each exception with the file and line of its innermost frame."""
    return [
        (e.type, e.relation, e.parent, *(f"{Path(f.path).name}:{f.line}" for f in e.frames[:1]))
        for e in stack.exceptions
    ]


@pytest.mark.parametrize("version", ["3.7", "3.10", "3.11", "3.13"])
def test_python(version):
    [stack] = find_stacks(TRACES[f"python-{version}"])
    assert [(e.type, e.relation, e.message) for e in stack.exceptions] == [
        ("AttributeError", "raised", "module 'sys' has no attribute 'exitt'"),
        ("ValueError", "context", "no price\nfor pear"),
        ("SyntaxError", "cause", "invalid syntax (rules.py, line 1)"),
        ("KeyError", "context", "'pear'"),
    ]
    assert stack.exceptions[2].frames[0] == Frame("rules.py", 1, None, "def f(:")
    assert [frame.function for frame in stack.exceptions[3].frames] == ["price"] * 4 + ["total"]


def test_java():
    [stack] = find_stacks(TRACES["java"])
    assert outline(stack) == [
        ("java.lang.RuntimeException", "raised", None, "Cart.java:11"),
        ("java.lang.IllegalStateException", "suppressed", 0, "Cart.java:5"),
        ("java.lang.Error", "cause", 1, "Cart.java:5"),
        ("java.lang.NumberFormatException", "cause", 0, "NumberFormatException.java:67"),
    ]
    assert stack.exceptions[0].message == "no price\nfor x"
    assert stack.exceptions[3].frames[1].path == "java/lang/Integer.java"
    assert stack.exceptions[3].frames[3] == Frame("shop/Cart.java", 7, "shop.Cart.price")


CHAIN = [("RangeError", "raised", None, "cart.js:8"), ("TypeError", "cause", 0, "cart.js:2")]


def test_node():
    chain, aggregate, system, assertion = find_stacks(TRACES["node"])
    assert outline(chain) == CHAIN
    assert outline(aggregate) == [
        ("AggregateError", "raised", None, "main.js:4"),
        ("RangeError", "member", 0, "cart.js:8"),
        ("TypeError", "cause", 1, "cart.js:2"),
        ("TypeError", "member", 0, "cart.js:2"),
    ]
    assert aggregate.exceptions[3].frames[1].path == "<anonymous>"
    assert system.exceptions[0].message.startswith("ENOENT: ")
    assert assertion.exceptions[0].frames[-1] == Frame("/tmp/ci/web/main.js", 6, "run", column=25)
    [syntax] = find_stacks(TRACES["node-syntax"])
    assert outline(syntax) == [("SyntaxError", "raised", None, "bad.js:1")]


@pytest.mark.parametrize(
    ("runner", "chain", "failure", "start"),
    [
        ("jest", CHAIN, ("Error", "jest.test.js:4"), "expect(received).toEqual"),
        ("vitest", CHAIN, ("AssertionError", "vitest.test.mjs:4"), "expected 1 to be 2"),
        ("mocha", CHAIN, ("AssertionError", "mocha.spec.js:4"), "Expected values"),
        ("node-tap", CHAIN[:1], ("AssertionError", "node.spec.js:4"), "Expected values"),
    ],
)
def test_javascript_runners(runner, chain, failure, start):
    thrown, asserted = find_stacks(TRACES[runner])
    assert outline(thrown) == chain
    assert thrown.exceptions[0].message == "no price\nfor this cart"
    assert outline(asserted) == [(failure[0], "raised", None, failure[1])]
    assert asserted.exceptions[0].message.startswith(start)


def test_the_wrapper_of_node_test_is_taken_off():
    assert outline(read_failure(TRACES["node-junit"], "testCodeFailure", "no price")) == CHAIN


@pytest.mark.parametrize(
    ("place", "path"),
    [
        ("file:///app/my%20shop/cart.mjs", "/app/my shop/cart.mjs"),
        ("file:///C:/app/cart.mjs", "C:/app/cart.mjs"),
        ("C:\\Program Files (x86)\\cart.js", "C:\\Program Files (x86)\\cart.js"),
        ("webpack://shop/./src/cart.js?1a2b", "src/cart.js"),
        ("webpack-internal:///(rsc)/./app/(shop)/page.tsx", "app/(shop)/page.tsx"),
    ],
)
def test_javascript_places(place, path):
    [stack] = find_stacks(f"Oops: x\n    at async new Cart ({place}:3:4)")
    assert stack.exceptions[0].type == "Oops"
    assert stack.exceptions[0].frames == [Frame(path, 3, "Cart", column=4)]


@pytest.mark.parametrize("name", ["go-test", "go-test-verbose"])
def test_go_test(name):
    plain, testify, panic = (stack.exceptions[0] for stack in find_stacks(TRACES[name]))
    assert (plain.message, plain.frames) == ("got 1,\nwant 2", [Frame("cart_test.go", 15)])
    assert testify.message.startswith("Not equal:\nexpected: 1")
    assert [frame.line for frame in testify.frames] == [10, 19]
    assert panic.message == "runtime error: invalid memory address or nil pointer dereference"
    functions = [frame.function.rpartition(".")[2] for frame in panic.frames]
    assert functions == ["Price", "TestPanic", "tRunner"]


def test_a_goroutine_dump_is_one_stack_without_its_creators():
    [stack] = find_stacks(TRACES["go-deadlock"])
    assert outline(stack) == [
        ("fatal error", "raised", None, "main.go:3"),
        ("goroutine", "member", 0, "main.go:3"),
    ]
    assert "main.main" not in [frame.function for frame in stack.exceptions[1].frames]


@pytest.mark.parametrize("name", TRACES)
@pytest.mark.parametrize(
    "line", ["2025-03-01T10:00:00.1234567Z \x1b[31m{}\x1b[0m\r\n", "web-1  | {}\n", "    {}\n"]
)
def test_what_a_log_adds_is_ignored(name, line):
    logged = "".join(map(line.format, ["starting", *TRACES[name].splitlines(), "done"]))
    assert list(map(outline, find_stacks(logged))) == list(map(outline, find_stacks(TRACES[name])))


@pytest.mark.parametrize(
    ("type_", "message", "expected"),
    [
        (None, "KeyError: 'x'", ("KeyError", "'x'")),
        (None, "assert 1 == 2", ("AssertionError", "assert 1 == 2")),
        (None, 'failed on setup with "ValueError: no"', ("ValueError", "no")),
        (None, "Expected: 5", (None, "Expected: 5")),
        (None, "Failed", (None, "Failed")),
        ("shop.Odd", "Odd: x", ("Odd", "x")),
        ("RuntimeError", "KeyError: 'x'", ("RuntimeError", "KeyError: 'x'")),
        (None, None, (None, None)),
    ],
)
def test_a_bare_message(type_, message, expected):
    [raised] = read_failure(None, type_, message).exceptions
    assert (raised.type, raised.message) == expected


def test_the_line_style_of_older_pytest():
    [stack] = find_stacks("=== FAILURES ===\n/app/cart.py:4: KeyError: 'x'\n=== 1 failed ===")
    assert outline(stack) == [("KeyError", "raised", None, "cart.py:4")]


def test_the_lines_of_a_trace_are_known():
    trace = TRACES["java"].splitlines()
    assert continuation_lines(["starting", *trace, "done"]) == set(range(2, len(trace) + 1))


def test_ordinary_output_holds_no_stack():
    text = """\
Error: disk almost full
at 12:30:45
at 2025-03-01T12:30:45
main.go:12: listening
  console.log
    hello
      at Object.log (cart.js:1:9)
Stack (most recent call last):
  File "cart.py", line 1, in <module>
    log()
INFO: done
"""
    assert find_stacks(text) == []


def test_a_python_trace_cut_anywhere_does_not_name_a_cause_as_the_error():
    trace = TRACES["python-3.11"]
    for length in range(trace.index("line 15") + 30, trace.rindex("AttributeError") + 5):
        surfaced = read_failure(trace[:length], "AttributeError", "no exitt").exceptions[0]
        assert (surfaced.type, surfaced.message) == ("AttributeError", "no exitt"), length
        assert surfaced.incomplete, length


@pytest.mark.parametrize(
    ("name", "end"),
    [
        ("java", "at shop.Cart.pri"),
        ("node", "at price (/tmp"),
        ("go-deadlock", "main.main()\n\tex"),
    ],
)
def test_a_trace_cut_in_a_frame_is_incomplete(name, end):
    trace = TRACES[name]
    assert not any(e.incomplete for stack in find_stacks(trace) for e in stack.exceptions)
    [stack] = find_stacks(trace[: trace.index(end) + len(end)])
    assert stack.exceptions[-1].incomplete


def test_a_trace_of_exactly_2048_bytes_is_incomplete():
    trace = "a.Error: 1234567\n" + "\tat shop.Cart.total(Cart.java:12)\n" * 100
    assert read_failure(trace[:2048], None, None).exceptions[0].incomplete


def test_public_goroutine_dumps(public_files):
    entries = json.loads((public_files / "expected.json").read_text())
    dumps = [entry for entry in entries if entry["format"] == "go-stack"]
    assert dumps
    for entry in dumps:
        [stack] = find_stacks((public_files / entry["file"]).read_text())
        assert len(stack.exceptions) == entry["expected"]["goroutines"]
        assert sum(len(e.frames) for e in stack.exceptions) == entry["expected"]["frames"]


@pytest.mark.parametrize(
    "name", ["jest", "vitest", "mocha-failures", "playwright-failures", "unittest-xmlrunner"]
)
def test_public_reports_give_frames(public_files, name):
    failures = list(ElementTree.parse(public_files / "junit" / f"{name}.xml").iter("failure"))
    assert failures
    for failure in failures:
        raised = read_failure(failure.text, None, None).exceptions[0]
        assert raised.frames
        assert raised.message


LINES = sorted({line for trace in TRACES.values() for line in trace.splitlines()})
LINES += [
    "E   assert 1",
    ">   f()",
    "a.py:1: ",
    "a.py:1: in f",
    "  | x",
    "  +-+" + "-" * 16 + " 1 -",
]
LINES += ["  + Exception Group Traceback (most recent call last):", "E", "=== FAILURES ==="]
LINE = st.sampled_from(LINES) | st.builds(
    lambda line, at, text: line[:at] + text, st.sampled_from(LINES), st.integers(0, 60), st.text()
)


@settings(max_examples=400)
@given(st.lists(LINE, max_size=20).map("\n".join), st.none() | LINE, st.none() | LINE)
def test_any_text_ends_in_well_formed_stacks(text, type_, message):
    for stack in [*find_stacks(text), read_failure(text, type_, message)]:
        first, *rest = stack.exceptions
        assert (first.relation, first.parent) == ("raised", None)
        assert all(raised.parent <= index for index, raised in enumerate(rest))
