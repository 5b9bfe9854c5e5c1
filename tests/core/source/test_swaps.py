import pytest

from faultlens.core.source.swaps import swaps
from faultlens.core.source.symbols import parse

SOURCES = {
    "a.py": (
        "def f(x: Literal[1] | None, *rest):\n"
        "    for n in rest:  # a + b\n"
        "        if x is not None and n not in 'a < b': break\n"
        "    return not max(x, 0) == 0x10, True, max\n",
        {"is not:is", "and:or", "not in:in", "break:continue", "not:", "max:min", "0:1", "==:!="}
        | {"True:False"},
    ),
    "A.java": (
        "class A { List<Integer> f(int n) { n++; n *= 010; return !g(Math.min(n, 1L), false); } }",
        {"++:--", "*=:/=", "!:", "min:max", "false:true"},
    ),
    "a.ts": (
        "function f(a: Array<1 | 2>, b) { return 'k' in b && a.length - 1 !== b.n * 1.5; }",
        {"&&:||", "-:+", "1:2", "1:0", "!==:===", "*:/"},
    ),
    "a.go": (
        "package a\nfunc f(p *int) bool { q := &p; *p--; return **q <= 0 || false }\n",
        {"--:++", "<=:<", "<=:>", "<=:>=", "0:1", "||:&&", "false:true"},
    ),
}


@pytest.mark.parametrize("path", SOURCES)
def test_only_what_runs_is_swapped_and_the_result_parses(path):
    source, expected = SOURCES[path]
    found = list(swaps(path, source.encode()))
    assert {f"{swap.old}:{swap.new}" for swap in found} == expected
    assert not any(parse(path, swap.applied_to(source.encode())).has_error for swap in found)


def test_the_rest_of_the_file_keeps_its_bytes():
    source = "\ufeff# café\r\nif not größe:\r\n    pass\r\n".encode()
    [swap] = swaps("a.py", source)
    assert (swap.line, swap.applied_to(source)) == (2, source.replace(b"not ", b""))
