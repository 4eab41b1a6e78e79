# Every target does its own set-up, in .venv. It needs Python 3.11 or later, and Rust 1.89 or later.
PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check --quiet
export VIRTUAL_ENV := $(abspath $(VENV))
export PYO3_PYTHON := $(abspath $(BIN)/python)

.PHONY: demo test lint docs bench dist check-wheel check-installs build clean

demo: build  ## Build, and fit a small generated poll.
	$(BIN)/python examples/demo.py

# The tests run side by side, where BLAS threads would only wait for each other.
test: build $(VENV)/.group-test  ## Run the tests, and every example in the docs.
	cargo test --locked --quiet
	scripts/ensure-browser.sh $(BIN)/python
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal --quiet

lint: build $(VENV)/.group-test $(VENV)/.group-lint  ## Run the linters and the type checks.
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m mypy.stubtest rankmix._core --mypy-config-file pyproject.toml \
		--allowlist scripts/stubtest-allowlist.txt
	cargo fmt --check
	cargo clippy --all-targets --locked -- --deny warnings

docs: build $(VENV)/.group-docs  ## Build the manual in out/manual.
	$(BIN)/mkdocs build

bench: build $(VENV)/.group-bench  ## Time every job beside its peer, or those named in ROWS.
	$(BIN)/python benches/table.py $(ROWS)

dist: $(VENV)/.group-dist  ## Build an abi3 manylinux wheel and an sdist in dist/.
	rm -rf dist
	PATH="$(abspath $(BIN)):$$PATH" maturin build --release --zig --compatibility manylinux2014 --out dist
	$(BIN)/maturin sdist --out dist

check-wheel: dist  ## Install the wheel without Rust, with the oldest dependencies, and run the main job.
	$(BIN)/python scripts/check_install.py wheel --oldest

check-installs: check-wheel  ## The same from the wheel, the sdist and a git URL, with the newest.
	$(BIN)/python scripts/check_install.py wheel sdist git

build: $(VENV)/.built

$(VENV)/.built: $(VENV)/.group-build Cargo.toml Cargo.lock $(shell find src -name '*.rs')
	$(BIN)/maturin develop --release --extras plot --quiet
	$(BIN)/python -m compileall -q python
	touch $@

$(VENV)/.pip:
	$(PYTHON) -m venv $(VENV)
	$(PIP) install "pip>=25.1"
	touch $@

.PRECIOUS: $(VENV)/.group-%
$(VENV)/.group-%: $(VENV)/.pip pyproject.toml
	$(PIP) install --group $*
	touch $@

clean:
	rm -rf $(VENV) target dist out python/rankmix/*.so
