# Every path here is relative, so that the checkout may be anywhere.
PYTHON ?= python3
VENV ?= .venv
OUT ?= evidence/run-$(shell date +%Y%m%d-%H%M%S)-$(shell echo $$$$)
OUT := $(OUT)

BIN := $(VENV)/bin
INSTALLED := $(VENV)/installed

.PHONY: run test lint gate bench

## Run the main job and audit its evidence.
run: $(INSTALLED)
	$(BIN)/python run.py --out "$(OUT)"
	$(BIN)/python audit.py "$(OUT)"

test: $(INSTALLED)
	$(BIN)/python -m pytest

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

## Fail if a fresh run is worse than the committed one.
gate: $(INSTALLED)
	$(BIN)/python run.py --out "$(OUT)" || test $$? -eq 1
	$(BIN)/python audit.py "$(OUT)" --baseline evidence/reference

## Measure Latchwork beside its peers. BENCH holds sections and options, as in BENCH="rates --quick".
bench: $(INSTALLED)
	$(BIN)/python -m benchmarks $(BENCH)

$(INSTALLED): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"Latchwork needs Python 3.11 or later: name one, as in make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[dev]"
	touch $@
