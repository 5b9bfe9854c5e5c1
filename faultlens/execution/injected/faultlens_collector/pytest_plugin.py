"""The pytest plugin, for pytest 3 and later. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import os
import traceback
from collections import Counter
from collections.abc import Generator
from functools import partial
from typing import Any

import pytest
from _pytest.assertion import rewrite

from faultlens_collector import provoking
from faultlens_collector.observer import Observer

_NO_TESTS = 5
# Of one type of exception from one line.
_LONG_TRACEBACKS = 3
_HAS_PATHLIB_HOOKS = int(pytest.__version__.split(".")[0]) >= 7

pytest_plugins = ["faultlens_collector.provoking.pytest_plugin"] if provoking.current else []


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: Any) -> Generator[None, Any, None]:
    observer = Observer.claim("pytest")
    if not observer:
        yield
        return
    # pytest-cov starts in this same hook, and would take the trace function from us.
    early_config.known_args_namespace.no_cov = True
    early_config.pluginmanager.register(Recorder(observer, early_config), "faultlens-recorder")
    observer.begin("conftest.py", "file")
    observer.resume()
    outcome = yield
    observer.pause()
    error = outcome.excinfo and outcome.excinfo[1]
    if type(error).__name__ == "ConftestImportFailure":
        file = str(error.path)
        root = getattr(early_config, "rootpath", None) or early_config.rootdir
        name = os.path.relpath(file, str(root))
        observer.finish(name, "errored", scope="file", file=file, error=_unwrapped(error))
    if error:
        observer.close()
    observer.emit("idle")


def pytest_configure(config: Any) -> None:
    # The workers of xdist may skip the hook above.
    observer = Observer.claim("pytest")
    if observer:
        config.pluginmanager.register(Recorder(observer, config), "faultlens-recorder")


class Recorder:
    def __init__(self, observer: Observer, config: Any) -> None:
        self._observer = observer
        self._config = config
        self._verdict: dict[str, Any] = {}
        self._raised: Counter[object] = Counter()
        if observer.tracer:
            observer.tracer.overlook(rewrite, "_saferepr")
            observer.tracer.overlook(rewrite, "_call_reprcompare")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Generator[None, Any, None]:
        options = config.option
        # Every test must have its say, whatever happens to the others.
        options.maxfail, options.continue_on_collection_errors = 0, True
        options.stepwise = options.lf = options.usepdb = options.looponfail = False
        options.no_cov = True
        if self._observer.selects:
            # The other styles parse the source of every frame, for text that nobody will read.
            options.tbstyle = "native"
        if self._observer.selects and hasattr(options, "numprocesses"):
            options.numprocesses, options.dist, options.tx = 0, "no", []
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection(self) -> Generator[None, Any, None]:
        # The controller of xdist runs no tests, and may yet have to start another worker.
        if not self._config.pluginmanager.hasplugin("dsession"):
            self._observer.hide_from_children()
        yield
        # Said early too, in case the run does not live to its end.
        self._observer.report_imports()

    if _HAS_PATHLIB_HOOKS:

        def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
            return self._ignores(collection_path)

    else:

        def pytest_ignore_collect(self, path: Any) -> bool | None:  # type: ignore[misc]
            return self._ignores(path)

    def _ignores(self, path: Any) -> bool | None:
        """Importing only the files of the selected tests is most of what makes a rerun quick."""
        root = getattr(self._config, "rootpath", None) or self._config.rootdir
        file, plan = os.path.relpath(str(path), str(root)), self._observer.plan
        if file in plan["done"]:
            return True
        if not self._observer.selects or not file.endswith(".py") or file.endswith("__init__.py"):
            return None
        named = any(test.partition("::")[0] == file for test in plan["select"] + plan["prefixes"])
        return None if named or self._observer.wants(file) else True

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Generator[None, Any, None]:
        name = id_of(collector)
        self._observer.begin(name, "file")
        self._observer.resume()
        outcome = yield
        self._observer.pause()
        report = None if outcome.excinfo else outcome.get_result()
        if report is None or report.failed:
            caught = getattr(getattr(report, "call", None), "excinfo", None)
            error = outcome.excinfo[1] if report is None else caught and caught.value
            self._observer.finish(
                name,
                "errored",
                scope="file",
                file=_file(collector),
                error=error and _unwrapped(error),
                is_doctest="Doctest" in type(collector).__name__,
                summary="collection failure",
                details=report and str(report.longrepr),
            )
        self._observer.emit("idle")

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        items[:] = [item for item in items if self._observer.wants(id_of(item))]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool | None:
        if self._observer.plan["trials"]:
            from faultlens_collector.repeating import repeat

            items = {id_of(item): item for item in session.items}
            repeat(self._observer, items, lambda tests: _run_in_turn([items[t] for t in tests]))
            return True
        if not self._observer.plan["screen"]:
            return None
        from faultlens_collector.screening import screen

        screen(self._observer, {id_of(i): partial(_run_tersely, i) for i in session.items})
        return True

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: Any) -> Generator[None, Any, None]:
        self._verdict = {"outcome": "skipped"}
        self._observer.begin(id_of(item))
        yield from self._observe()

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Generator[None, Any, None]:
        yield from self._observe()

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_teardown(self) -> Generator[None, Any, None]:
        yield from self._observe()

    def _observe(self) -> Generator[None, Any, None]:
        self._observer.resume()
        yield
        self._observer.pause()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, None]:
        options = self._config.option
        style = options.tbstyle
        if call.excinfo and self._is_repeat(call.excinfo):
            options.tbstyle = "native"
        outcome = yield
        options.tbstyle = style
        report = outcome.get_result()
        # The first failure stands: a later subtest or a clean teardown does not undo it.
        if self._verdict.get("outcome") not in ("failed", "errored"):
            if report.failed:
                crash = getattr(report.longrepr, "reprcrash", None)
                # A doctest's exception names only the docstring. Its report names the example.
                is_example = hasattr(report.longrepr, "reprlocation_lines")
                self._verdict = {
                    "outcome": "failed" if call.when == "call" else "errored",
                    "error": None if is_example else call.excinfo and call.excinfo.value,
                    "values": self._observer.see(call.excinfo and call.excinfo.value),
                    "summary": crash.message if crash else str(report.longrepr),
                    "details": str(report.longrepr),
                }
            elif call.when == "call":
                self._verdict = {"outcome": report.outcome}
        if call.when == "teardown":
            line = item.location[1]
            line = None if line is None else line + 1
            self._observer.finish(
                id_of(item),
                file=_file(item),
                line=line,
                is_doctest=hasattr(item, "dtest"),
                **self._verdict,
            )
            self._verdict = {}

    def pytest_runtest_logreport(self, report: Any) -> None:
        # Without a verdict it is xdist's controller, which hears of its workers' tests.
        if self._verdict and hasattr(report, "context") and not report.skipped:
            self._observer.note_subtest(report.head_line.partition(" ")[2], report.passed)

    def _is_repeat(self, caught: Any) -> bool:
        """A long traceback can take 100 times as long as its test, and one fault fails hundreds."""
        *_, (frame, line) = traceback.walk_tb(caught.tb) if caught.tb else [(None, 0)]
        place = caught.type, frame and frame.f_code.co_filename, line
        self._raised[place] += 1
        return self._raised[place] > _LONG_TRACEBACKS

    def pytest_sessionfinish(self, session: Any) -> None:
        # In `pytest unit && pytest api`, the selected tests may all be the second call's.
        if self._observer.selects and session.exitstatus == _NO_TESTS:
            session.exitstatus = 0

    @pytest.hookimpl(trylast=True)
    def pytest_unconfigure(self) -> None:
        self._observer.close()


def _run_tersely(item: Any) -> None:
    # Wording a failure takes longer than most tests do.
    item.repr_failure = item._repr_failure_py = lambda *_, **__: ""
    item.ihook.pytest_runtest_protocol(item=item, nextitem=None)


def _run_in_turn(items: list[Any]) -> None:
    for item, following in zip(items, [*items[1:], None]):
        item.ihook.pytest_runtest_protocol(item=item, nextitem=following)


def id_of(node: Any) -> str:
    # Before pytest 4 an instance stood between a class and its methods.
    name = str(node.nodeid).replace("::()", "")
    # xdist appends its group to the id, but only when it distributes by group.
    grouped = getattr(node.config.option, "loadgroup", False) and name.rfind("@") > name.rfind("]")
    return name.rpartition("@")[0] if grouped else name


def _file(node: Any) -> str:
    return str(node.path if _HAS_PATHLIB_HOOKS else node.fspath)


def _unwrapped(error: BaseException) -> BaseException:
    """The error of the project's code, without the one that pytest wraps it in."""
    while type(error).__name__ in ("CollectError", "ConftestImportFailure"):
        inner = error.__cause__ or error.__context__
        if inner is None:
            break
        error = inner
    return error
