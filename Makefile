# make run ARGS="method=dann seed=1"    make test ARGS="-k resume"
PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-data test-cluster test-manual test-browser test-released test-install test-versions bench install lint format

run: .venv/.installed
	$(BIN)/shiftlab train $(ARGS)

test: install
	$(BIN)/pytest -n 2 $(ARGS)

test-data: install
	$(BIN)/pytest -n 2 -m data $(ARGS)

test-cluster: install
	$(BIN)/pytest -n 2 -m cluster $(ARGS)

test-manual: install
	$(BIN)/pytest -n 2 -m manual $(ARGS)

test-browser: install
	$(BIN)/pytest -m browser $(ARGS)

test-released: install .venv/released
	$(BIN)/pytest -n 2 --dist loadfile -m released $(ARGS)

# What the released commits import, whether or not shiftlab still does. Only they are shown it.
.venv/released: | .venv/.installed
	$(BIN)/pip install --no-deps --target $@ "pi-heif>=1.1,<2"

test-install: install
	$(BIN)/pytest -m install $(ARGS)

test-versions: install
	$(BIN)/pytest -m versions $(ARGS)

# The peer pins old libraries, so it lies apart and without its dependencies.
bench: .venv/.installed .venv/peers .venv/released
	PYTHONPATH=.venv/peers $(BIN)/python -m benchmarks $(ARGS)

.venv/peers: | .venv/.installed
	$(BIN)/pip install --no-deps --target $@ pytorch-adapt==0.0.83 pytorch-metric-learning==1.7.3 pytorch-ignite

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: install
	$(BIN)/ruff format
	$(BIN)/ruff check --fix

install: .venv/.installed-dev

$(BIN)/pip:
	$(PYTHON) -c "import sys; sys.exit('shiftlab needs Python 3.11 or newer: make PYTHON=...' if sys.version_info < (3, 11) else 0)"
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --editable .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --editable ".[dev]"
	touch .venv/.installed $@
