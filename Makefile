PYTHON ?= python3
BIN := .venv/bin
GALACTICS := $(BIN)/galactics
SETS := 0 1 2 3 4
SCHEMES := $(SETS:%=bliss%) mldsa44 mldsa65 mldsa87 qtesla1 qtesla3
ORDERS := 1 2 3
export OPENBLAS_NUM_THREADS := 1
# The install compiles nothing, so without the cache every command would take a second or two longer.
unexport PYTHONDONTWRITEBYTECODE

PREFIX ?= /usr/local
# `make V=1` shows each command.
Q := $(if $(V),,@)
MAKEFLAGS += --no-print-directory
# The shell reads these itself, so that any character in them stays text.
export DESTDIR PREFIX

PACKAGE := $(shell find approx c_runtime core emit frontend leak_study pipeline templates verify -type f ! -name '*.pyc' | sort)
WRITTEN_C := $(shell find bench c_runtime claims examples tests verify \( -name '*.[ch]' -o -name '*.cpp' \) ! -path 'tests/fixtures/*' | sort)
# The editable install is a tree of links, so its stamp is named after the list of files.
INSTALLED := build/installed-$(firstword $(shell echo $(PACKAGE) | cksum))
LIBRARIES := build/libgalactics.a build/libgalactics.so
SIGNERS := $(SCHEMES:%=build/signers/%.checked)
# For the shell to expand, once they exist.
OBJECTS := build/signers/*/galactics_*.o $(addprefix build/signers/*/src/,shared.o keygen.o sign.o verify.o masked?.o)
# Installing the tools relinks the package, so with -j nothing else may be running then.
TOOLS_FIRST := $(if $(filter test lint bench campaign %-check,$(MAKECMDGOALS)),build/tools)

# What a signer's folder is written from: all but the parts that no signer uses, and the other schemes.
FAMILIES := bliss mldsa qtesla
files_of = $(foreach file,$(PACKAGE),$(if $(findstring $(1),$(file)),$(file)))
UNUSED := approx/% c_runtime/cortex_m4/% c_runtime/evaluation/% frontend/% leak_study/% pipeline/claims/% \
	templates/c/% templates/check/% templates/rust/% verify/%
COMMON := tools/assemble.py $(filter-out $(UNUSED) $(foreach family,$(FAMILIES),$(call files_of,$(family))),$(PACKAGE))
family_of = $(foreach family,$(FAMILIES),$(findstring $(family),$(1)))

.PHONY: all start install regenerate test lint bench ct-check mask-check reader-check campaign proof-check direct-cosh leak-study clean
.DELETE_ON_ERROR:

all: $(LIBRARIES)

start: $(INSTALLED)
	@echo "generate C for sigma = 215"
	$(Q)$(GALACTICS) generate --sigma 215 --name mine --out build/mine

$(BIN)/python:
	@echo "create   .venv"
	$(Q)$(PYTHON) -m venv .venv

# Python compiles the few modules that are used, when it first needs them.
build/installed-%: pyproject.toml | $(BIN)/python
	@echo "install  galactics and its dependencies"
	$(Q)rm -f build/installed-* build/tools
	$(Q)$(BIN)/pip install --quiet --disable-pip-version-check --no-compile -e . --config-settings editable_mode=strict
	$(Q)touch $@

build/tools: $(INSTALLED)
	@echo "install  the tools for testing"
	$(Q)$(BIN)/pip install --quiet --disable-pip-version-check --no-compile -e '.[dev]' --config-settings editable_mode=strict
	$(Q)touch $@

.SECONDARY: $(SCHEMES:%=build/signers/%.written)
.SECONDEXPANSION:
# Files whose text is the same keep their time, so only what has changed is compiled again.
build/signers/%.written: $(COMMON) $$(call files_of,$$(strip $$(call family_of,$$*))) \
		$$(shell find generated/signers/$$* -type f) | $(INSTALLED) $(TOOLS_FIRST)
	@echo "write    $*"
	$(Q)$(BIN)/python tools/assemble.py $* build/signers/$* $(ORDERS)
	$(Q)touch $@

