PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

# Kernels, the command line and the build's helpers must all come from this environment.
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: book pdf test lab lint notebooks test-site test-install bench clean

book: $(READY)
	$(BIN)/jupyter-book build . --all -W -n --keep-going

pdf: book
	$(BIN)/python book/_ext/pdf.py

test: $(READY)
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile --nbval --nbval-current-env -m "not install and not site" tests book

lab: $(READY)
	$(BIN)/jupyter lab book

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

notebooks: $(READY)
	$(BIN)/python book/_ext/refresh.py

test-site: $(READY)
	$(BIN)/pytest -n 2 --dist loadgroup -m site tests/book

test-install: $(READY)
	$(BIN)/pytest -m install tests/install

bench: .venv-bench/.ready
	.venv-bench/bin/python benchmarks/peers.py

clean:
	rm -rf _build

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

.venv-bench/.ready: pyproject.toml benchmarks/requirements.txt
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/python -m pip install --quiet --editable . -r benchmarks/requirements.txt
	touch $@
