# Each target sets up what it needs in a virtual environment. Only Python 3.11 or later must be installed.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
OLDEST = $(VENV)-oldest
PYTEST_ARGS ?=

.PHONY: demo test test-oldest lint docs clean

demo: $(VENV)/installed
	$(BIN)/skstp demo --overwrite

test: $(VENV)/installed-test
	$(call run_tests,$(VENV))

# The lowest version of each direct dependency that pyproject.toml allows. Only uv can resolve that.
test-oldest: $(VENV)/installed-dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(OLDEST)
	$(BIN)/uv pip install --quiet --python $(OLDEST) --resolution lowest-direct --editable '.[test]'
	$(call run_tests,$(OLDEST))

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

# The demo compiles the kernels once, where each worker of pytest would compile them for itself.
define run_tests
$(1)/bin/skstp demo --output build/warm-up --overwrite > /dev/null
$(1)/bin/pytest --numprocesses 2 $(PYTEST_ARGS)
endef

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "skstp needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(VENV)/installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@
