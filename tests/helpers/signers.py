"""The signers that `make` built, and copies of them with a planted fault."""

import ctypes
import random
import re
import shutil
import subprocess

from support import ROOT

FILL = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)


def buffer(data):
    return ctypes.create_string_buffer(data, len(data))


def generator(seed):
    draw = random.Random(seed).randbytes
    return FILL(lambda _, out, size: ctypes.memmove(out, draw(size), size))


def on_device(signer, msk, renewed, rnd=bytes(32), context=b"", fill=None):
    rest = context, len(context), msk, renewed, rnd, generator(1) if fill is None else fill, None
    return signer.signed("signature_on_device", b"m", *rest)


def name_of(k):
    """A number stands for that BLISS set."""
    return f"bliss{k}" if isinstance(k, int) else k


def folder(k):
    path = ROOT / "build/signers" / name_of(k)
    assert (path / "signer").exists(), "run `make test`, which builds the signers first"
    return path


def mutated(k, scratch, file, old, new):
    copy = shutil.copytree(folder(k), scratch / "mutant")
    text = (copy / "src" / file).read_text()
    assert text.count(old) == 1
    (copy / "src" / file).write_text(text.replace(old, new))
    return copy


def sources(path, *names):
    """Compiler arguments for the sampler and the named files."""
    return [f"-I{path}/src", *path.glob("*.c"), *(path / f"src/{name}.c" for name in names)]


def divisions_in(library):
    listing = subprocess.check_output(["objdump", "-d", "--no-show-raw-insn", library], text=True)
    assert "_signature>:" in listing
    return re.findall(r"\t(v?[isu]?div\w*|v?sqrt\w*|v?cvtsi2\w*)\s|<__u?(?:div|mod)\w+", listing)


class Signer:
    def __init__(self, k):
        self.library, self.prefix = (
            ctypes.CDLL(str(ROOT / "build/libgalactics.so")),
            f"galactics_{name_of(k)}_",
        )
        header = (ROOT / f"build/include/galactics/{name_of(k)}.h").read_text()
        self.sizes = {
            name: int(size)
            for name, size in re.findall(r"GALACTICS_[A-Z\d]+_(\w*BYTES) (\d+)", header)
        }

    def call(self, name, *arguments):
        sized = [ctypes.c_size_t(a) if isinstance(a, int) else a for a in arguments]
        return getattr(self.library, self.prefix + name)(*sized)

    def keypair(self, seed):
        pk, sk = (
            ctypes.create_string_buffer(self.sizes[f"{kind}KEYBYTES"])
            for kind in ("PUBLIC", "SECRET")
        )
        assert self.call("keypair_from_seed", pk, sk, seed.to_bytes(32, "little")) == 0
        return pk.raw, sk.raw

    def sign(self, sk, message, seed=bytes(32)):
        """The signature, or the status. A seed of None asks the operating system."""
        name, rest = ("signature", []) if seed is None else ("signature_from_seed", [seed])
        return self.signed(name, message, sk, *rest)

    def signed(self, name, message, *rest):
        signature, size = ctypes.create_string_buffer(self.sizes["BYTES"]), ctypes.c_size_t(9)
        status = self.call(name, signature, ctypes.byref(size), message, len(message), *rest)
        assert bool(status) != bool(size.value)
        return status or signature.raw[: size.value]

    def verify(self, pk, message, signature):
        return self.call("verify", signature, len(signature), message, len(message), pk)


class MaskedSigner(Signer):
    def __init__(self, k, order):
        super().__init__(k)
        self.prefix += f"masked{order}_"
        self.sizes["SECRETKEYBYTES"] = self.sizes[f"MASKED{order}_SECRETKEYBYTES"]

    def imported(self, sk):
        """A buffer, since signing rewrites it; or the status."""
        msk = ctypes.create_string_buffer(self.sizes["SECRETKEYBYTES"])
        return self.call("import", msk, sk) or msk
