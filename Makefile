PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Test processes. A file's tests stay in one, so that they share its servers and trained bundles.
JOBS ?= 2

.PHONY: demo test lint lowest

demo: $(VENV)/.serving
	$(BIN)/hpnet demo $(ARGS)

test: $(VENV)/.developing
	$(BIN)/pytest --numprocesses $(JOBS) --dist loadfile $(ARGS)

lint: $(VENV)/.developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# The base install at the lowest versions that pyproject.toml allows, in a venv of its own.
lowest: $(VENV)/.developing
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(VENV)/lowest
	$(BIN)/uv pip install --quiet --system-certs --python $(VENV)/lowest --resolution lowest-direct \
		--requirements pyproject.toml .
	$(VENV)/lowest/bin/python -I tests/smoke.py

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.serving: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.developing: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ $(VENV)/.serving
