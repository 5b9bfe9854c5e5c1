"""Tells each suspect of the static analysis alerts in its code. They change no score."""

from collections.abc import Iterable
from typing import Any

from faultlens.cases.ranking import Suspect
from faultlens.core.source.symbols import MODULE
from faultlens.core.text import count
from faultlens.localize.ranking.inputs import RankingInputs

_GRAVEST_FIRST = ("error", "warning", "note")
# Summaries show three reasons, and the first stands for what was measured.
_PLACE = 2


def alerts_beside(inputs: RankingInputs, suspects: Iterable[Suspect]) -> list[dict[str, Any]]:
    """Those in the suspects' files."""
    paths = sorted({suspect.path for suspect in suspects})
    where = {"repo": inputs.case.subject.repo, "commit": inputs.commit, "paths": paths}
    return inputs.store.warehouse.rows("static_alerts_at", **where) if paths else []


def with_static_alerts(
    inputs: RankingInputs, suspects: list[Suspect], alerts: list[dict[str, Any]]
) -> list[Suspect]:
    """One more reason for each: the alert on its line, or else the gravest and nearest one."""

    def told(suspect: Suspect) -> Suspect:
        def is_in(line: int) -> bool:
            """An alert in a method or an inner function belongs to that one."""
            symbol = inputs.outline(suspect.path).at(line)
            is_its_own = suspect.symbol in (symbol.name if symbol else MODULE, MODULE)
            return suspect.first_line <= line <= suspect.last_line and is_its_own

        own = [it for it in alerts if it["path"] == suspect.path and is_in(it["line"])]
        if not own:
            return suspect
        first = min(
            own,
            key=lambda it: (
                not it["line"] <= suspect.line <= it["end_line"],
                _GRAVEST_FIRST.index(it["level"]),
                abs(it["line"] - suspect.line),
            ),
        )
        message = first["message"].strip().partition("\n")[0][:200]
        more = f" (and {count(len(own) - 1, 'more alert')})" if len(own) > 1 else ""
        what = first["rule"] or "an alert"
        reason = f"{first['tool']} reports {what} at line {first['line']}: {message}{more}"
        reasons = [*suspect.reasons[:_PLACE], reason, *suspect.reasons[_PLACE:]]
        return suspect.model_copy(update={"reasons": reasons})

    return list(map(told, suspects))
