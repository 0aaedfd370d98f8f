PYTHON ?= python3
BIN := .venv/bin
# Prompts, config and units are copied at install time, so an edit to one reinstalls.
SOURCES := pyproject.toml $(shell find prompts config systemd -type f)

.PHONY: install chat test test-slow test-model lint references bench

install: .venv/installed

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Lucy needs Python 3.11 or newer: make PYTHON=python3.11 ...")'
	@echo "Setting up .venv ..." >&2
	@$(PYTHON) -m venv .venv
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check uv >&2

.venv/installed: $(SOURCES) | $(BIN)/uv
	@$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python \
		--editable . --all-extras --requirements pyproject.toml
	@$(BIN)/python -m compileall -q daemon tools
	@touch $@

chat: install
	@$(BIN)/lucy chat

test: install
	$(BIN)/pytest -m 'not slow and not model'

test-slow: install
	$(BIN)/pytest -m 'slow and not model'

test-model: install
	$(BIN)/pytest -m model -n0 -s

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

references: install
	$(BIN)/python -m tests.docs.references

# DATA is a folder of LoCoMo conversations: see docs/benchmarks.md.
bench: install
	@test -n "$(DATA)" || { echo "Name the data: make bench DATA=path/to/locomo" >&2; exit 1; }
	$(BIN)/python -m tests.benchmarks.retrieval $(DATA)
	$(BIN)/python -m tests.benchmarks.scale $(DATA)
	$(BIN)/python -m tests.benchmarks.speed $(DATA)
	$(BIN)/python -m tests.benchmarks.page
	$(BIN)/python -m tests.benchmarks.long_run
	$(BIN)/python -m tests.benchmarks.soak $(DATA)
	$(BIN)/python -m tests.benchmarks.crowd $(DATA)
	$(BIN)/python -m tests.benchmarks.kills 100
	$(BIN)/python -m tests.benchmarks.chat_kills
	$(BIN)/python -m tests.benchmarks.conversation --impatient
	$(BIN)/python -m tests.benchmarks.engine
	$(BIN)/python -m tests.benchmarks.many_skills
	$(BIN)/python -m tests.benchmarks.wordings frozen
	$(BIN)/python -m tests.benchmarks.wordings.guided
	$(BIN)/python -m tests.benchmarks.hands
	$(BIN)/python -m tests.benchmarks.facts
	$(BIN)/python -m tests.benchmarks.tidying
	$(BIN)/python -m tests.benchmarks.guests
	$(BIN)/python -m tests.benchmarks.corrections frozen
	$(BIN)/python -m tests.benchmarks.everyday frozen
	$(BIN)/python -m tests.benchmarks.nested_keys
	$(BIN)/python -m tests.benchmarks.answers $(DATA)
