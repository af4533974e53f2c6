PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench faults

demo: .venv/installed
	$(BIN)/taskbay demo $(ARGS)

test: .venv/installed
	$(BIN)/pytest $(ARGS)

bench: .venv/installed
	$(BIN)/python -m benchmarks $(ARGS)
	DURABLE=on .ci/with-cluster $(BIN)/python -m benchmarks $(ARGS)
	$(BIN)/python -m benchmarks.plot
	$(BIN)/python -m benchmarks.rendering

faults: .venv/installed
	$(BIN)/python -m tests.faults $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run --settings tests.settings

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit("Taskbay needs Python 3.11 or later: try make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[dev]'
	touch $@
