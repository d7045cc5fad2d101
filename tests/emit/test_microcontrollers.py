"""The mul32 target, cross-compiled with nothing to link against, and run in an emulator."""

import io
import random

import pytest
import unicorn
from elftools.elf.elffile import ELFFile
from emulation import DATA, PROCESSORS, Processor, zig
from support import Emitted

ENTRY = """#include "g.c"
struct io { int64_t x; uint64_t out[4]; int32_t exponent[2], samples[20]; uint8_t bytes[4000]; };
static void fill(void *context, uint8_t *out, size_t size) {
    const volatile uint8_t **next = context;
    while (size--) *out++ = *(*next)++;
}
void _start(struct io *io, size_t samples) {
    const uint8_t *next = io->bytes;
    io->out[0] = g_exp((uint64_t)io->x, &io->exponent[0]);
    io->out[1] = g_cosh(io->x, &io->exponent[1]);
    io->out[2] = (uint64_t)g_bernoulli_exp((uint64_t)io->x, fill, &next);
    io->out[3] = (uint64_t)g_bernoulli_sech(io->x, fill, &next);
    g_gaussian(io->samples, samples, fill, &next);
}
"""


def undefined(path):
    with path.open("rb") as file:
        symbols = ELFFile(file).get_section_by_name(".symtab").iter_symbols()
        return {s.name for s in symbols if s["st_shndx"] == "SHN_UNDEF" and s.name}


def emulate(image, processor, data, samples):
    """The memory afterwards, and every block of code that was entered."""
    chip, path = Processor(processor, image), []
    chip.machine.mem_write(DATA, data)
    chip.machine.hook_add(unicorn.UC_HOOK_BLOCK, lambda _, address, *__: path.append(address))
    chip.call(DATA, samples)
    return chip.machine.mem_read(DATA, 128), path


@pytest.mark.parametrize("level", ["-O2", pytest.param("-Os", marks=pytest.mark.campaign)])
@pytest.mark.parametrize("processor", PROCESSORS)
def test_same_results_no_helper_calls_and_one_path(generated, tmp_path, processor, level):
    folder, flags = generated(target="mul32"), [processor, level]
    (tmp_path / "entry.c").write_text(ENTRY)
    zig(
        *flags,
        f"-I{folder}",
        "-c",
        tmp_path / "entry.c",
        "-o",
        tmp_path / "entry.o",
    )
    assert undefined(tmp_path / "entry.o") == set()
    zig(*flags, "-nostdlib", tmp_path / "entry.o", "-o", tmp_path / "image")
    image, native, draw, paths = (
        tmp_path / "image",
        Emitted(folder, tmp_path),
        random.Random(5),
        set(),
    )
    for x in [
        0,
        1,
        -1,
        67301,
        2**40,
        *(draw.randrange(2 ** draw.randint(1, 16)) for _ in range(25)),
    ]:
        noise = draw.randbytes(4000)
        data = x.to_bytes(8, "little", signed=True) + bytes(120) + noise
        memory, source = memoryview(emulate(image, processor, data, 20)[0]), io.BytesIO(noise).read
        results, exponents = memory[8:40].cast("Q"), memory[40:48].cast("i")
        assert [(results[k], exponents[k]) for k in (0, 1)] == [
            native.scaled(f, x) for f in ("exp", "cosh")
        ]
        assert list(results[2:]) == [native.trial(which, x, source) for which in ("exp", "sech")]
        assert list(memory[48:].cast("i")) == native.gaussian(20, source)
        paths.add(tuple(emulate(image, processor, data, 0)[1]))
    assert len(paths) == 1


def test_a_helper_call_would_be_seen(tmp_path):
    (tmp_path / "a.c").write_text(
        "unsigned long long f(unsigned long long a, unsigned b) { return a / b; }"
    )
    zig("rv32im", "-c", tmp_path / "a.c", "-o", tmp_path / "a.o")
    assert undefined(tmp_path / "a.o") == {"__udivdi3"}
