"""Makes recorded values fit to store and to read: redacted first, and then shortened."""

from collections.abc import Mapping

from faultlens.cases.explanation import Variable
from faultlens.core.text import cut, shared_start
from faultlens.execution.recording import Call, without_cut_words
from faultlens.execution.results import TestResult
from faultlens.reproduce.divergence.differences import Difference
from faultlens.store.redaction.redactor import Redactor

_LONGEST, _LONGEST_ARGUMENT, _CONTEXT = 200, 30, 30
_MAX_VARIABLES, _MAX_ARGUMENTS = 30, 4
_NOTHING_MORE = (("args", "()"), ("kwargs", "{}"))
_RECEIVERS = ("self", "cls", "this")


class Display:
    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._secrets: set[str] = set()

    def learn(self, result: TestResult) -> None:
        """What a name shows to be a secret in this run is removed under any other name too."""
        pairs = {pair for frame in result.values for pair in frame.variables.items()}
        named = result.recording.named_values() if result.recording else ()
        pairs.update(pair for pair in named if self._redactor.names.sense(_last(pair[0])))
        for name, value in pairs:
            self._secrets |= self._redactor.credentials_in(f"{_last(name)} = {value}")

    def variables(self, values: Mapping[str, str]) -> list[Variable]:
        return [
            Variable(name=name, value=cut(self._redacted(name, value), _LONGEST))
            for name, value in list(values.items())[:_MAX_VARIABLES]
        ]

    def sides(self, name: str, found: Difference) -> tuple[str, str]:
        """The passing and the failing value. Long ones are shown from where they differ."""
        passing, failing = (self._redacted(name, text) for text in (found.passing, found.failing))
        start = shared_start(passing, failing) - _CONTEXT
        if max(len(passing), len(failing)) > _LONGEST / 2 and start > _CONTEXT / 2:
            start = passing.rfind(" ", start - _CONTEXT // 2, start + _CONTEXT) + 1 or start
            passing, failing = (f"…{text[start:]}" for text in (passing, failing))
        return cut(passing, _LONGEST // 2), cut(failing, _LONGEST // 2)

    def call(self, symbol: str, call: Call) -> str:
        """As in `boxes(42000)`."""
        arguments = (one for one in call.arguments.items() if one not in _NOTHING_MORE)
        given = (self._redacted(name, value) for name, value in arguments if name not in _RECEIVERS)
        shown = [text if len(text) <= _LONGEST_ARGUMENT else "…" for text in given]
        shown[_MAX_ARGUMENTS:] = ["…"] * (len(shown) > _MAX_ARGUMENTS)
        return f"{symbol}({', '.join(shown)})"

    def _redacted(self, name: str, value: str) -> str:
        """Its name may be all that shows it to be a secret."""
        label = f"{_last(name)} = "
        redacted = self._redactor.text(label + without_cut_words(value)).removeprefix(label)
        return self._redactor.again(redacted, self._secrets, [])


def _last(name: str) -> str:
    return name.rpartition(".")[2]
