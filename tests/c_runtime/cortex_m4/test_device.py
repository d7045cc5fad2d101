"""Masked ML-DSA for firmware: `signature_on_device`, the small build and the Cortex-M4."""

import ctypes
import subprocess

import pytest
import unicorn
from device import COMPILERS, RENEWED, Chip, Firmware
from dilithium_py import ml_dsa
from signers import FILL, MaskedSigner, Signer, folder, generator, on_device, sources
from stack_use import deepest_on_one_share
from support import STRICT, cli, compile_c, needs

import galactics
from galactics.emit.signer import CLEARED_BYTES

long = pytest.mark.campaign
BAD_KEY, NO_ENTROPY, BAD_CONTEXT = -2, -3, -5
XI = bytes(range(32))


def oracle(level):
    return getattr(ml_dsa, f"ML_DSA_{level}")


def expected(level, sk, message, rnd=bytes(32), context=b""):
    return oracle(level)._sign_internal(sk, bytes([0, len(context)]) + context + message, rnd)


def rebuilt(scratch, level, order, *flags):
    files = sources(folder(f"mldsa{level}"), "keygen", "sign", "verify", f"masked{order}")
    signer = MaskedSigner(f"mldsa{level}", order)
    library = compile_c(scratch / "a.so", *STRICT, "-O1", "-shared", "-fPIC", *flags, *files)
    signer.library = ctypes.CDLL(str(library))
    return signer


@pytest.mark.parametrize(("level", "order"), [(44, 1), (65, 2), (87, 3)])
def test_a_key_that_is_only_read_signs_and_its_renewal_does_too(level, order):
    signer, sk = MaskedSigner(f"mldsa{level}", order), oracle(level)._keygen_internal(XI)[1]
    stored = signer.imported(sk)
    before, renewed = stored.raw, ctypes.create_string_buffer(len(stored))
    wanted = expected(level, sk, b"m", b"r" * 32, b"c")
    for key, place in ((stored, None), (stored, renewed), (renewed, renewed), (renewed, None)):
        assert on_device(signer, key, place, b"r" * 32, b"c") == wanted
    assert stored.raw == before != renewed.raw
    hedged = {on_device(signer, stored, None, None, fill=generator(k)) for k in range(2)}
    pk = oracle(level)._keygen_internal(XI)[0]
    assert [oracle(level).verify(pk, b"m", signature) for signature in hedged] == [True, True]


def test_a_call_that_fails_writes_no_key():
    signer = MaskedSigner("mldsa44", 1)
    msk = signer.keypair(1)[1]
    renewed = ctypes.create_string_buffer(len(msk))
    assert on_device(signer, msk[:-9] + b"12345678!", renewed) == BAD_KEY
    assert on_device(signer, msk, renewed, context=bytes(256)) == BAD_CONTEXT
    assert on_device(signer, msk, renewed, fill=FILL()) == NO_ENTROPY
    assert not any(renewed.raw)


@pytest.mark.parametrize(
    ("level", "order", "flags"),
    [
        (44, 1, "-DGALACTICS_SMALL -DGALACTICS_DEBUG -DGALACTICS_CALLER_MASKS"),
        pytest.param(65, 2, "-DGALACTICS_SMALL -DGALACTICS_DEBUG", marks=long),
        pytest.param(87, 3, "-DGALACTICS_DEBUG", marks=long),
    ],
)
def test_every_masked_build_gives_the_same_keys_and_signatures(tmp_path, level, order, flags):
    def results(signer, seed):
        pk, made = (
            ctypes.create_string_buffer(signer.sizes[f"{kind}KEYBYTES"])
            for kind in ("PUBLIC", "SECRET")
        )
        assert signer.call("keypair_from_shares", pk, made, bytes([seed]) + XI * 4, XI) == 0
        pk, msk = pk.raw, made.raw
        keys = [ctypes.create_string_buffer(msk, len(msk)) for _ in range(3)]
        signer.call("import_from_seed", keys[0], Signer(f"mldsa{level}").keypair(seed)[1], XI)
        signatures = signer.sign(keys[1], b"m", XI), on_device(signer, msk, keys[2], None)
        return pk, msk, [key.raw for key in keys], signatures, on_device(signer, msk, None, None)

    other = rebuilt(tmp_path, level, order, *flags.split())
    for seed in range(4):
        assert results(other, seed) == results(MaskedSigner(f"mldsa{level}", order), seed)


