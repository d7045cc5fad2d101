"""The signers that `make` built, and copies of them with a planted fault."""

import ctypes
import re
import shutil

from support import ROOT


def folder(k):
    path = ROOT / f"build/signers/bliss{k}"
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


class Signer:
    def __init__(self, k):
        self.library, self.prefix = (
            ctypes.CDLL(str(ROOT / "build/libgalactics.so")),
            f"galactics_bliss{k}_",
        )
        header = (ROOT / f"build/include/galactics/bliss{k}.h").read_text()
        self.sizes = {
            name: int(size) for name, size in re.findall(r"BLISS\d_(\w*BYTES) (\d+)", header)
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
        signature, size = ctypes.create_string_buffer(self.sizes["BYTES"]), ctypes.c_size_t(9)
        name, rest = ("signature", []) if seed is None else ("signature_from_seed", [seed])
        status = self.call(name, signature, ctypes.byref(size), message, len(message), sk, *rest)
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
