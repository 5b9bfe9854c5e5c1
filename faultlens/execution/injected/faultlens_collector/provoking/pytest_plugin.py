"""Tells the provocation where each of pytest's tests begins and ends. PYTEST_DONT_REWRITE"""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

from faultlens_collector import provoking
from faultlens_collector.observer import Observer
from faultlens_collector.provoking import unittest_hook
from faultlens_collector.provoking.again import run_first, start_twice
from faultlens_collector.provoking.draws import Draws
from faultlens_collector.provoking.state import State
from faultlens_collector.pytest_plugin import id_of

assert provoking.current
_provocation = provoking.current
unittest_hook.is_pytests = True


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: Any) -> Generator[None, Any, None]:
    start_twice(_provocation)
    early_config.known_args_namespace.no_cov = True
    yield


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_cmdline_main(config: Any) -> Generator[None, Any, None]:
    options, draws = config.option, _provocation.sources.get("draws")
    # Its tracer would displace ours, and one test would miss its threshold.
    options.no_cov = True
    if "order" in _provocation.words and hasattr(options, "numprocesses"):
        options.numprocesses, options.dist, options.tx = 0, "no", []
    seed = _provocation.words.get("shuffle")
    if isinstance(draws, Draws) and getattr(options, "randomly_seed", None) == "default":
        draws.is_reseeded_at_random, options.randomly_reset_seed = True, bool(seed)
    if seed:
        options.randomly_seed, options.random_order_seed = int(seed), seed
    yield


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_collection_modifyitems(config: Any, items: list[Any]) -> Generator[None, Any, None]:
    yield
    if "order" in _provocation.words:
        places = {test: at for at, test in enumerate(Observer.selected or config.args)}
        items.sort(key=lambda item: places.get(id_of(item), -1))


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_protocol(item: Any) -> Generator[None, Any, None]:
    Observer.hide_from_children()
    # With its parent as the next item, fixtures of a wider scope stay set up.
    run_first(_provocation, id_of(item), lambda: _run_quietly(item))
    _provocation.begin(id_of(item))
    yield
    _provocation.end()


@pytest.hookimpl(hookwrapper=True)
def pytest_fixture_setup(fixturedef: Any, request: Any) -> Generator[None, Any, None]:
    state = _provocation.sources.get("state")
    files = set(state.files) if isinstance(state, State) else set()
    outcome = yield
    if isinstance(state, State) and fixturedef.scope != "function" and not outcome.excinfo:
        state.add_fixture(fixturedef.argname, outcome.get_result(), files)
    elif isinstance(state, State) and hasattr(request, "param"):
        state.add_parameter(fixturedef.argname, request.param)


def _run_quietly(item: Any) -> None:
    runtestprotocol(item, log=False, nextitem=item.parent)
    # Each run of a method gets an instance of its own.
    if item.cls and vars(item).get("_instance") is not None:
        del item._instance
        item._obj = None