@pytest.mark.parametrize("name", ["bliss1", "qtesla1"])
def test_the_other_signers_compile_where_callers_masks_are_defined(name):
    flags = [*STRICT, "-fsyntax-only", "-DGALACTICS_CALLER_MASKS"]
    assert subprocess.run(["cc", *flags, folder(name) / "src/masked1.c"]).returncode == 0


def test_a_chips_own_keccak_does_all_the_unmasked_permutations(tmp_path):
    (tmp_path / "chip.c").write_text(
        '#undef GALACTICS_KECCAK\n#include "shake.h"\nint calls, broken;\n'
        "void chip(uint64_t lanes[25]) { calls++; keccak(lanes); lanes[0] ^= (uint64_t)broken; }\n"
    )
    files = [tmp_path / "chip.c", *sources(folder("mldsa44"), "keygen", "sign", "verify")]
    flags = [*STRICT, "-shared", "-fPIC", "-DGALACTICS_KECCAK=chip"]
    signer, (pk, sk) = Signer("mldsa44"), oracle(44)._keygen_internal(bytes(32))
    signer.library = ctypes.CDLL(str(compile_c(tmp_path / "a.so", *flags, *files)))
    assert signer.keypair(0) == (pk, sk)
    # One for the seeds, five for each entry of A, one or two for each of s1 and s2, and ten for tr.
    assert 99 <= ctypes.c_int.in_dll(signer.library, "calls").value <= 107
    assert signer.sign(sk, b"m") == expected(44, sk, b"m")
    ctypes.c_int.in_dll(signer.library, "broken").value = 1
    assert signer.keypair(0)[0] != pk


@pytest.fixture(scope="module", params=[pytest.param(cc, marks=needs(cc)) for cc in COMPILERS])
def firmware(request, tmp_path_factory):
    return Firmware(tmp_path_factory.mktemp("firmware"), 44, 1, request.param)


def check_against_the_standard(firmware, level):
    chip, (pk, sk) = Chip(firmware), oracle(level)._keygen_internal(XI)
    made, msk = chip.keypair(XI)
    assert made == pk
    assert chip.sign(msk, b"a", b"r" * 32) == expected(level, sk, b"a", b"r" * 32)
    renewed = chip.read(RENEWED, len(msk))
    assert renewed != msk
    assert chip.sign(renewed, b"b", renewed=0) == expected(level, sk, b"b")
    assert oracle(level).verify(pk, b"c", chip.sign(chip.imported(sk), b"c", rnd=None))
    # The stored format is one, whichever build has written it.
    host = MaskedSigner(f"mldsa{level}", firmware.order)
    assert on_device(host, renewed, None) == chip.sign(host.imported(sk).raw, b"m")
    assert chip.sign(msk[:-9] + b"12345678!", b"a") == BAD_KEY


def test_the_firmware_gives_the_standards_keys_and_signatures(firmware):
    check_against_the_standard(firmware, 44)


@long
@pytest.mark.parametrize("cc", [pytest.param(cc, marks=needs(cc)) for cc in COMPILERS])
@pytest.mark.parametrize(
    ("level", "order", "flags"), [(44, 2, "-Os"), (65, 3, "-O2"), (87, 1, "-Os"), (65, 1, "-g")]
)
def test_every_set_and_order_does(tmp_path, cc, level, order, flags):
    firmware = Firmware(tmp_path, level, order, cc, flags)
    check_against_the_standard(firmware, level)
    assert deepest_on_one_share(firmware) <= CLEARED_BYTES


