import subprocess

import pytest
from support import ROOT, STRICT, TARGETS, compile_c, needs

COMPILERS = ["cc", pytest.param("clang", marks=needs("clang"))]
LEVELS = ["-O0", "-O2", "-O3", "-Os"]


def build(folder, scratch, cc, *flags):
    return compile_c(scratch / "secrets", f"-I{folder}", ROOT / "tests/c/secrets.c", *flags, cc=cc)


def leaks(folder, scratch, cc, *flags):
    program = build(folder, scratch, cc, "-DWITH_VALGRIND", *flags)
    done = subprocess.run(
        ["valgrind", "-q", "--error-exitcode=9", program], capture_output=True, text=True
    )
    assert done.returncode in (0, 9), done.stderr
    return done.stderr


@needs("valgrind")
@pytest.mark.parametrize("cc", COMPILERS)
@pytest.mark.parametrize("target", TARGETS)
def test_no_branch_or_address_depends_on_a_secret(generated, tmp_path, target, cc):
    for level in LEVELS:
        assert leaks(generated(target=target), tmp_path, cc, level) == ""


@needs("valgrind")
@pytest.mark.parametrize("fault", ["-DPLANTED_LEAK", "-DNOTHING_PUBLIC"])
def test_valgrind_sees_a_planted_leak(generated, tmp_path, fault):
    assert "uninitialised" in leaks(generated(), tmp_path, "cc", "-O2", fault)


@pytest.mark.parametrize("target", TARGETS)
def test_clean_under_sanitizers(generated, tmp_path, target):
    for level in LEVELS:
        checks = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
        assert (
            subprocess.run(
                [build(generated(target=target), tmp_path, "cc", *STRICT, level, *checks)]
            ).returncode
            == 0
        )
