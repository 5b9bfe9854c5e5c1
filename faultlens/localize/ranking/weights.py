"""The signals' weights and the confidence's calibration, fitted by `faultlens eval fit`."""

from functools import cache
from pathlib import Path
from typing import Annotated

import numpy as np
import numpy.typing as npt
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from faultlens.core.atomic_write import write_file
from faultlens.core.errors import InputError
from faultlens.core.home import Home
from faultlens.localize.ranking.inputs import EvidenceKind
from faultlens.localize.ranking.signals import REMOVED, SIGNALS

Finite = Annotated[float, Field(allow_inf_nan=False)]
Floats = npt.NDArray[np.float64]


class Weights(BaseModel):
    """The weights and calibration for one `EvidenceKind`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    # A signal that is not listed, or has 0, is off.
    signals: dict[str, Annotated[Finite, Field(ge=0)]]
    # From the first suspect's lead to the log-odds that it is faulty. None if never measured.
    calibration: tuple[Finite, Finite] | None = None

    def confidence(self, scores: Floats) -> float | None:
        """The chance that the first suspect is faulty, from each function's weighted sum."""
        if not self.calibration or not len(scores):
            return None
        slope, intercept = self.calibration
        return round(float(1 / (1 + np.exp(-slope * lead(scores) - intercept))), 3)


WEIGHTS_FILE = TypeAdapter(dict[EvidenceKind, Weights])


def lead(scores: Floats) -> float:
    """The log-odds of the best against all the others, which is what the weights are fitted to."""
    share = 1 / np.exp(scores - scores.max()).sum()
    return float(np.log(share / max(1 - share, 0.02)))


def weights_in(home: Home) -> dict[EvidenceKind, Weights]:
    """The weights in force: the user's own, and the packaged ones where those have none."""
    return packaged() | {kind: _without_removed(own) for kind, own in _own(home).items()}


def ignored_weights(home: Home, evidence_kind: EvidenceKind) -> list[str]:
    """The removed signals to which the user's file gives a weight."""
    own = _own(home).get(evidence_kind)
    return _removed(own) if own else []


def save_weights(home: Home, weights: dict[EvidenceKind, Weights]) -> None:
    write_file(home.weights, WEIGHTS_FILE.dump_json(_own(home) | weights, indent=2))


def _own(home: Home) -> dict[EvidenceKind, Weights]:
    own = read_weights(home.weights) if home.weights.exists() else {}
    for evidence_kind, weights in own.items():
        # A misspelt signal would otherwise simply be off.
        if unknown := weights.signals.keys() - SIGNALS.keys() - REMOVED:
            raise InputError(
                home.weights, f"{evidence_kind}.signals: there is no signal {min(unknown)!r}"
            )
    return own


def _removed(weights: Weights) -> list[str]:
    return sorted(name for name in REMOVED if weights.signals.get(name))


def _without_removed(weights: Weights) -> Weights:
    kept = {name: weight for name, weight in weights.signals.items() if name not in REMOVED}
    # The calibration was made for scores that those signals had a share in.
    return Weights(signals=kept, calibration=None if _removed(weights) else weights.calibration)


@cache
def packaged() -> dict[EvidenceKind, Weights]:
    return read_weights(Path(__file__).with_name("weights.json"))


def read_weights(file: Path) -> dict[EvidenceKind, Weights]:
    try:
        return WEIGHTS_FILE.validate_json(file.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(file, "not UTF-8, which JSON requires") from None
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))
        raise InputError(file, ": ".join(filter(None, [place, problem["msg"]]))) from None