def test_it_fits_a_small_chip(firmware):
    chip, stacks = Chip(firmware), []
    for job in (
        lambda: chip.imported(oracle(44)._keygen_internal(XI)[1]),
        lambda: chip.keypair(XI),
        lambda: chip.sign(chip.read(RENEWED, firmware.key_bytes), b"m"),
    ):
        job()
        stacks.append(len(chip.stack))
    assert 2000 < min(stacks) <= max(stacks) <= 32_000
    assert 20_000 < firmware.code_bytes("signature_on_device") < firmware.code_bytes() <= 64_000


@needs("arm-none-eabi-objdump")
def test_a_share_stays_in_the_stack_that_is_cleared(firmware):
    assert deepest_on_one_share(firmware) <= CLEARED_BYTES


def test_no_share_or_mask_is_left_on_the_stack(firmware):
    """Two runs differ in their masks alone. The key's epoch is random, and is no secret."""
    chip, sk = Chip(firmware), oracle(44)._keygen_internal(XI)[1]
    stacks = [chip.stack for _ in range(2) if chip.sign(chip.imported(sk), b"m") != BAD_KEY]
    assert sum(a != b for a, b in zip(*stacks, strict=True)) <= 16


@pytest.mark.parametrize("slot", ["erased", "the key before"])
def test_power_lost_at_any_store_leaves_a_key_that_signs(firmware, slot):
    """The stored key is in flash, which the emulator lets nothing write. So only the other slot can
    be torn. After each store to it, it is refused, or else it is a whole key."""
    chip, host, stores = Chip(firmware), MaskedSigner("mldsa44", 1), []
    older = chip.keypair(XI)[1]
    wanted, msk = chip.sign(older, b"m"), chip.read(RENEWED, len(older))
    torn = bytearray(older if slot == "the key before" else b"\xff" * len(older))
    chip.uc.mem_write(RENEWED, bytes(torn))
    chip.uc.hook_add(
        unicorn.UC_HOOK_MEM_WRITE,
        lambda _uc, _kind, at, size, value, _: stores.append((at - RENEWED, size, value)),
        begin=RENEWED,
        end=RENEWED + len(msk),
    )
    chip.uc.ctl_flush_tb()
    assert chip.sign(msk, b"m") == wanted
    outcomes, fill, seen = [], generator(1), None
    for at, size, value in stores:
        torn[at : at + size] = (value % 256**size).to_bytes(size, "little")
        if seen != (seen := bytes(torn)):
            outcomes.append(on_device(host, seen, None, fill=fill))
    assert set(outcomes) == {BAD_KEY, wanted}
    assert (outcomes[-1], seen) == (wanted, chip.read(RENEWED, len(msk)))
    with pytest.raises(unicorn.UcError, match="WRITE_PROT"):
        chip.sign(msk, b"m", renewed=0x9_0000)


@needs("arm-none-eabi-gcc")
def test_the_command_writes_a_folder_that_make_builds(tmp_path):
    request = ["--preset", "ml-dsa-65", "--target", "cortex-m4", "--out", tmp_path]
    assert cli("signer", *request).returncode == 0
    subprocess.run(["make", "-s", "-j2", "-C", tmp_path], check=True)
    library = tmp_path / "libgalactics_mldsa65.a"
    listing = subprocess.check_output(["arm-none-eabi-objdump", "-dr", library], text=True)
    assert "<galactics_mldsa65_signature_from_seed>:" in listing
    assert [word for word in ("div", "__aeabi", "getentropy") if word in listing] == []


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({"preset": "bliss-1", "target": "cortex-m4"}, "is for ML-DSA"),
        ({"preset": "ml-dsa-44", "target": "cortex-m4", "masking_orders": [4]}, "orders up to 3"),
        ({"preset": "ml-dsa-44", "target": "avx2"}, "portable or cortex-m4"),
    ],
)
def test_what_the_target_cannot_do_is_refused(tmp_path, request_, cause):
    with pytest.raises(galactics.BadInput, match=cause):
        galactics.signer(tmp_path / "out", **request_)
    assert not (tmp_path / "out").exists()
