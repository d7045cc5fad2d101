"""One masked key under several calls at once, and under calls that never end."""

import ctypes
import mmap
import os
import random
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from signers import FILL, MaskedSigner, Signer, buffer, folder, generator, on_device, sources
from support import ROOT, compile_c, only_quick

BAD_KEY, BUSY = -2, -7
MARK = 0x4C4B0000
long = pytest.mark.campaign


@pytest.mark.parametrize(
    ("name", "order"),
    [("mldsa44", 1), ("mldsa65", 2), ("bliss0", 3), ("bliss1", 1), ("qtesla1", 2)],
)
def test_each_thread_signs_validly_or_is_busy_and_the_key_stays_whole(name, order):
    plain, masked = Signer(name), MaskedSigner(name, order)
    pk, sk = plain.keypair(1)
    msk = masked.imported(sk)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: masked.sign(msk, b"m", None), range(200)))
    signatures = [result for result in results if result != BUSY]
    assert signatures
    assert {plain.verify(pk, b"m", signature) for signature in signatures} == {0}
    assert plain.verify(pk, b"m", masked.sign(msk, b"m", None)) == 0


def under_thread_sanitizer(scratch, name, calls, *flags):
    files = [
        ROOT / "tests/c/threads.c",
        *sources(folder(name), "keygen", "sign", "verify", "masked1"),
    ]
    program = compile_c(scratch / "a", "-fsanitize=thread", "-pthread", *flags, *files)
    done = subprocess.run([program, str(calls)], capture_output=True, text=True)
    if "unexpected memory mapping" in done.stderr:
        pytest.skip("this ThreadSanitizer does not know this kernel's address space")
    return done


@pytest.mark.parametrize(
    ("name", "calls", "flags"),
    only_quick(
        [0],
        [
            ("mldsa44", 3, "-O0 -DGALACTICS_PORTABLE"),
            ("mldsa44", 200, "-O2"),
            ("mldsa65", 30, "-O1 -DGALACTICS_SMALL"),
            ("bliss1", 50, "-O1"),
            ("qtesla1", 100, "-O1"),
        ],
    ),
)
def test_thread_sanitizer_finds_no_race(tmp_path, name, calls, flags):
    done = under_thread_sanitizer(tmp_path, name, calls, *flags.split())
    assert done.stderr == ""
    assert done.returncode == 0
    assert int(done.stdout.split()[0]) > 0


@long
def test_thread_sanitizer_finds_the_race_in_plain_accesses(tmp_path):
    plain = "-U__GCC_HAVE_SYNC_COMPARE_AND_SWAP_4"
    assert "data race" in under_thread_sanitizer(tmp_path, "mldsa44", 30, "-O1", plain).stderr


@pytest.fixture(scope="module")
def firmware(tmp_path_factory):
    """The small build with no operating system, which reads the key in every attempt."""
    flags = ["-O1", "-shared", "-fPIC", "-DGALACTICS_SMALL", "-DGALACTICS_NO_OS"]
    files = sources(folder("mldsa44"), "masked2")
    signer = MaskedSigner("mldsa44", 2)
    signer.library = ctypes.CDLL(
        str(compile_c(tmp_path_factory.mktemp("a") / "a.so", *flags, *files))
    )
    return signer


def calling(action, at):
    """A generator that runs `action` in its call number `at`, and the list of its calls."""
    calls, inner = [], generator(1)

    def fill(context, out, size):
        calls.append(size)
        if len(calls) == at:
            action()
        inner(context, out, size)

    return FILL(fill), calls


