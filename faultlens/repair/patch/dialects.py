"""How each language spells what the fix templates write. `{}` stands for an expression."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Dialect:
    name: str
    both: str = "&&"
    either: str = "||"
    negation: str = "!{}"
    is_absent: str = "{} == null"
    is_present: str = "{} != null"
    is_empty: tuple[str, ...] = ()
    equals: str = "=="
    largest: str = "Math.max"
    smallest: str = "Math.min"
    magnitude: str = "Math.abs"
    # What ends a statement.
    end: str = ";"
    branch: str = "if ({}) {{"
    # Whether any value can stand as a condition.
    has_truthiness: bool = False
    # Operators that take each other's place, beyond those of `code.swaps`.
    arithmetic: tuple[str, ...] = ("+", "-", "*", "/", "%")
    # What a function may answer when it has nothing to work on.
    nothings: tuple[str, ...] = ()


_SCRIPT = Dialect(
    "javascript",
    is_empty=("{}.length === 0",),
    equals="===",
    has_truthiness=True,
    nothings=("null", "0", "[]", "false", '""'),
)
DIALECTS = {
    "python": Dialect(
        "python",
        both="and",
        either="or",
        negation="not {}",
        is_absent="{} is None",
        is_present="{} is not None",
        is_empty=("not {}",),
        largest="max",
        smallest="min",
        magnitude="abs",
        end="",
        branch="if {}:",
        has_truthiness=True,
        arithmetic=("+", "-", "*", "/", "//", "%", "**"),
        nothings=("None", "0", "[]", "False", '""'),
    ),
    "java": Dialect(
        "java", is_empty=("{}.isEmpty()", "{}.length == 0"), nothings=("null", "0", "false", '""')
    ),
    "go": Dialect(
        "go",
        is_absent="{} == nil",
        is_present="{} != nil",
        is_empty=("len({}) == 0",),
        largest="max",
        smallest="min",
        magnitude="math.Abs",
        end="",
        branch="if {} {{",
        nothings=("nil", "0", "false", '""'),
    ),
    "javascript": _SCRIPT,
    "typescript": _SCRIPT,
}
