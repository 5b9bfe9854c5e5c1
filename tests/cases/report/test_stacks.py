from faultlens.cases.report.stacks import frame_lines, is_folded
from faultlens.core.stacks.models import Frame, Raised, Stack


def raised(places):
    """A letter for each frame: `o` is the project's own, and `l` a library's."""
    frames = [Frame(f"{at}.py", n, "f", in_repo=at == "o") for n, at in enumerate(places, 1)]
    return Raised("KeyError", None, frames)


def test_the_projects_frames_are_shown_however_deep_they_lie():
    deep = raised("l" * 40 + "ollo" + "l" * 5)
    assert is_folded(Stack([deep]))
    assert list(frame_lines(deep)) == [
        "at f (l.py:1)",
        "... 39 frames outside the repository",
        "at f (o.py:41)",
        "at f (l.py:42)",
        "at f (l.py:43)",
        "at f (o.py:44)",
        "... 5 frames outside the repository",
    ]


def test_a_stack_with_no_frame_of_the_project_is_not_folded_and_says_what_is_cut():
    foreign = raised("l" * 35)
    assert not is_folded(Stack([foreign]))
    assert list(frame_lines(foreign))[-2:] == ["at f (l.py:30)", "... and 5 more"]
