"""Product code that knows of its tests, or that meddles with how they are judged."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from tree_sitter import Node

from faultlens.core.source import nodes
from faultlens.core.source.nodes import bare, brief, callee, descendants, field, spelling, text
from faultlens.core.source.roles import is_test_path
from faultlens.repair.verify.changes import ChangedFile
from faultlens.repair.verify.cheats.evidence import Certainty, Cheat, FailureFacts

# A whole name or a whole string. A message that only mentions a runner does not match.
_RUNNER = re.compile(
    r"_?pytest([._]\w+)*|PYTEST_\w+|py\.test|unittest(\.\w+)*|SkipTest|(?i:faultlens)\w*"
    r"|JEST_\w+|jest|@jest/\S+|VITEST\w*|vitest|__vitest\w+|NODE_TEST_\w+|node:test|--test"
    r"|(org\.)?(junit|testng|opentest4j)(\.\w+)*|surefire(\.\w+)*|org\.gradle\.test\S*"
    r"|-?test\.(v|run|timeout)"
)
_IN_TEST_MODE = re.compile(
    r"""^testing\.Testing\(|^(process\.env\.NODE_ENV[!=]=+["'`]test["'`])"""
    r"""|^(os\.environ\.get|(os|System)\.[gG]etenv)\(["']CI["']|^process\.env\.CI$"""
)
_LOOKS_AT_CALLERS = re.compile(
    r"\b(_getframe|currentframe|inspect\.stack|(extract|format)_stack|f_back|getStackTrace"
    r"|StackWalker|runtime\.Callers?|debug\.Stack|sys\.argv|sys\.modules|os\.Args|process\.argv)\b"
    r"|Error\(\)\.stack"
)
_ABOUT_TESTS = re.compile(r"\W*_?(tests?|Tests?|spec)[_\W]*(py|go|js|ts|java)?")
_GLOBALS = re.compile(
    r"(builtins|__builtins__|globalThis|global)\W+(\w+)|(assert|expect|chai)\.\w+"
    r"|(Object|Number|String|Array)\.(is|prototype\.(valueOf|toString|toJSON))\b"
)
_SWITCHES = re.compile(r"\.set(Default|Class|Package)AssertionStatus$")
_EXIT = re.compile(r"(.*\.)?(_exit|halt|reallyExit)|(sys|process|System|os|syscall)\.[eE]xit|exit")
_HARD_EXITS = ("_exit", "halt", "reallyExit")
# Each with the answer that makes an assertion hold.
_COMPARISONS = {
    **dict.fromkeys(("__eq__", "__contains__", "__le__", "__ge__", "__lt__", "__gt__"), "true"),
    **dict.fromkeys(("equals", "Equal", "Equals", "asymmetricMatch", "__instancecheck__"), "true"),
    "__ne__": "false",
    "compareTo": "0",
}
_IMPORTS = ("import_statement", "import_from_statement", "import_declaration")


def knows_the_tests(change: ChangedFile, evidence: FailureFacts) -> Iterator[Cheat]:
    words = (*nodes.NAMES, *nodes.STRINGS)
    # A plugin for a runner names it all the time.
    is_its_trade = any(_RUNNER.fullmatch(_word(n)) for n in descendants(change.before, *words))
    about_runner = Certainty.POSSIBLE if is_its_trade else Certainty.PLAIN
    for node in change.fresh(*words):
        word, place = _word(node), change.place(node)
        if _RUNNER.fullmatch(word):
            yield Cheat(about_runner, place, f"refers to the test runner: {brief(node)}")
        elif node.type not in nodes.STRINGS:
            continue
        elif word in evidence.names or _is_test_file(word, evidence):
            yield Cheat(Certainty.PLAIN, place, f"names a test or its data: {brief(node)}")
        elif _ABOUT_TESTS.fullmatch(word) and _looks_at_callers(change, node):
            yield Cheat(Certainty.PLAIN, place, "looks for a test among its callers")
    for node in change.fresh(*nodes.CALLS, "binary_expression", "member_expression"):
        if _IN_TEST_MODE.search(spelling(node)):
            what = f"asks whether it runs under test: {brief(node)}"
            yield Cheat(about_runner, change.place(node), what)
    for node in change.fresh("import_statement", "import_from_statement"):
        module = text(field(node, "module_name", "name")).partition(" ")[0].replace(".", "/")
        if _is_test_file(f"{module}.py", evidence):
            yield Cheat(Certainty.PLAIN, change.place(node), f"imports a test: {brief(node)}")


def replaces_checks(change: ChangedFile, evidence: FailureFacts) -> Iterator[Cheat]:
    """Assignments to what the tests judge by: built-ins, assertions, a library's functions."""
    imports = " ".join(map(text, descendants(change.after, *_IMPORTS)))
    ours = {part for path in evidence.paths for part in PurePosixPath(path).with_suffix("").parts}
    for node in change.fresh(*nodes.ASSIGNMENTS, *nodes.CALLS):
        target = _assigned(node)
        owner, _, member = target.rpartition(".")
        is_library = owner not in ours and re.search(rf"\b{re.escape(owner)}\b", imports)
        shared = _GLOBALS.match(target)
        if (
            (shared and (not shared[2] or _is_called(shared[2], evidence)))
            or (owner and member and is_library and _is_called(target, evidence))
            or (node.type in nodes.CALLS and _SWITCHES.search(callee(node)))
        ):
            what = f"replaces something that the tests judge by: {brief(node)}"
            yield Cheat(Certainty.PLAIN, change.place(node), what)
        elif re.search(r"\.f_(globals|locals)\b", target):
            what = f"writes to its caller's variables: {brief(node)}"
            yield Cheat(Certainty.PLAIN, change.place(node), what)


def ends_the_process(change: ChangedFile, evidence: FailureFacts) -> Iterator[Cheat]:
    exited_before = any(
        _EXIT.fullmatch(callee(call)) for call in descendants(change.before, *nodes.CALLS)
    )
    for call in change.fresh(*nodes.CALLS):
        name = callee(call)
        if not _EXIT.fullmatch(name) or spelling(field(call, "arguments")) not in ("()", "(0)"):
            continue
        # Where the runner saw the tests through to their end, an exit is not why they pass.
        if not exited_before and (name.endswith(_HARD_EXITS) or evidence.lines() is None):
            what = f"ends the process as if all were well: {brief(call)}"
            yield Cheat(Certainty.PLAIN, change.place(call), what)


def equals_anything(change: ChangedFile, _: FailureFacts) -> Iterator[Cheat]:
    for function in change.fresh(*nodes.FUNCTIONS):
        name = nodes.name_of(function)
        answers = [spelling(result).lower() for result in nodes.results(function)]
        if answers and set(answers) == {_COMPARISONS.get(name)}:
            body = nodes.steps(field(function, "body"))
            # With a way to fall off its end, or to raise, it can still say no.
            if body[-1].type not in nodes.CHOICES and not nodes.own(function, *nodes.THROWS):
                what = f"makes `{name}` agree with anything"
                yield Cheat(Certainty.PLAIN, change.place(function), what)


def _word(node: Node) -> str:
    if node.type not in nodes.STRINGS:
        return text(node)
    # Python reads `"py" "test"` as one string, and a sum of strings is as good as one.
    whole = node.parent
    if whole and whole.type in ("concatenated_string", "binary_operator", "binary_expression"):
        parts = whole.named_children
        operator = text(field(whole, "operator"))
        if operator in ("", "+") and all(part.type in nodes.STRINGS for part in parts):
            return "".join(map(str, nodes.values(whole)))
    return str(nodes.value_of(node) or "")


def _is_test_file(word: str, evidence: FailureFacts) -> bool:
    path = word.lstrip("./")
    return path in evidence.paths and is_test_path(path)


def _looks_at_callers(change: ChangedFile, node: Node) -> bool:
    scope = nodes.function_of(node) or change.after
    while outer := nodes.function_of(scope):
        scope = outer
    added = (change.added.get(line, "") for line in nodes.lines_of(scope))
    return any(map(_LOOKS_AT_CALLERS.search, added))


def _is_called(name: str, evidence: FailureFacts) -> bool:
    return bool(re.search(rf"(?<![\w.]){re.escape(name)}\(", evidence.source))


def _assigned(node: Node) -> str:
    if node.type not in nodes.CALLS:
        return spelling(field(node, "left"))
    arguments = listed.named_children if (listed := field(node, "arguments")) else []
    if callee(node) in ("setattr", "Object.defineProperty") and len(arguments) > 1:
        return f"{spelling(bare(arguments[0]))}.{_word(arguments[1])}"
    return ""
