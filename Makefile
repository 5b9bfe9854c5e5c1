PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
PYTEST := $(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile --no-loadscope-reorder

.PHONY: demo test test-slow test-long test-all lint faults red-builds bench constraints

demo: .venv/installed
	$(BIN)/faultlens demo

# Needs only Python and git.
test: .venv/installed-test
	$(PYTEST) -m "not slow"

# Toolchains, services, the browser, the cluster and the kills. .ci/install-tools installs them.
test-slow: .venv/installed-dev
	PATH="$(CURDIR)/.tools/bin:$$PATH" $(PYTEST) -m "slow and not long"

# Further examples of what the slow tests cover, for which CI has no time.
test-long: .venv/installed-dev
	PATH="$(CURDIR)/.tools/bin:$$PATH" $(PYTEST) -m long

test-all: test test-slow test-long

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The long form of the fault tests.
faults: .venv/installed-dev
	FAULTLENS_TESTS_KILLS=100 $(BIN)/pytest tests/e2e/faults

# The main measure; docs/internals/results.md has the method. For a part of it: ARGS="dependencies dotenv".
red-builds: .venv/installed
	$(BIN)/python -m benchmarks.red_builds $(ARGS)

# About an hour, on a machine that does nothing else. docs/internals/performance.md has the figures.
bench: .venv/installed-dev
	for name in startup ingest evidence scoring growth service stream flaky_rate collection red_suite regression \
	        size explaining; do \
	    $(BIN)/python benchmarks/$$name.py || exit; done
	for name in ingest evidence scoring; do TIMES=1 $(BIN)/python benchmarks/$$name.py 10 || exit; done
	TIMES=1 $(BIN)/python benchmarks/size.py causes 10

# Pins whatever the environment holds. Upgrade packages in it first.
constraints: .venv/installed-dev
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Faultlens needs Python 3.11 or later: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

.venv/installed-test: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[test]'
	touch $@ .venv/installed

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	touch .venv/installed .venv/installed-test $@
