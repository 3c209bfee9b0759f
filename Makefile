PYTHON ?= python3
CORPUS ?= ../shared
BIN := .venv/bin

.PHONY: demo test quick lint benchmarks

demo: .venv/.installed
	$(BIN)/sitecluster demo

test: .venv/.developing
	$(BIN)/pytest -q -n 3

quick: .venv/.developing
	$(BIN)/pytest -q -n 2 -m quick

lint: .venv/.developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: .venv/.developing
	$(BIN)/pip install --quiet --editable ".[bench]"
	for name in accuracy crawls records refresh search speed workers; do $(BIN)/python -m benchmarks.$$name $(CORPUS) || exit; done
	$(BIN)/python -m benchmarks.generated

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.developing: .venv/.installed
	$(BIN)/pip install --quiet --editable ".[dev,playwright,redis]"
	touch $@
