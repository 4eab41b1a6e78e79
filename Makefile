# Every target does its own set-up, in .venv. It needs Python 3.11 or later, and Rust 1.89 or later.
PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check --quiet
export VIRTUAL_ENV := $(abspath $(VENV))
export PYO3_PYTHON := $(abspath $(BIN)/python)

.PHONY: demo test test-rust test-python browser lint lint-rust lint-python docs bench
.PHONY: dist check-wheel check-installs build clean

demo: build  ## Build, and analyze real matches and a made-up poll.
	$(BIN)/python examples/demo.py

test: test-python test-rust  ## Run the tests, and every example in the docs.

# The tests run side by side, where BLAS threads would only wait for each other.
test-python: build browser
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest tests --pyargs rankmix \
		--numprocesses auto --maxprocesses 4 --dist worksteal --quiet --durations 10

# The kernels' tests call no Python, so they are not linked with it.
test-rust: $(VENV)/.pip
	PYO3_BUILD_EXTENSION_MODULE=1 cargo test --locked --quiet

browser: $(VENV)/.group-test
	scripts/ensure-browser.sh $(BIN)/python

lint: lint-python lint-rust  ## Run the linters and the type checks.

lint-python: build $(VENV)/.group-test $(VENV)/.group-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m mypy.stubtest rankmix._core --mypy-config-file pyproject.toml \
		--allowlist scripts/stubtest-allowlist.txt

# clippy runs as the tests' compiler. `cargo clippy` would check all the dependencies a second time.
lint-rust: $(VENV)/.pip
	cargo fmt --check
	PYO3_BUILD_EXTENSION_MODULE=1 RUSTC_WORKSPACE_WRAPPER=clippy-driver \
		cargo rustc --lib --profile test --locked --quiet -- --deny warnings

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

# The package is installed in place, or with FROM_WHEEL=1 from the wheel in dist/. Each undoes the other.
build: $(VENV)/$(if $(FROM_WHEEL),.installed,.built)

$(VENV)/.built: $(VENV)/.group-build Cargo.toml Cargo.lock $(shell find src -name '*.rs')
	rm -f $(VENV)/.installed
	$(BIN)/maturin develop --release --extras plot --quiet
	$(BIN)/python -m compileall -q python
	touch $@

$(VENV)/.installed: $(VENV)/.pip $(wildcard dist/*.whl)
	rm -f $(VENV)/.built
	$(PIP) install --force-reinstall --no-deps dist/*.whl
	$(PIP) install "$$(ls dist/*.whl)[plot]"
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
