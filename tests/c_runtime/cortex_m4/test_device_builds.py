"""Masked code is built only where it was checked, and only in the way that it was checked."""

import os
import subprocess
import sys

import pytest
from device import COMPILERS, GCC, Firmware, compiled, with_own_flags, written
from elftools.elf.elffile import ELFFile
from signers import folder
from stack_use import deepest_on_one_share
from support import ROOT, needs, only_quick

from galactics.emit.masking.evaluation import evaluation_sources
from galactics.emit.signer import CLEARED_BYTES, signer_sources
from galactics.pipeline.presets import signer_scheme

pytestmark = needs(*COMPILERS)
long = pytest.mark.campaign
GUARD = ROOT / "c_runtime/masking/first_order.h"
M4 = ["-mcpu=cortex-m4", "-mthumb", "-ffreestanding", "-ffunction-sections", "-fdata-sections"]


def run(*command):
    environment = os.environ | {"MAKEFLAGS": ""}
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, env=environment)


def names_both_ways_out(done):
    ways = ("--target cortex-m4", "order 2 and above")
    return done.returncode != 0 and all(way in done.stderr for way in ways)


def machine_code(path):
    with path.open("rb") as file:
        sections = ELFFile(file).iter_sections()
        return {s.name: s.data() for s in sections if s.name.startswith(".text.")}


def device_folder(path):
    return written(path, signer_sources(signer_scheme({"preset": "ml-dsa-44"}), [1], "cortex-m4"))


@pytest.mark.parametrize(
    "target",
    [
        *(f"thumbv{core}-none-eabi" for core in ("6m", "7m", "7em", "8m.main")),
        *("thumbv7m-linux-gnueabi", "armv7r-linux-gnueabi", "armv4t-linux-gnueabi"),
        *("riscv32-unknown-elf", "riscv32-linux-gnu", "riscv64-unknown-elf", "avr", "msp430"),
        *("mipsel-unknown-elf", "powerpc-none-eabi", "aarch64-none-elf", "x86_64-unknown-elf"),
        *("x86_64-linux-gnu -ffreestanding", "x86_64-linux-gnu -DGALACTICS_NO_OS"),
    ],
)
def test_order_1_is_refused_for_a_microcontroller_or_without_a_system(target):
    assert names_both_ways_out(run("clang", "-target", *target.split(), "-E", GUARD))


@pytest.mark.parametrize(
    "target",
    [
        *(f"{cpu}-linux-gnu" for cpu in ("x86_64", "i686", "aarch64", "riscv64", "s390x")),
        *("armv6-linux-gnueabihf", "armv7a-linux-androideabi", "powerpc64le-linux-gnu"),
        *("arm64-apple-macos", "x86_64-windows-msvc", "x86_64-windows-gnu", "x86_64-freebsd"),
    ],
)
def test_order_1_is_accepted_under_a_system(target):
    assert run("clang", "-target", target, "-E", GUARD).returncode == 0


@pytest.mark.parametrize("name", ["mldsa44", "bliss1", "qtesla1"])
def test_every_signer_refuses_order_1_alone(name):
    preprocess, source = ["cc", "-DGALACTICS_NO_OS", "-E"], folder(name) / "src"
    assert names_both_ways_out(run(*preprocess, source / "masked1.c"))
    assert run(*preprocess, source / "masked2.c").returncode == 0


def test_the_masked_evaluation_refuses_order_1_alone(tmp_path):
    def preprocessed(order):
        path = written(tmp_path, evaluation_sources("g", order, ""))
        return run("cc", "-DGALACTICS_NO_OS", "-E", path / "g_masked.c")

    assert names_both_ways_out(preprocessed(1))
    assert preprocessed(2).returncode == 0


