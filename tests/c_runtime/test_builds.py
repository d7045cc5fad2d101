"""A signer's folder in other people's builds, and the project's own Makefile."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from signers import folder
from support import ROOT, needs

import galactics

QUICK = ("mldsa44",)
PROGRAM = """#include <galactics/mldsa44.h>
static uint8_t pk[GALACTICS_MLDSA44_PUBLICKEYBYTES], sk[GALACTICS_MLDSA44_SECRETKEYBYTES];
int main(void) { return galactics_mldsa44_keypair(pk, sk); }
"""
QUIET = {key: value for key, value in os.environ.items() if not key.startswith(("MAKE", "MFLAGS"))}


def run(script, cwd):
    return subprocess.check_output(["sh", "-ec", script], cwd=cwd, env=QUIET, text=True)


@needs("cmake")
@pytest.mark.campaign
def test_cmake_takes_the_folder_as_a_subdirectory_and_as_a_package(tmp_path):
    (tmp_path / "main.c").write_text(PROGRAM)
    flags = (
        "-DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS=-DGALACTICS_PORTABLE -DCMAKE_PREFIX_PATH=$PWD/usr"
    )
    for k, line in enumerate(
        (
            f'add_subdirectory("{folder("mldsa44")}" signer)',
            "find_package(galactics_mldsa44 REQUIRED)",
        )
    ):
        (tmp_path / "CMakeLists.txt").write_text(
            f"cmake_minimum_required(VERSION 3.15)\nproject(user C)\n{line}\n"
            "add_executable(main main.c)\ntarget_link_libraries(main galactics::mldsa44)\n"
        )
        steps = f"cmake -B b{k} {flags}; cmake --build b{k}; cmake --install b{k} --prefix usr"
        assert run(f"{steps}; b{k}/main && echo ran", tmp_path).endswith("ran\n")


@needs("pkg-config")
@pytest.mark.parametrize("package", ["galactics_mldsa44", "galactics"])
def test_an_installed_library_is_found_by_pkg_config(tmp_path, package):
    (tmp_path / "main.c").write_text(PROGRAM)
    source = ROOT if package == "galactics" else folder("mldsa44")
    # -o takes the libraries as they are, since other tests are using them.
    built = "-o build/libgalactics.a -o build/libgalactics.so -o libgalactics_mldsa44.a"
    run(f'make -C "{source}" {built} install PREFIX=$PWD/usr', tmp_path)
    flags = f"$(PKG_CONFIG_PATH=usr/lib/pkgconfig pkg-config --cflags --libs {package})"
    assert (
        run(f"cc main.c {flags}; LD_LIBRARY_PATH=usr/lib ./a.out && echo ran", tmp_path) == "ran\n"
    )


@pytest.mark.parametrize(
    ("name", "tables"), [("mldsa44", "forward_lanes"), ("bliss1", "z1_symbols")]
)
def test_tables_are_linked_once(name, tables):
    listing = run("nm lib*.a", folder(name))
    counts = [
        len(re.findall(rf" {table}$", listing, re.M))
        for table in ("forward_roots", "inverse_roots", tables)
    ]
    assert (counts[:2], counts[2] <= 1) == ([1, 1], True)


def test_an_edit_to_one_scheme_rebuilds_no_other():
    plan = run("make --dry-run --what-if=c_runtime/bliss/sign.c", ROOT)
    assert set(re.findall(r"assemble.py (\w+)", plan)) == {f"bliss{k}" for k in range(5)}
    plan = run("make --dry-run --what-if=core/specs/spec.py", ROOT)
    assert {out.rpartition("/")[0] for out in re.findall(r"assemble.py \w+ (\S*)", plan)} == {
        "build/signers"
    }
    assert "generate " not in plan


SIGNERS = sorted(path.parent.name for path in ROOT.glob("generated/signers/*/known-answers.txt"))


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.campaign] * (n not in QUICK)) for n in SIGNERS]
)
def test_what_make_assembles_is_what_the_command_writes(tmp_path, name):
    """If not, run `make regenerate`."""
    written = galactics.signer(tmp_path, preset=name, masking_orders=[1, 2, 3]).files
    for path in map(Path, written):
        assert path.read_text() == (folder(name) / path.relative_to(tmp_path)).read_text(), (
            path.name
        )
    assert len(written) > 30


def test_an_edit_to_one_file_compiles_only_what_includes_it(tmp_path):
    copy = shutil.copytree(folder("mldsa44"), tmp_path / "copy")
    plan = run("make --dry-run --what-if=src/sign_fast.h", copy)
    assert re.findall(r"-c (\S+)", plan) == ["src/sign.c"]
