"""The errors that end a conversation with a model, or decline one of its replies."""

from faultlens.cases.llm_exchange import Ending


class EndedError(Exception):
    """The model is asked no more. The message says why, to the user."""

    def __init__(self, ending: Ending, reason: str) -> None:
        super().__init__(reason)
        self.ending = ending


class DeclinedError(Exception):
    """What the model asked for or proposed will not do. The message says why, to the model."""

    def __init__(self, reason: str, diff: str = "") -> None:
        super().__init__(reason)
        self.diff = diff
