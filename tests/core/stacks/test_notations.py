"""Traces that are printed in another order or layout than their language's usual one."""

from pathlib import Path

import pytest

from faultlens.core.stacks.parse import find_stacks, read_failure
from faultlens.core.stacks.signature import Signature

TRACES = Path(__file__).with_name("traces")
WRAPPED = """\
java.net.SocketTimeoutException: Read timed out
\tat depot.Feed.pull(Feed.java:44)
\t... 2 common frames omitted
Wrapped by: java.io.IOException: no feed
\tat depot.Feed.open(Feed.java:9)
\t... 1 common frames omitted
Wrapped by: depot.SyncException: not in step
\tat depot.Sync.run(Sync.java:23)
\tat depot.Main.main(Main.java:8)
"""


def outline(stack):
    return [(e.relation, e.type, [frame.line for frame in e.frames]) for e in stack.exceptions]


def test_java_with_its_root_cause_first():
    [stack] = find_stacks(WRAPPED)
    assert outline(stack) == [
        ("raised", "depot.SyncException", [23, 8]),
        ("cause", "java.io.IOException", [9, 8]),
        ("cause", "java.net.SocketTimeoutException", [44, 9, 8]),
    ]


def test_loguru():
    chain, group = find_stacks((TRACES / "loguru.txt").read_text())
    assert outline(chain) == [
        ("raised", "ValueError", [9, 11]),
        ("cause", "ZeroDivisionError", [5, 8]),
    ]
    assert [e.type for e in group.exceptions] == ["ExceptionGroup", "KeyError", "OSError"]


def test_a_race_is_the_same_whichever_access_is_reported_first():
    text = (TRACES / "go-race.txt").read_text()
    [stack] = find_stacks(text)
    assert [(e.type, e.frames[0].line, e.frames[1].line) for e in stack.exceptions] == [
        ("DataRace", 6, 8),
        ("DataRace", 6, 7),
    ]
    head, _, rest = text.partition("RACE\n")
    read, write, rest = rest.split("\n\n", 2)
    assert find_stacks(f"{head}RACE\n{write}\n\n{read}\n\n{rest}") == [stack]


def test_dotnet():
    aggregate, coded, unhandled = find_stacks((TRACES / "dotnet.txt").read_text())
    assert outline(aggregate) == [
        ("raised", "System.AggregateException", [None, None, 10]),
        ("cause", "System.InvalidOperationException", [7]),
        ("cause", "System.IndexOutOfRangeException", [2, 6, 6]),
        ("member", "Hall.Seats`1+Gone", [8, 8]),
    ]
    assert Signature.of(aggregate).path == "/ci/Program.cs"
    assert coded.exceptions[0].message == "Connection refused"
    functions = [frame.function for frame in unhandled.exceptions[1].frames]
    assert functions == ["Hall.Seats.Pick", "Hall.Program.Reserve", "Hall.Program.Reserve"]


@pytest.mark.parametrize(
    "text",
    [
        # The .NET Framework in German, xUnit and NUnit.
        "A.Outer: a ---> A.Inner: b\n   bei A.B.In() in C:\\a b\\B.cs:Zeile 1.\n"
        "   --- End of inner exception stack trace ---\n   at A.B.Out(Int32 n) in B.cs:line 2",
        "A.Outer : a\n---- A.Inner : b\n   at A.B.Out() in B.cs:line 2\n"
        "----- Inner Stack Trace -----\n   at A.B.In() in B.cs:line 1",
        "A.Outer : a\n  ----> A.Inner : b\n   at A.B.Out() in B.cs:line 2\n"
        "--InnerException\n   at A.B.In() in B.cs:line 1",
    ],
)
def test_other_layouts_of_dotnet(text):
    stack = read_failure(text, None, None)
    assert outline(stack) == [("raised", "A.Outer", [2]), ("cause", "A.Inner", [1])]


@pytest.mark.parametrize("name", ["python-3.11", "java", "node", "dotnet"])
def test_a_trace_pasted_with_no_break_spaces(name):
    text = (TRACES / f"{name}.txt").read_text()
    assert find_stacks(text.replace(" ", "\xa0")) == find_stacks(text)


def test_a_no_break_space_in_a_message_stays():
    [stack] = find_stacks("Error: 1\xa0000\xa0€ is due\n    at pay (/srv/pay.js:1:1)")
    assert stack.exceptions[0].message == "1\xa0000\xa0€ is due"
