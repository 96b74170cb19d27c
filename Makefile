# Each target sets up what it needs in a virtual environment. Only Python 3.14 or later must be installed.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
PYTEST_ARGS ?=

.PHONY: demo test lint docs clean

demo: $(VENV)/installed
	$(BIN)/skstp demo --overwrite

# The demo compiles the kernels once, where each worker of pytest would compile them for itself.
test: $(VENV)/installed-test
	$(BIN)/skstp demo --output build/warm-up --overwrite > /dev/null
	$(BIN)/pytest --numprocesses 2 $(PYTEST_ARGS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/deno lint --quiet
	$(BIN)/deno fmt --check --quiet

docs: $(VENV)/installed-docs
	$(BIN)/sphinx-build --quiet --fail-on-warning --keep-going docs build/docs
	@echo "Open build/docs/index.html"

clean:
	rm -rf $(VENV) $(VENV)-* build docs/gallery

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14) and "skstp needs Python 3.14 or later: make PYTHON=python3.14")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(VENV)/installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@
