PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --disable-pip-version-check --constraint constraints.txt

# uv compiles nothing, so each module is compiled when it is first imported, and that must be kept.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-all lint docs bench faults

demo: $(VENV)/demo.installed
	@echo "Starting Taskbay"
	@$(BIN)/taskbay demo $(ARGS)

test: $(VENV)/test.installed
	$(BIN)/pytest --numprocesses logical --maxprocesses 4 -m quick --no-skips $(ARGS)

# Many of these tests wait for a process or a timer, so four workers pay even on two cores.
test-all: $(VENV)/test.installed
	$(BIN)/pytest --numprocesses 4 $(ARGS)

bench: $(VENV)/dev.installed
	$(BIN)/python -m benchmarks $(ARGS)
	DURABLE=on .ci/with-cluster $(BIN)/python -m benchmarks $(ARGS)
	$(BIN)/python -m benchmarks.plot
	$(BIN)/python -m benchmarks.rendering

faults: $(VENV)/test.installed
	$(BIN)/python -m tests.faults $(ARGS)

docs: $(VENV)/test.installed
	$(BIN)/python -m tests.manual

lint: $(VENV)/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run --settings tests.settings

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit("Taskbay needs Python 3.11 or later: try make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	@echo "Creating $(VENV)"
	@$(PYTHON) -m venv $(VENV)
	@$(PIP) --quiet uv

# The stem names an extra. uv is far quicker than pip, but only pip knows a mirror set in pip.conf.
$(VENV)/%.installed: pyproject.toml constraints.txt | $(BIN)/uv
	@echo "Installing taskbay[$*]"
	@$(BIN)/uv pip install --python $(VENV) --constraint constraints.txt --editable '.[$*]' \
		|| $(PIP) --editable '.[$*]'
	@touch $@