@long
@pytest.mark.parametrize("tool", ["make", pytest.param("cmake", marks=needs("cmake"))])
@pytest.mark.parametrize("orders", ["", "2"])
def test_the_rest_of_a_folder_builds_without_order_1(tmp_path, tool, orders):
    written(tmp_path, signer_sources(signer_scheme({"preset": "ml-dsa-44"}), [1, 2]))
    flags = "-O0 -DGALACTICS_NO_OS -DGALACTICS_SMALL"

    def build(*choice):
        if tool == "make":
            return run("make", "-C", tmp_path, f"CFLAGS={flags}", *choice)
        defines = [f"-DGALACTICS_MLDSA44_{each}" for each in choice]
        defines += [f"-DCMAKE_C_FLAGS={flags}", "-DCMAKE_BUILD_TYPE=Debug"]
        assert run("cmake", "-S", tmp_path, "-B", tmp_path / "b", *defines).returncode == 0
        return run("cmake", "--build", tmp_path / "b")

    assert names_both_ways_out(build())
    assert build(f"ORDERS={orders}").returncode == 0
    symbols = run("nm", *tmp_path.rglob("*.a")).stdout
    assert "galactics_mldsa44_verify" in symbols
    assert "masked1_" not in symbols
    assert ("masked2_" in symbols) == (orders == "2")


def made(path, cc, flags):
    """The machine code of the masked signer, from the folder's Makefile."""
    done = run("make", "-C", device_folder(path), f"CC={cc}", f"CFLAGS={flags}", "src/masked1.o")
    assert done.returncode == 0, done.stderr
    return machine_code(path / "src/masked1.o")


@pytest.fixture(scope="module")
def checked_code(tmp_path_factory):
    return made(tmp_path_factory.mktemp("checked"), GCC, "-O2")


@pytest.mark.parametrize(
    "flags",
    only_quick(
        [0, 1],
        [
            "-g",
            "-O3 -flto -funroll-all-loops -fpeel-loops -fno-inline -fstack-protector-all "
            "-fsanitize=undefined",
            *("-O0", "-Og", "-Os -O1", "-Ofast"),
        ],
    ),
)
def test_make_gives_the_checked_code_whatever_the_flags(tmp_path, checked_code, flags):
    assert made(tmp_path, GCC, flags) == checked_code


def test_make_still_optimises_for_size_on_request(tmp_path, checked_code):
    small = made(tmp_path, GCC, "-g -Os")
    assert 0 < sum(map(len, small.values())) < sum(map(len, checked_code.values()))


@long
def test_make_gives_clangs_checked_code_too(tmp_path):
    assert made(tmp_path / "a", "clang", "-O0 -g -flto") == made(tmp_path / "b", "clang", "-O2")


def test_make_refuses_another_processor(tmp_path):
    done = run("make", "-C", device_folder(tmp_path), "CFLAGS=-mcpu=cortex-m7")
    assert "for -mcpu=cortex-m4 only" in done.stderr


def configured(path, build_type, option):
    """CMake's result for a firmware project that has the folder in it."""
    device_folder(path / "signer")
    (path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.15)\nproject(firmware C ASM)\n"
        "set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)\nset(CMAKE_UNITY_BUILD ON)\n"
        f"add_compile_options({' '.join(M4)} -flto {option})\nadd_subdirectory(signer)\n"
    )
    settings = {"SYSTEM_NAME": "Generic", "C_COMPILER": GCC, "BUILD_TYPE": build_type}
    settings["TRY_COMPILE_TARGET_TYPE"] = "STATIC_LIBRARY"
    defines = [f"-DCMAKE_{name}={value}" for name, value in settings.items()]
    return run("cmake", "-S", path, "-B", path / "b", *defines)


@needs("cmake")
def test_cmake_refuses_another_processor(tmp_path):
    assert "for -mcpu=cortex-m4 only" in configured(tmp_path, "", "-mcpu=cortex-m7").stderr


@needs("cmake")
@pytest.mark.parametrize(
    ("build_type", "option", "level"),
    only_quick(
        [0],
        [
            ("Debug", "-O0", "-O2"),
            ("Release", "-funroll-loops", "-O2"),
            ("MinSizeRel", "-g", "-Os"),
            ("", "-Wa,-W $<$<COMPILE_LANGUAGE:C>:-Os>", "-Os"),
        ],
    ),
)
def test_cmake_gives_the_checked_code_too(tmp_path, checked_code, build_type, option, level):
    assert configured(tmp_path, build_type, option).returncode == 0
    assert run("cmake", "--build", tmp_path / "b").returncode == 0
    wanted = checked_code if level == "-O2" else made(tmp_path / "made", GCC, level)
    assert machine_code(next((tmp_path / "b").rglob("masked1.c.o*"))) == wanted