@pytest.mark.parametrize("in_place", [True, False])
@pytest.mark.parametrize("small", [True, False])
def test_a_call_that_interrupts_another_never_spoils_its_result(firmware, small, in_place):
    signer = firmware if small else MaskedSigner("mldsa44", 2)
    sk = Signer("mldsa44").keypair(1)[1]
    wanted, msk = Signer("mldsa44").sign(sk, b"m"), MaskedSigner("mldsa44", 2).imported(sk)
    fill, calls = calling(None, 0)
    on_device(signer, msk, msk, fill=fill)
    outcomes, inner = set(), []
    # The first call is for the renewal's seed, before the key is read.
    for at in (2, 3, 5, 9, 20, len(calls) // 2, len(calls) - 1, len(calls)):
        renewed = msk if in_place else buffer(bytes(len(msk)))
        fill, _ = calling(lambda: inner.append(on_device(signer, msk, msk)), at)
        outcomes.add(on_device(signer, msk, renewed, fill=fill))
        assert in_place or not any(renewed.raw)
        assert on_device(signer, msk, None) == wanted
    assert inner == [wanted] * 8
    assert outcomes == ({BUSY, wanted} if in_place else {BUSY})


def shared(data):
    """A copy that children of this process can write to."""
    memory = mmap.mmap(-1, len(data))
    memory.write(data)
    return (ctypes.c_char * len(data)).from_buffer(memory)


@pytest.mark.parametrize("at", [1, 3, 30])
def test_a_process_that_dies_in_mid_call_leaves_the_key_as_it_was(at):
    masked = MaskedSigner("mldsa44", 1)
    before = masked.keypair(1)[1]
    msk = shared(before)
    if not (child := os.fork()):
        on_device(masked, msk, msk, fill=calling(lambda: os._exit(3), at)[0])
        os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 3
    assert msk.raw == before


@long
@pytest.mark.parametrize("name", ["bliss1", "mldsa44", "qtesla1"])
def test_a_process_that_is_killed_at_any_moment_leaves_no_lock(name):
    masked, (pk, sk), draw = MaskedSigner(name, 1), Signer(name).keypair(1), random.Random(1)
    lost = 0
    for _ in range(200):
        msk = shared(masked.imported(sk).raw)
        if not (child := os.fork()):
            while True:
                masked.sign(msk, b"m", None)
        time.sleep(0.02 + draw.random() / 100)
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        result = masked.sign(msk, b"m", None)
        lost += result == BAD_KEY
        assert result == BAD_KEY or Signer(name).verify(pk, b"m", result) == 0
    assert lost < 10


def lock_of(msk):
    """The last aligned word of the key, as docs/formats.md has it."""
    return ctypes.c_uint32.from_address((ctypes.addressof(msk) + len(msk) - 4) & ~3)


def test_the_mark_of_a_dead_writer_does_not_keep_a_key_busy():
    def status(name):
        msk = MaskedSigner(name, 1).imported(Signer(name).keypair(1)[1])
        lock_of(msk).value = MARK
        return MaskedSigner(name, 1).sign(msk, b"m")

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(status, ["bliss1", "mldsa44", "qtesla1"])) == [BAD_KEY] * 3


@pytest.mark.parametrize("name", ["bliss1", "mldsa44", "qtesla1"])
def test_a_key_whose_writer_is_slow_is_never_called_bad(name):
    masked = MaskedSigner(name, 1)
    msk = masked.imported(Signer(name).keypair(1)[1])
    lock = lock_of(msk)
    writer = threading.Timer(0.05, setattr, (lock, "value", lock.value))
    lock.value = MARK
    writer.start()
    assert masked.sign(msk, b"m") != BAD_KEY
    writer.join()
    assert isinstance(masked.sign(msk, b"m"), bytes)


def test_with_no_system_a_mark_turns_away_a_limited_number_of_calls(firmware):
    msk = MaskedSigner("mldsa44", 2).imported(Signer("mldsa44").keypair(1)[1])
    lock_of(msk).value = MARK
    assert firmware.sign(msk, b"m") == BUSY
    assert lock_of(msk).value == MARK + 1
    lock_of(msk).value = MARK + 0xFFFD
    assert [firmware.sign(msk, b"m") for _ in range(4)] == [BUSY, BUSY, BAD_KEY, BAD_KEY]
