PYTHON ?= python3
BIN := .venv/bin
# Prompts, config and units are copied at install time, so an edit to one reinstalls.
SOURCES := pyproject.toml $(shell find prompts config systemd -type f)

.PHONY: install chat test test-model lint bench

install: .venv/installed

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Lucy needs Python 3.11 or newer: make PYTHON=python3.11 ...")'
	@echo "Setting up .venv ..." >&2
	@$(PYTHON) -m venv .venv
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check uv >&2

.venv/installed: $(SOURCES) | $(BIN)/uv
	@$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python \
		--editable . --all-extras --requirements pyproject.toml
	@touch $@

chat: install
	@$(BIN)/lucy chat

test: install
	$(BIN)/pytest

test-model: install
	$(BIN)/pytest -m model -s

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
