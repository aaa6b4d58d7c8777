PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -q -n 2 --dist loadfile $(PYTEST_FLAGS)

.PHONY: demo lab test quick lint export bench

demo: .venv/has-core
	$(BIN)/dataloader-nb train mnist

lab: .venv/has-lessons
	$(BIN)/jupyter lab --notebook-dir nbs nbs/index.ipynb

test: lint
	$(PYTEST)

quick: lint
	$(PYTEST) -m "not lesson"

lint: .venv/has-dev
	$(BIN)/python tests/exports.py
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

export: .venv/has-dev
	$(BIN)/ruff format .
	$(BIN)/nbdev-export

bench: .venv/has-peers
	$(BIN)/python -m benchmarks $(BENCH_FLAGS)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed; name one, as in: make demo PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

# One stamp per extra, so that a second run needs no network.
.venv/has-%: settings.ini setup.py pyproject.toml | $(BIN)/python
	@echo "Installing into .venv; the first time takes a few minutes."
	$(BIN)/python -m pip install --quiet --editable ".$(if $(filter core,$*),,[$*])"
	@touch $@
