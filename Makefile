PYTHON ?= python3
CORPUS ?= ../shared
BIN := .venv/bin

.PHONY: demo test quick lint benchmarks

demo: .venv/.installed
	$(BIN)/sitecluster demo

# The tests start hundreds of processes, which would each compile the source where bytecode is not written.
test: .venv/.developing
	$(BIN)/python -m compileall -q sitecluster tests
	$(BIN)/pytest -q -n 3 --dist worksteal

quick: .venv/.developing
	$(BIN)/pytest -q -n 2 -m quick

lint: .venv/.developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python .ci/complexity.py

benchmarks: .venv/.developing
	$(BIN)/pip install --quiet --editable ".[bench]"
	$(BIN)/python -m compileall -q sitecluster benchmarks
	for name in accuracy crawls gate job pages ranking records refresh rules search speed workers; do $(BIN)/python -m benchmarks.$$name $(CORPUS) || exit; done
	$(BIN)/python -m benchmarks.generated
	$(BIN)/python -m benchmarks.shops

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.developing: .venv/.installed
	$(BIN)/pip install --quiet --editable ".[dev,playwright,redis]"
	touch $@
