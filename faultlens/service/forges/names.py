"""The names of builds. Of one commit's builds with the same name, only the latest counts."""

from collections.abc import Iterable


def build_name(name: str, event: str | None) -> str:
    return f"{name} (on {event})" if event else name


def unpassed(builds: Iterable[tuple[int, str, bool]]) -> list[str]:
    """The names whose latest build is in the way, from each build's id, name and whether it is."""
    latest = {name: is_in_the_way for _, name, is_in_the_way in sorted(builds)}
    return sorted(name for name, is_in_the_way in latest.items() if is_in_the_way)
