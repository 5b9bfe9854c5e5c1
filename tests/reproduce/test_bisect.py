"""A commit that is named as the culprit is the true one, whatever the history."""

import random

import pytest

from support.scripted import History, check, code, id_of
from support.tools import slow_but

STATES = {
    ".": "right", "x": "wrong", "c": "crashes", "?": "unloadable", "!": "unrunnable",
    "s": "skipped", "f": "flaky",
}  # fmt: skip
CHECKS = {"S": "strict", "w": "weak", "m": "mistaken", "-": None}


def line(states, checks=""):
    """A commit for each letter, oldest first. The test is strict unless `checks` say otherwise."""
    history = History()
    for state, kind in zip(states, checks.ljust(len(states), "S"), strict=True):
        history.add(code("fee", STATES[state.lower()]) | check("fee", CHECKS[kind]))
    return history


def culprit_of(case, commits):
    return case.culprit and commits.index(case.culprit.commit)


@pytest.mark.parametrize(
    ("states", "checks", "culprit"),
    [
        *(("." * at + "x" * (9 - at), "", at) for at in range(1, 9)),
        pytest.param("." * 70 + "x" * 130, "", 70, id="long"),
        # It broke, was fixed and broke again. Every commit also adds to a file of notes.
        (".xxxxx.xxx", "", 7),
        ("..xxxxxxxxxx.xxx", "", 13),
        (".x.x.x.xxxx", "", 7),
        # Commits that say nothing are passed over.
        (".x?xx", "", 1),
        ("..x!!x", "", 2),
        (".xccx", "", 1),
        (".xssx", "", 1),
        ("??.xx", "", 3),
        # The commit that adds or tightens a test is not blamed for what that finds.
        (".xxx", "---S", 1),
        (".xxx", "wwwS", 1),
        ("..xxxx", "--wwSS", 2),
        # A wrong change to the test is.
        ("....", "SSmm", 2),
    ],
)
def test_the_culprit_is_found(investigate, states, checks, culprit):
    case, commits = investigate(line(states, checks), ["fee"])
    assert (case.verdict, culprit_of(case, commits)) == ("reproduced", culprit)
    assert (case.culprit.parent, case.culprit.runs) == (commits[culprit - 1], 10)


@pytest.mark.parametrize("edits", [9, 40])
def test_a_break_that_was_fixed_after_many_edits_of_its_file_is_not_blamed(investigate, edits):
    history = line(".x")
    for number in range(edits):
        history.add({"fee.py": f'STATE = "wrong"\n\n\n# Edit {number}\n'})
    history.add(code("fee", "right"))
    again = history.add(code("fee", "wrong"))
    history.add({})
    assert culprit_of(*investigate(history, ["fee"], good=0)) == again


def test_a_break_whose_lines_were_rewritten_is_blamed_after_many_other_commits(investigate):
    history = line(".x")
    history.add({"fee.py": 'STATE = "wrong"  # As agreed\n'})
    for number in range(75):
        history.add({"other.py": f'EDIT = "{number}"\n'})
    case, commits = investigate(history, ["fee"], good=0)
    assert culprit_of(case, commits) == 1 and len(case.bisection.steps) < 16


@pytest.mark.parametrize("later", [0, 20])
def test_the_parent_of_a_commit_that_rewrote_the_break_is_tried(investigate, later):
    history = line(".x")
    for number in range(20):
        parent = history.add({"other.py": f'EDIT = "{number}"\n'})
    history.add({"fee.py": 'STATE = "wrong"  # As agreed\n'})
    for number in range(later):
        history.add({"other.py": f'EDIT = "-{number}"\n'})
    case, commits = investigate(history, ["fee"], good=0)
    assert commits[parent] in [step.commit for step in case.bisection.steps]


def test_there_is_no_culprit_when_too_many_commits_may_have_fixed_it(investigate):
    history = line(".x")
    for number in range(75):
        history.add({"fee.py": f'STATE = "wrong"  # Edit {number}\n'})
    case, commits = investigate(history, ["fee"], good=0)
    assert (case.culprit, case.suspect_commits[0].commit) == (None, commits[1])


