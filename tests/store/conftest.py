import pytest

from faultlens.core.settings import Redaction
from faultlens.store.store import Store


@pytest.fixture
def store(home):
    """It starts with no warehouse at all."""
    return Store(home, Redaction())
