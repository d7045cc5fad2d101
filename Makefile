PYTHON ?= python3
BIN := .venv/bin
GALACTICS := $(BIN)/galactics
SETS := 0 1 2 3 4

PACKAGE := $(shell find approx c_runtime core emit frontend templates verify -type f ! -name '*.pyc' | sort)
WRITTEN_C := $(shell find bench c_runtime examples tests verify -name '*.[ch]' ! -path 'tests/fixtures/*' | sort)
# The editable install is a tree of links, so its stamp is named after the list of files.
INSTALLED := build/installed-$(firstword $(shell echo $(PACKAGE) | cksum))
PRESETS := $(SETS:%=build/bliss%.verified)

.PHONY: all test lint bench campaign proof-check direct-cosh clean
.DELETE_ON_ERROR:

all: $(PRESETS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

build/installed-%: pyproject.toml | $(BIN)/python
	rm -f build/installed-* build/tools
	$(BIN)/pip install --quiet -e . --config-settings editable_mode=strict
	touch $@

build/tools: $(INSTALLED)
	$(BIN)/pip install --quiet -e '.[dev]' --config-settings editable_mode=strict
	touch $@

.SECONDARY: $(INSTALLED)
.SECONDEXPANSION:
build/bliss%.verified: $(INSTALLED) $(PACKAGE) $$(wildcard generated/bliss$$*/*)
	$(GALACTICS) generate --preset bliss-$* --out generated/bliss$*
	touch $@

test: lint
	$(BIN)/pytest -n auto -m 'not campaign'

lint: build/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p galactics
	$(BIN)/clang-format --dry-run --Werror $(WRITTEN_C)
	$(BIN)/python tests/lint_c.py

campaign: build/tools
	$(BIN)/pytest -m campaign

# Needs Sollya, and the headers of MPFR.
bench: build/tools all
	$(BIN)/python bench/sampler.py
	$(BIN)/python bench/exhaustion.py
	$(BIN)/python bench/sollya.py

# Needs Gappa and Sollya.
proof-check: $(SETS:%=proof-check-%)
proof-check-%: $(INSTALLED)
	rm -rf build/proofs/bliss$*
	$(GALACTICS) verify generated/bliss$* --export-proof build/proofs/bliss$*
	for file in build/proofs/bliss$*/*.gappa; do gappa $$file 2>$$file.log || { cat $$file.log; exit 1; }; done
	for file in build/proofs/bliss$*/*.sollya; do sollya $$file | grep -x proved || exit 1; done

direct-cosh: $(INSTALLED)
	$(BIN)/python examples/direct_cosh.py generated/direct_cosh

clean:
	rm -rf build
