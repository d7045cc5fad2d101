PYTHON ?= python3
BIN := .venv/bin
GALACTICS := $(BIN)/galactics
SETS := 0 1 2 3 4
SCHEMES := $(SETS:%=bliss%) mldsa44 mldsa65 mldsa87 qtesla1 qtesla3
ORDERS := 1 2 3
export OPENBLAS_NUM_THREADS := 1

PACKAGE := $(shell find approx c_runtime core emit frontend leak_study pipeline templates verify -type f ! -name '*.pyc' | sort)
WRITTEN_C := $(shell find bench c_runtime examples tests verify \( -name '*.[ch]' -o -name '*.cpp' \) ! -path 'tests/fixtures/*' | sort)
# The editable install is a tree of links, so its stamp is named after the list of files.
INSTALLED := build/installed-$(firstword $(shell echo $(PACKAGE) | cksum))
PRESETS := $(SETS:%=build/bliss%.verified)
LIBRARIES := build/libgalactics.a build/libgalactics.so
SIGNERS := $(SCHEMES:%=build/signers/%/signer)
# For the shell to expand, once they exist.
OBJECTS := build/signers/*/galactics_*.o $(addprefix build/signers/*/src/,keygen.o sign.o verify.o masked?.o)
# Installing the tools relinks the package, so with -j nothing else may be running then.
TOOLS_FIRST := $(if $(filter test lint bench campaign %-check,$(MAKECMDGOALS)),build/tools)

.PHONY: all test lint bench ct-check mask-check campaign proof-check direct-cosh leak-study clean
.DELETE_ON_ERROR:

all: $(PRESETS) $(LIBRARIES)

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
build/bliss%.verified: $(INSTALLED) $(PACKAGE) $$(wildcard generated/bliss$$*/*) | $(TOOLS_FIRST)
	$(GALACTICS) generate --preset bliss-$* --out generated/bliss$*
	touch $@

build/signers/%/signer: $(INSTALLED) $(PACKAGE) | $(TOOLS_FIRST)
	rm -rf $(@D)
	$(GALACTICS) signer --preset $* $(ORDERS:%=--masking-order %) --out $(@D)
	$(MAKE) -C $(@D) check
	mkdir -p build/include/galactics
	cp $(@D)/include/galactics/*.h build/include/galactics

build/libgalactics.a: $(SIGNERS)
	rm -f $@
	$(AR) qcs $@ $(OBJECTS)

build/libgalactics.so: $(SIGNERS)
	$(CC) -shared $(LDFLAGS) $(OBJECTS) -o $@

test: lint $(LIBRARIES)
	$(BIN)/pytest -n auto -m 'not campaign'

lint: build/tools $(addprefix build/signers/,bliss1/signer mldsa44/signer qtesla1/signer)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p galactics
	$(BIN)/clang-format --dry-run --Werror $(WRITTEN_C)
	$(BIN)/python tests/lint_c.py

# Needs valgrind and clang. It uses gcc for other processors too, where that is installed.
ct-check: build/tools $(LIBRARIES)
	$(BIN)/pytest tests/test_constant_time.py tests/test_bliss_constant_time.py \
		tests/test_masking_bliss.py tests/test_masking_evaluation.py tests/test_signers.py \
		tests/test_machine_code.py tests/test_table_sampler.py tests/test_samplers.py \
		-n auto -k 'constant_time or valgrind or machine_code'

mask-check: build/tools $(LIBRARIES)
	$(BIN)/pytest -s tests/test_masking*.py

campaign: build/tools $(LIBRARIES)
	$(BIN)/pytest -n auto -m campaign

# Needs cargo, Sollya, and the headers of MPFR.
bench: build/tools all
	$(BIN)/python bench/signers.py
	$(BIN)/python bench/masked.py
	$(BIN)/python bench/evaluation.py
	$(BIN)/python bench/gadgets.py
	$(BIN)/python bench/sampler.py
	$(BIN)/python bench/firmware.py
	$(BIN)/python bench/table.py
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

leak-study: $(INSTALLED)
	$(BIN)/python bench/leak_study.py

clean:
	rm -rf build
