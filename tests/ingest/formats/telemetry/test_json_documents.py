import pytest

from faultlens.ingest.json_documents import MAX_DEPTH, BrokenJsonError, parse, split_documents


def test_broken_lines_are_named_and_whole_ones_kept():
    documents, problems = split_documents('{"a":1}\nnoise\n\n{\n "b": 2\n}\n{"c": "ha')
    assert [(d.line, d.value) for d in documents] == [(1, {"a": 1}), (4, {"b": 2})]
    assert problems == [
        "line 2: not valid JSON: expecting value",
        "line 7: not valid JSON: it ends in the middle of a value",
    ]


def test_the_members_of_a_broken_array_are_not_documents():
    assert split_documents('[\n{"a":1},\n{"a":2},\n{"a"')[0] == []


def test_what_loggers_write_against_the_standard():
    assert parse('{"a": NaN, "b": "\\ud83d", "c": 18446744073709551615}') == {
        "a": "NaN",
        "b": "?",
        "c": 2**64 - 1,
    }


@pytest.mark.parametrize("depth", [MAX_DEPTH + 1, 2000, 100_000])
def test_nesting_limit(depth):
    assert parse("[" * MAX_DEPTH + "1" + "]" * MAX_DEPTH)
    with pytest.raises(BrokenJsonError, match="nested more than"):
        parse("[" * depth + "1" + "]" * depth)