build/signers/%.checked: build/signers/%.written
	$(Q)$(MAKE) -C build/signers/$* check
	$(Q)mkdir -p build/include/galactics && cp build/signers/$*/include/galactics/*.h build/include/galactics
	$(Q)touch $@

build/libgalactics.a: $(SIGNERS)
	@echo "archive  $@"
	$(Q)rm -f $@ && $(AR) qcs $@ $(OBJECTS)

build/libgalactics.so: $(SIGNERS)
	@echo "link     $@"
	$(Q)$(CC) -shared $(LDFLAGS) $(OBJECTS) -o $@

install: $(LIBRARIES)
	@echo "install  in $$DESTDIR$$PREFIX"
	$(Q)to="$$DESTDIR$$PREFIX" && mkdir -p "$$to/lib/pkgconfig" "$$to/include" && \
		cp $(LIBRARIES) "$$to/lib" && cp -R build/include/galactics "$$to/include" && \
		printf '%s\n' "prefix=$$PREFIX" 'Name: galactics' 'Description: Constant-time lattice signatures' \
		'Version: 1' 'Cflags: -I"$${prefix}/include"' 'Libs: -L"$${prefix}/lib" -lgalactics' \
		>"$$to/lib/pkgconfig/galactics.pc"

# The one target that writes tracked files, apart from direct-cosh. The tests check that they are fresh.
regenerate: $(SETS:%=regenerate-%) $(SCHEMES:%=signer-%)
signer-%: $(INSTALLED)
	@echo "write    generated/signers/$*"
	$(Q)$(BIN)/python tools/assemble.py $*
regenerate-%: $(INSTALLED)
	@echo "write    generated/bliss$*"
	$(Q)$(GALACTICS) generate --preset bliss-$* --out generated/bliss$* >/dev/null

test: lint $(LIBRARIES)
	$(BIN)/pytest -q -n auto -m 'not campaign'

lint: build/tools $(addprefix build/signers/,bliss1.written mldsa44.written qtesla1.written)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p galactics -m tools.assemble
	@echo "clang-format"
	$(Q)$(BIN)/clang-format --dry-run --Werror $(WRITTEN_C)
	$(BIN)/python tests/helpers/lint_c.py

# Needs valgrind, clang, cargo, and gcc with a C library for AArch64 and for the Cortex-M4.
ct-check: build/tools $(LIBRARIES)
	$(BIN)/pytest tests/emit/test_constant_time.py tests/c_runtime/test_bliss_constant_time.py \
		tests/c_runtime/masking/test_masking_bliss.py tests/emit/masking/test_masking_evaluation.py tests/c_runtime/test_signers.py \
		tests/verify/timing tests/emit/test_table_sampler.py tests/emit/test_samplers.py tests/emit/test_noise.py \
		-n auto -k 'constant_time or valgrind or (timing and not instructions)'

mask-check: build/tools $(LIBRARIES)
	$(BIN)/pytest -s $(shell find tests -name 'test_masking*.py' | sort)

# Needs gcc and clang.
reader-check: build/tools
	$(BIN)/pytest -n auto tests/verify/reading/test_differential.py tests/verify/certify/test_mutants.py \
		tests/verify/certify/test_template_mutants.py tests/verify/certify/test_restyled_faults.py

campaign: build/tools $(LIBRARIES)
	$(BIN)/pytest -n auto -m campaign

# Needs cargo, Go, clang, arm-none-eabi-gcc, Sollya, the headers of MPFR, and Debian's newlib-source.
# bench/functions.py downloads its peers' sources with pip and apt-get.
bench: build/tools all
	$(BIN)/python bench/signers.py
	$(BIN)/python bench/mldsa.py
	$(BIN)/python bench/masked.py
	$(BIN)/python bench/evaluation.py
	$(BIN)/python bench/gadgets.py
	$(BIN)/python bench/sampler.py
	$(BIN)/python bench/noise.py
	$(BIN)/python bench/firmware.py
	$(BIN)/python bench/functions.py
	$(BIN)/python bench/device.py
	$(BIN)/python bench/rust.py
	$(BIN)/python bench/table.py
	$(BIN)/python bench/exhaustion.py
	$(BIN)/python bench/constant_time.py
	$(BIN)/python bench/contracts.py
	$(BIN)/python bench/sampler_audits.py
	$(BIN)/python bench/samples.py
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
