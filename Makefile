PYTHON ?= python3
# The oldest Python that simrec supports, and the newest.
LOWEST_PYTHON ?= python3.11
NEWEST_PYTHON ?= python3.15
TEST_JOBS ?= 2

BIN := .venv/bin
INSTALLED := .venv/installed
PYTEST := -m pytest --numprocesses $(TEST_JOBS) --dist loadfile --no-loadscope-reorder

.PHONY: run test test-lowest test-newest lint docs baseline .venv-lowest .venv-newest

run: $(INSTALLED)
	$(BIN)/python -m simrec run scenarios/psm_mostpop_to_sr.yaml

test: $(INSTALLED)
	$(BIN)/python $(PYTEST)

test-lowest: .venv-lowest
	$</bin/python $(PYTEST)

test-newest: .venv-newest
	$</bin/python $(PYTEST)

baseline: $(INSTALLED)
	$(BIN)/python tests/baseline/baseline_runs.py

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Regenerates the reference pages, which are committed, and builds the manual into site/.
docs: $(INSTALLED)
	$(BIN)/python scripts/generate_reference.py
	$(BIN)/mkdocs build --strict

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet torch==2.13.0 --editable ".[dev]"
	touch $@

# The next two environments are made afresh each time, so that no earlier version stays in them.
# uv keeps its downloads, so only the first time is slow.

# The lowest version that pyproject.toml allows of each library that simrec uses. The test tools are current.
.venv-lowest:
	$(LOWEST_PYTHON) -m venv --clear $@
	$@/bin/python -m pip install --quiet uv
	$@/bin/uv pip compile --quiet --python $@ --resolution lowest-direct --extra dask --extra implicit \
		--output-file $@/lowest.txt pyproject.toml
	$@/bin/uv pip install --quiet --python $@ --constraints $@/lowest.txt --editable ".[dev]"

# The newest version of everything. `implicit` may have to be compiled, and simrec has no use for its GPU code.
.venv-newest:
	$(NEWEST_PYTHON) -m venv --clear $@
	$@/bin/python -m pip install --quiet uv
	IMPLICIT_DISABLE_CUDA=1 $@/bin/uv pip install --quiet --python $@ --editable ".[dev]"
