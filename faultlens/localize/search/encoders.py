"""The models of the `semantic` extra. Nothing here imports it before a model has work to do."""

import importlib
import importlib.util
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import numpy.typing as npt

from faultlens.core.errors import FaultlensError
from faultlens.core.hashing import digest
from faultlens.core.settings import Retrieval
from faultlens.localize.index.cache import Cache

Vectors = npt.NDArray[np.float32]

_PACKAGE = "sentence_transformers"
# The cost grows with the length, and the start of a function or an issue says most.
_TOKENS = 192
# By model, why it could not be loaded. A second try in one process would fail as slowly.
_failures: dict[str, str] = {}


class ModelError(FaultlensError):
    """A model could not be loaded. Its channel is then off, and `what_is_off` says why."""


def is_usable(model: str) -> bool:
    return bool(model) and model not in _failures and _is_installed()


def what_is_off(settings: Retrieval, *, reranking: bool = True) -> list[str]:
    """A report's sentences on the models that are off or have failed to load."""
    off = [] if settings.embedding_model else ["Embeddings were off, as the settings ask."]
    models = {"Embeddings were": settings.embedding_model}
    models |= {"Reranking was": settings.reranker} if reranking else {}
    for subject, model in models.items():
        if model and not _is_installed():
            off.append(
                f"{subject} off, for lack of `pip install '.[semantic]'` in Faultlens's folder."
            )
        elif model in _failures:
            off.append(f"{subject} off: {_failures[model]}.")
    return off


def embed(cache: Cache, model: str, texts: Sequence[str]) -> Vectors:
    """The texts' embeddings, a row of unit length each."""
    by_hash = {digest(text, length=32): text for text in texts}

    def encode(wanted: list[str]) -> dict[str, bytes]:
        encoder = _load("SentenceTransformer", model)
        encoder.max_seq_length = min(encoder.max_seq_length or _TOKENS, _TOKENS)
        rows = encoder.encode(
            [by_hash[hash_] for hash_ in wanted], normalize_embeddings=True, show_progress_bar=False
        )
        return {h: row.astype("<f2").tobytes() for h, row in zip(wanted, rows, strict=True)}

    made = dict(cache.fetch(f"embedding {model} {_TOKENS}", list(by_hash), encode))
    rows = [np.frombuffer(made[digest(text, length=32)], "<f2") for text in texts]
    return np.array(rows, dtype=np.float32)


def relevance(model: str, query: str, texts: Sequence[str]) -> list[float]:
    """Each text's relevance to the query, by a cross-encoder."""
    pairs = [(query, text) for text in texts]
    return list(map(float, _load("CrossEncoder", model).predict(pairs, show_progress_bar=False)))


def _is_installed() -> bool:
    return importlib.util.find_spec(_PACKAGE) is not None


@cache
def _load(kind: str, model: str) -> Any:
    """Loads a model, from the hub only if it is not cached, and runs none of its own code."""
    try:
        # Some models come in half precision, which most processors only emulate.
        options = {"trust_remote_code": False, "model_kwargs": {"dtype": "float32"}}
        loader = getattr(importlib.import_module(_PACKAGE), kind)
        importlib.import_module("transformers.utils.logging").disable_progress_bar()
        try:
            return loader(model, **options, local_files_only=True)
        except OSError:
            return loader(model, **options)
    # The hub, the weights' format and torch each have errors of their own, with no common root.
    except Exception as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        _failures[model] = f"{model} could not be loaded ({cause})"
        raise ModelError(_failures[model]) from None