@pytest.mark.parametrize(("topic", "culprit"), [("..", 4), (".x", 2)])
def test_a_test_that_came_with_a_branch_is_bisected_along_it(investigate, topic, culprit):
    history = History()
    history.add({})
    for state in topic:
        tip = history.add(code("fee", STATES[state]) | check("fee", "strict"))
    main = history.add({}, 0)
    history.add(code("fee", "wrong") | check("fee", "strict"), main, tip)
    history.add({})
    case, commits = investigate(history, ["fee"])
    assert (culprit_of(case, commits), case.culprit.parent) == (culprit, commits[culprit // 2])


def test_a_merge_is_not_blamed_for_a_first_parent_that_has_the_test_and_cannot_run_it(investigate):
    history = line(".x?")
    history.add(code("fee", "wrong"), 2, history.add({}, 0))
    assert culprit_of(*investigate(history, ["fee"])) in (None, 1)


@pytest.mark.parametrize("between", "?!cs")
def test_there_is_no_culprit_when_its_parent_says_nothing(investigate, between):
    case, commits = investigate(line(f"..{between}xx"), ["fee"])
    assert (case.culprit, case.bisection.candidates) == (None, [commits[3], commits[2]])
    assert "skipped" in [step.result for step in case.bisection.steps]


@pytest.mark.parametrize(
    ("states", "checks", "reason"),
    [
        ("x", "", "never have passed"),
        ("xxxx", "", "may be an installed package"),
        ("xx", "-S", "never have passed"),
        ("???xx", "", "cannot be tested"),
        (".fx", "", "does not come out the same each time"),
        (".ffffxx", "", "does not come out the same each time"),
    ],
)
def test_there_is_no_culprit_without_a_commit_that_always_passes(
    investigate, states, checks, reason
):
    case, _ = investigate(line(states, checks), ["fee"])
    assert (case.verdict, case.culprit) == ("reproduced", None)
    assert reason in case.bisection.reason


@pytest.mark.parametrize("odd_one", range(11))
@pytest.mark.parametrize(("side", "other"), [("before", "wrong"), ("after", "right")])
def test_one_odd_run_in_ten_on_either_side_is_enough_to_name_none(
    investigate, side, other, odd_one
):
    history = History()
    for state in ("before", "after", "wrong"):
        history.add(code("fee", state) | check("fee", "strict"))

    def script(run):
        usual = "right" if run.state == "before" else "wrong"
        return other if (run.state, run.number) == (side, odd_one) else usual

    case, commits = investigate(history, ["fee"], script)
    assert culprit_of(case, commits) == (1 if odd_one == 10 else None)


def test_a_good_commit_that_fails_too_points_outside_the_repository(investigate):
    case, _ = investigate(line(".xx"), ["fee"], good=1)
    assert case.culprit is None
    assert [entry.status for entry in case.bisection.ledger] == ["supported", "open"]


def test_a_good_commit_may_fail_in_the_form_that_the_test_had_there(investigate):
    assert culprit_of(*investigate(line(".xx", "mmS"), ["fee"], good=0)) == 1


@pytest.mark.parametrize(
    ("base", "topic", "main", "merged", "culprit"),
    [
        pytest.param(".", ".xx", "..", "x", 2, id="in the branch"),
        pytest.param(".", "..", ".x", "x", 4, id="on the main line"),
        pytest.param(".", "..", "..", "x", 5, id="in the merge alone"),
        pytest.param(".x", "x", ".", "x", 4, id="the merge loses a fix"),
        pytest.param(".", "x.x", ".", "x", 3, id="twice in the branch"),
        pytest.param(".", "x.", ".", "x", 4, id="fixed in the branch"),
    ],
)
def test_the_culprit_is_found_across_a_merge(investigate, base, topic, main, merged, culprit):
    history, tips = line(base), []
    for branch in (main, topic)[::-1]:
        tip = len(base) - 1
        for state in branch:
            tip = history.add(code("fee", STATES[state]), tip)
        tips.insert(0, tip)
    history.add(code("fee", STATES[merged]), *tips)
    assert culprit_of(*investigate(history, ["fee"])) == culprit


@pytest.mark.parametrize("failing", [["fee", "tax"], ["tax", "fee"]])
def test_a_culprit_is_named_only_for_the_tests_that_it_broke(investigate, failing):
    history = line(".")
    history.add(code("tax", "right") | check("tax", "strict"))
    broke = {module: history.add(code(module, "wrong")) for module in ("fee", "tax")}
    case, commits = investigate(history, failing)
    assert culprit_of(case, commits) == broke[failing[0]]
    assert [target.test for target in case.targets] == [id_of(failing[0])]


@pytest.mark.parametrize("failing", [["fee", "new"], ["new", "fee"]])
def test_a_new_test_that_passes_nowhere_does_not_hide_an_older_ones_culprit(investigate, failing):
    history = line("..")
    broke = history.add(code("fee", "wrong") | code("new", "wrong") | check("new", "strict"))
    history.add({})
    case, commits = investigate(history, failing)
    assert (culprit_of(case, commits), case.bisection.tests) == (broke, [id_of("fee")])


def generated(seed):
    """Some fifteen commits with merges, which end with the tests of up to three modules failing.

    Returns the history and those modules.
    """
    luck, history = random.Random(seed), History()
    modules = luck.sample(["fee", "net", "tax"], luck.choice([1, 1, 2, 3]))
    troubles = luck.sample(["crashes", "unloadable", "skipped", "flaky"], luck.choice([0, 1, 2]))

    def change():
        module = luck.choice(modules)
        state = luck.choice(["right", "wrong"] * 2 + troubles)
        kind = luck.choice(["strict", "strict", "weak"])
        both = code(module, state) | check(module, "strict")
        return luck.choice([{}, {}, both, check(module, kind), *[code(module, state)] * 3])

    start = {}
    for module in modules:
        start |= code(module, "right") | check(module, luck.choice(["strict", "strict", None]))
    tip = history.add(start)
    for _ in range(luck.randint(2, 8)):
        if luck.random() < 0.25:
            base = side = luck.choice([tip, *history.parents[tip][:1]])
            for _ in range(luck.randint(1, 3)):
                side = history.add(change(), side)
            brought = dict(history.files[side].items() - history.files[base].items())
            tip = history.add(brought | luck.choice([{}, {}, change()]), tip, side)
        else:
            tip = history.add(change(), tip)
    last = [make(m, to) for m in modules for make, to in ((code, "wrong"), (check, "strict"))]
    for changes in luck.sample(last, len(last)):
        history.add(changes)
    return history, modules


def is_origin(history, module, commit):
    """Whether the module went wrong there, and the fault came down to the last commit unfixed."""

    def is_right(at):
        return history.says(at, code(module, "right"))

    def descends(at):
        return not is_right(at) and (at == commit or any(map(descends, history.parents[at])))

    is_wrong = history.says(commit, code(module, "wrong"))
    parent = history.parents[commit][0]
    return is_wrong and is_right(parent) and descends(len(history.files) - 1)


@pytest.mark.parametrize("seed", slow_but(range(400), range(70)))
def test_a_named_culprit_is_a_true_one(investigate, seed):
    history, modules = generated(seed)
    case, commits = investigate(history, modules)
    assert case.verdict == "reproduced"
    if case.culprit:
        blamed = [m for m in modules if id_of(m) in [target.test for target in case.targets]]
        assert blamed
        assert [m for m in blamed if not is_origin(history, m, culprit_of(case, commits))] == []
    else:
        # Only commits that say nothing, or say it unsteadily, excuse that.
        states = {text for files in history.files for text in files.values() if "STATE" in text}
        assert len(states) > 2, case.bisection.reason