@pytest.mark.parametrize("cc", COMPILERS)
@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-O0", "must be compiled with optimisation"),
        ("-fno-inline", "and inlining"),
        ("-fstack-protector-strong", "-fno-stack-protector"),
        ("-DGALACTICS_DEBUG", "without GALACTICS_DEBUG"),
        ("-mcpu=cortex-m0", "-mcpu=cortex-m4"),
        ("-mcpu=cortex-m33", "-mcpu=cortex-m4"),
        *(
            (flag, "checked_build.h")
            for flag in ("-ftrapv", "--coverage", "-finstrument-functions", "-fsanitize=undefined")
        ),
        ("-g -fPIC -fno-omit-frame-pointer -mfloat-abi=hard -mfpu=fpv4-sp-d16", None),
    ],
)
def test_another_build_system_is_stopped_by_flags_that_undo_the_checks(
    tmp_path, cc, flags, message
):
    command = [cc, *COMPILERS[cc], *M4, "-O2", *flags.split(), "-o", tmp_path / "a.o"]
    done = run(*command, "-c", "-xc", ROOT / "c_runtime/cortex_m4/checked_build.h")
    assert (done.returncode == 0) == (message is None)
    assert (message or "") in done.stderr


def test_the_tracing_of_comparisons_alone_is_stopped_too(tmp_path):
    command = [GCC, *M4, "-O2", "-fsanitize-coverage=trace-cmp", "-o", tmp_path / "a.o"]
    done = run(*command, "-c", "-xc", ROOT / "c_runtime/cortex_m4/checked_build.h")
    assert (done.returncode, "checked_build.h" in done.stderr) == (1, True)


@pytest.mark.parametrize("name", ["masked1.c", "shared.c"])
def test_each_file_that_handles_shares_has_that_check(tmp_path, name):
    done = run(GCC, *M4, "-E", device_folder(tmp_path) / "src" / name)
    assert "must be compiled with optimisation" in done.stderr


@pytest.mark.parametrize("cc", only_quick([0], COMPILERS))
def test_link_time_optimisation_in_another_build_system_stops_the_link(tmp_path, cc):
    source = device_folder(tmp_path) / "src"
    objects = [compiled(cc, tmp_path / "a.o", source / "masked1.c", "-flto")]
    for path in (*source.glob("*.S"), ROOT / "tests/c/bare_metal.c"):
        objects.append(compiled(cc, tmp_path / f"{path.stem}.o", path))
    linker = [GCC, *M4, "-nostdlib"] if cc == GCC else [sys.executable, "-m", "ziglang", "ld.lld"]
    entry = "galactics_mldsa44_masked1_import_from_seed"
    done = run(*linker, "-e", entry, "-u", entry, *objects, "-o", tmp_path / "image")
    assert done.returncode != 0
    assert "must_be_compiled_with_fno_lto" in done.stderr


@long
@pytest.mark.parametrize("cc", COMPILERS)
@pytest.mark.parametrize("flags", ["-Og", "-O1", "-O2", "-O3", "-Os", "-Oz"])
def test_at_any_level_a_share_stays_in_the_stack_that_is_cleared(tmp_path, cc, flags):
    depth = deepest_on_one_share(Firmware(tmp_path, 44, 1, cc, flags, edit=with_own_flags))
    print(f"\n{depth} bytes")
    assert depth <= CLEARED_BYTES


@long
def test_a_frame_past_the_cleared_stack_is_found(tmp_path):
    def edit(files):
        old = "    ntt(out, in);"
        new = f"    poly copy = *in;\n    barrier(&copy);\n{old}"
        return files | {"src/share_by_share.h": files["src/share_by_share.h"].replace(old, new)}

    assert deepest_on_one_share(Firmware(tmp_path, 44, 1, GCC, edit=edit)) > CLEARED_BYTES
