# Needs Python 3.11 or newer and make. Everything else is installed into $(VENV) from the lock files.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check
LOCK := uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --fork-strategy fewest \
	--no-annotate --custom-compile-command "make lock"

.PHONY: help demo test lint install lock

help:
	@echo "make demo      serve a simulated network (PORT=8000)"
	@echo "make test      run the tests (ARGS='tests/api -x')"
	@echo "make lint      check style, types and layers"
	@echo "make install   put the rwis command in $(BIN)"
	@echo "make lock      pin the dependencies again; needs uv (ARGS=--upgrade)"

demo: install
	$(BIN)/rwis demo $(if $(PORT),--port $(PORT))

test: $(VENV)/.development
	$(BIN)/python -m pytest $(ARGS)

lint: $(VENV)/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(VENV)/.runtime

lock:
	$(LOCK) $(ARGS) --all-extras --output-file requirements-dev.lock
	$(LOCK) $(ARGS) --constraint requirements-dev.lock --output-file requirements.lock

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=/path/to/python3.11 ...")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runtime: requirements.lock pyproject.toml | $(BIN)/pip
	$(PIP) install --no-deps --requirement requirements.lock --editable .
	@touch $@

$(VENV)/.development: requirements-dev.lock $(VENV)/.runtime
	$(PIP) install --no-deps --requirement requirements-dev.lock
	@touch $@
