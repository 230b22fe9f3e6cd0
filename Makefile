PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmark

demo: .venv/installed
	$(BIN)/rnaduck demo demo

test: .venv/installed
	$(BIN)/pytest -n auto

lint: .venv/linters
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict rnaduck
	$(BIN)/sqlfluff lint sql

benchmark: .venv/installed
	$(BIN)/python -m benchmarks $(ARGS)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[test]'
	touch $@

.venv/linters: .venv/installed
	$(BIN)/pip install --quiet --editable '.[lint]'
	touch $@
