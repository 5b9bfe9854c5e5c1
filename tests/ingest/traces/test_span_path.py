from faultlens.ingest.traces.span_path import path_to_error


def path(*spans, raised_in=()):
    """Each span is `id<parent`, then `!` if it failed and `s` if it is a server's."""
    rows = [
        {
            "text": text,
            "span_id": text[0],
            "parent_span_id": text[2] if "<" in text else None,
            "is_error": "!" in text,
            "kind": "server" if text.endswith("s") else None,
        }
        for text in spans
    ]
    return [row["text"] for row in path_to_error(rows, raised_in)]


def test_it_ends_where_the_error_began():
    assert path("a!", "b<a", "c<a!", "d<c!", "e<d") == ["a!", "c<a!", "d<c!"]


def test_an_error_that_was_handled_comes_second():
    assert path("a!", "b<a", "c<b!", "d<a!", "e<d!", "f<e!")[-1] == "f<e!"


def test_of_equals_the_one_with_an_exception_and_then_the_shortest():
    spans = "a!", "b<a!", "c<b!", "d<a!"
    assert path(*spans)[-1] == "d<a!"
    assert path(*spans, raised_in="c")[-1] == "c<b!"


def test_a_shared_span_has_both_halves():
    assert path("a", "b<as", "b<a", "c<b!") == ["a", "b<a", "b<as", "c<b!"]


def test_no_error_a_missing_parent_and_a_cycle():
    assert path("a", "b<a") == []
    assert path("b<a!") == ["b<a!"]
    assert sorted(path("a<b!", "b<a!")) == ["a<b!", "b<a!"]
