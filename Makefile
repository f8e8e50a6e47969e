PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Test processes. A file's tests stay in one, so that they share its servers and trained bundles.
JOBS ?= 2

.PHONY: demo test lint lowest label-studio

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

# The round trip with a real Label Studio, which gets a venv of its own.
label-studio: $(VENV)/.developing
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(VENV)/label-studio
	$(BIN)/uv pip install --quiet --system-certs --python $(VENV)/label-studio label-studio
	HPNET_TEST_LABEL_STUDIO=$(VENV)/label-studio/bin/label-studio \
		$(BIN)/pytest tests/cli/label_studio $(ARGS)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.serving: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.developing: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ $(VENV)/.serving
