import subprocess

import pytest
from support import ROOT, STRICT, TARGETS, compile_c, needs

COMPILERS = ["cc", pytest.param("clang", marks=needs("clang"))]
LEVELS = [["-O2"], pytest.param(["-O0", "-O3", "-Os"], marks=pytest.mark.campaign)]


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
@pytest.mark.parametrize("levels", LEVELS)
def test_no_branch_or_address_depends_on_a_secret(generated, tmp_path, target, cc, levels):
    for level in levels:
        assert leaks(generated(target=target), tmp_path, cc, level) == ""


@needs("valgrind")
@pytest.mark.parametrize("fault", ["-DPLANTED_LEAK", "-DNOTHING_PUBLIC"])
def test_valgrind_sees_a_planted_leak(generated, tmp_path, fault):
    assert "uninitialised" in leaks(generated(), tmp_path, "cc", "-O2", fault)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("levels", LEVELS)
def test_clean_under_sanitizers(generated, tmp_path, target, levels):
    for level in levels:
        checks = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
        assert (
            subprocess.run(
                [build(generated(target=target), tmp_path, "cc", *STRICT, level, *checks)]
            ).returncode
            == 0
        )
