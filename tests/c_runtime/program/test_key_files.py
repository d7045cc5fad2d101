"""The key files and the context of ML-DSA's program, against `cryptography` and dilithium-py."""

import base64
import random
import subprocess
import textwrap
from functools import cache

import pytest
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519, mldsa
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat, PublicFormat
from dilithium_py import ml_dsa
from program import Program, with_faults
from signers import folder, sources
from support import ROOT, compile_c, needs

long = pytest.mark.campaign
ARCS = {44: 17, 65: 18, 87: 19}
each_set = pytest.mark.parametrize("level", ARCS)
SEED = random.Random(9881).randbytes(32)
MESSAGE = b"a message"


def their_key(level=44, seed=SEED):
    return getattr(mldsa, f"MLDSA{level}PrivateKey").from_seed_bytes(seed)


def their_secret(key, encoding=Encoding.PEM, encryption=None):
    encryption = encryption or serialization.NoEncryption()
    return key.private_bytes(encoding, PrivateFormat.PKCS8, encryption)


def their_public(key, encoding=Encoding.PEM):
    return key.public_key().public_bytes(encoding, PublicFormat.SubjectPublicKeyInfo)


@cache
def raw_keys(level=44, seed=SEED):
    return getattr(ml_dsa, f"ML_DSA_{level}").key_derive(seed)


def element(tag, *parts):
    content = b"".join(parts)
    if len(content) < 128:
        return bytes([tag, len(content)]) + content
    length = len(content).to_bytes(1 if len(content) < 256 else 2)
    return bytes([tag, 128 + len(length)]) + length + content


def algorithm(arc=17, parameters=b""):
    return element(0x30, element(6, bytes.fromhex("6086480165030403"), bytes([arc])), parameters)


def pkcs8(choice, *more, version=0, identifier=None):
    fields = [element(2, bytes([version])), identifier or algorithm(), element(4, choice)]
    return element(0x30, *fields, *more)


def both(seed, expanded):
    return element(0x30, element(4, seed), element(4, expanded))


def secret_der(form, level=44):
    pk, sk = raw_keys(level)
    choices = {"expanded": element(4, sk), "both": both(SEED, sk)}
    choice, identifier = choices.get(form, element(0x80, SEED)), algorithm(ARCS[level])
    if form == "version 2":
        more = [element(0xA0), element(0x81, b"\0", pk)]
        return pkcs8(choice, *more, version=1, identifier=identifier)
    return pkcs8(choice, identifier=identifier)


def pem(der, label="PRIVATE KEY"):
    lines = textwrap.wrap(base64.b64encode(der).decode(), 64)
    return "\n".join([f"-----BEGIN {label}-----", *lines, f"-----END {label}-----", ""]).encode()


def flipped(content, at):
    changed = bytearray(content)
    changed[at] ^= 1
    return bytes(changed)


def check_signs(program, content, level=44):
    program.write("key", content)
    program.succeed("sign", "key", "message", "signature")
    their_key(level).public_key().verify(program.read("signature"), MESSAGE)


def check_verifies(program, content, level=44):
    program.write("key", content)
    program.write("signature", their_key(level).sign(MESSAGE))
    assert program.succeed("verify", "key", "message", "signature") == b"valid\n"


@pytest.fixture
def program(tmp_path):
    return Program("mldsa44", tmp_path)


@each_set
@pytest.mark.parametrize("encoding", [Encoding.PEM, Encoding.DER], ids=["pem", "der"])
def test_their_keys_sign_and_verify(tmp_path, level, encoding):
    program = Program(f"mldsa{level}", tmp_path)
    check_signs(program, their_secret(their_key(level), encoding), level)
    check_verifies(program, their_public(their_key(level), encoding), level)


@each_set
@pytest.mark.parametrize("ending", ["pem", "der", "PEM"])
def test_our_keys_are_byte_for_byte_what_they_write(tmp_path, level, ending):
    program, encoding = Program(f"mldsa{level}", tmp_path), getattr(Encoding, ending.upper())
    program.succeed("keygen", f"public.{ending}", f"secret.{ending}")
    load = getattr(serialization, f"load_{ending.lower()}_private_key")
    key = load(program.read(f"secret.{ending}"), None)
    assert isinstance(key, type(their_key(level)))
    assert program.read(f"secret.{ending}") == their_secret(key, encoding)
    assert program.read(f"public.{ending}") == their_public(key, encoding)
    assert (tmp_path / f"secret.{ending}").stat().st_mode & 0o077 == 0


def test_each_name_decides_the_form_of_its_own_file(program):
    program.succeed("keygen", "public.pem.raw", "secret.pem")
    key = serialization.load_pem_private_key(program.read("secret.pem"), None)
    assert program.read("public.pem.raw") == key.public_key().public_bytes_raw()


@each_set
@pytest.mark.parametrize("form", ["expanded", "both", "version 2"])
@pytest.mark.parametrize("wrap", [pem, bytes])
def test_the_other_forms_of_a_private_key_sign(tmp_path, level, form, wrap):
    check_signs(Program(f"mldsa{level}", tmp_path), wrap(secret_der(form, level)), level)


@each_set
def test_raw_keys_are_read_under_any_name(tmp_path, level):
    program = Program(f"mldsa{level}", tmp_path)
    program.write("public.pem", raw_keys(level)[0])
    program.write("secret.pem", raw_keys(level)[1])
    program.succeed("sign", "secret.pem", "message", "signature")
    assert program.succeed("verify", "public.pem", "message", "signature") == b"valid\n"


def test_a_raw_key_that_begins_as_a_sequence_of_its_own_size_is_raw(program):
    pk = b"\x30\x82" + (1312 - 4).to_bytes(2) + raw_keys()[0][4:]
    program.write("key", pk)
    program.write("signature", bytes(2420))
    assert program("verify", "key", "message", "signature").stdout == b"invalid\n"


def test_der_of_the_size_of_a_raw_key_is_der(program):
    content = pkcs8(element(0x80, SEED), element(0xA0, bytes(2500)))
    assert len(content) == len(raw_keys()[1])
    check_signs(program, content)


SAVED = {
    "CRLF": lambda text: text.replace(b"\n", b"\r\n"),
    "CR": lambda text: text.replace(b"\n", b"\r"),
    "BOM": lambda text: b"\xef\xbb\xbf" + text,
    "no last newline": bytes.rstrip,
    "text around": lambda text: "Clé d'essai\n-----\n".encode() + text + b"seed:\n  00:01\n",
    "indented": lambda text: b"key: |\n\t " + text.replace(b"\n", b" \n\t "),
    "one line": lambda text: text.replace(b"\n", b" "),
    "no white space": lambda text: text.replace(b"\n", b""),
    "blank lines": lambda text: text.replace(b"\n", b"\n\n"),
    "after a certificate": lambda text: pem(b"other", "CERTIFICATE") + text,
    "of a raw key's size": lambda text: text.ljust(2560, b"\n"),
}


@pytest.mark.parametrize("saved", SAVED)
def test_pem_as_people_save_it_reads_the_same(program, saved):
    check_signs(program, SAVED[saved](their_secret(their_key())))
    check_verifies(program, SAVED[saved](their_public(their_key())))


def test_one_file_may_hold_both_keys(program):
    content = their_public(their_key()) + their_secret(their_key())
    check_signs(program, content)
    check_verifies(program, content)


def encrypted(encoding):
    return their_secret(their_key(), encoding, serialization.BestAvailableEncryption(b"word"))


def public_der(key, unused=0, identifier=None):
    return element(0x30, identifier or algorithm(), element(3, bytes([unused]), key))


SEED_CHOICE = element(0x80, SEED)
SEED_PEM = pem(pkcs8(SEED_CHOICE))
OTHER_ALGORITHM = ed25519.Ed25519PrivateKey.from_private_bytes(SEED)
CERTIFICATE = element(0x30, element(0x30), algorithm(), element(3, b"\0"))
BAD_SECRETS = [
    ("disagree", lambda: pkcs8(both(flipped(SEED, 0), raw_keys()[1]))),
    ("disagree", lambda: pkcs8(both(SEED, flipped(raw_keys()[1], 40)))),
    ("disagree", lambda: pkcs8(both(SEED, flipped(raw_keys()[1], -1)))),
    ("public key and its private key disagree", lambda: flipped(secret_der("version 2"), -1)),
    ("of ML-DSA-65, and this program is for ML-DSA-44", lambda: their_secret(their_key(65))),
    ("of ML-DSA-87", lambda: secret_der("both", 87)),
    ("of ML-DSA-65", lambda: raw_keys(65)[1]),
    ("another algorithm", lambda: their_secret(OTHER_ALGORITHM)),
    ("HashML-DSA", lambda: pkcs8(SEED_CHOICE, identifier=algorithm(32))),
    ("parameters", lambda: pkcs8(SEED_CHOICE, identifier=algorithm(17, element(5)))),
    ("is a public key", lambda: their_public(their_key())),
    ("is a public key", lambda: their_public(their_key(), Encoding.DER)),
    ("is a public key", lambda: raw_keys()[0]),
    ("encrypted", lambda: encrypted(Encoding.PEM)),
    ("encrypted", lambda: encrypted(Encoding.DER)),
    ("none of seed, expandedKey and both", lambda: pkcs8(SEED)),
    ("none of seed, expandedKey and both", lambda: pkcs8(SEED_CHOICE + b"\0")),
    ("wrong length", lambda: pkcs8(element(4, SEED))),
    ("wrong length", lambda: pkcs8(element(0x80, SEED[1:]))),
    ("wrong length", lambda: pkcs8(element(4, raw_keys(65)[1]))),
    ("version", lambda: pkcs8(SEED_CHOICE, version=2)),
    ("fields", lambda: pkcs8(SEED_CHOICE, element(5))),
    ("cut short", lambda: pkcs8(SEED_CHOICE)[:-1]),
    ("damaged", lambda: b"\x30\x81" + pkcs8(SEED_CHOICE)[1:]),
    ("other bytes follow", lambda: pkcs8(SEED_CHOICE) + b"\n"),
    ("may be a seed", lambda: SEED),
    ("empty", bytes),
    ("64 KiB", lambda: SEED_PEM + bytes(2**16)),
    ("UTF-16", lambda: SEED_PEM.decode().encode("utf-16")),
    ("more than one key", lambda: SEED_PEM * 2),
    ("no END line", lambda: SEED_PEM[:-30]),
    ("no END line", lambda: SEED_PEM.replace(b"END PRIVATE", b"END PUBLIC")),
    ("no line -----BEGIN PRIVATE KEY-----", lambda: SEED_PEM[1:]),
    ("no line -----BEGIN PRIVATE KEY-----", lambda: pem(SEED, "OPENSSH PRIVATE KEY")),
    ("no -----BEGIN line", lambda: base64.b64encode(pkcs8(SEED_CHOICE))),
    ("backslash", lambda: SEED_PEM.replace(b"\n", b"\\n")),
    ("not base64", lambda: SEED_PEM.replace(b"\n", b"\n> ")),
    ("lost or gained", lambda: SEED_PEM[:40] + SEED_PEM[41:]),
    ("after the padding", lambda: SEED_PEM[:40] + b"=" + SEED_PEM[41:]),
]
BAD_PUBLICS = [
    ("of ML-DSA-87", lambda: their_public(their_key(87))),
    ("of ML-DSA-65", lambda: raw_keys(65)[0]),
    ("another algorithm", lambda: their_public(OTHER_ALGORITHM, Encoding.DER)),
    ("is a secret key", lambda: SEED_PEM),
    ("is a secret key", lambda: pkcs8(SEED_CHOICE)),
    ("is a secret key", lambda: raw_keys()[1]),
    ("certificate", lambda: CERTIFICATE),
    ("certificate", lambda: pem(CERTIFICATE, "CERTIFICATE")),
    ("wrong length", lambda: public_der(raw_keys()[0][1:])),
    ("fields", lambda: public_der(raw_keys()[0], unused=1)),
]


@pytest.mark.parametrize(("cause", "content"), BAD_SECRETS)
def test_a_bad_secret_key_is_refused_with_its_cause(program, cause, content):
    program.write("key", content())
    assert cause in program.refuse("sign", "key", "message", "signature")
    assert program.files() == {"key"}


@pytest.mark.parametrize(("cause", "content"), BAD_PUBLICS)
def test_a_bad_public_key_is_refused_with_its_cause(program, cause, content):
    program.write("key", content())
    assert cause in program.refuse("verify", "key", "message", "message")


@each_set
@pytest.mark.parametrize("context", ["", "-h", "clé", "x" * 255], ids=len)
def test_a_context_means_the_same_to_both(tmp_path, level, context):
    program, key = Program(f"mldsa{level}", tmp_path), their_key(level)
    program.write("secret", their_secret(key))
    program.write("public", their_public(key))
    program.succeed("sign", "secret", "message", "ours", "--context", context)
    key.public_key().verify(program.read("ours"), MESSAGE, context.encode())
    with pytest.raises(InvalidSignature):
        key.public_key().verify(program.read("ours"), MESSAGE, b"other")
    program.write("theirs", key.sign(MESSAGE, context.encode()))
    files = ["public", "message", "theirs"]
    program.succeed("verify", "--context", context, *files)
    program.succeed(f"--context={context}", "verify", *files)
    assert program("verify", *files, "--context", "other").returncode == 1
    assert program("verify", *files).returncode == (1 if context else 0)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("sign a b c --context " + "é" * 128, "255 bytes"),
        ("verify a b c --context", "needs a text"),
        ("sign a b c --context x --context y", "twice"),
        ("keygen a b --context x", "a key has none"),
    ],
    ids=range(4),
)
def test_a_bad_context_is_refused(program, line, cause):
    assert cause in program.refuse(*line.split())


def mutate(content, rng):
    """Change a file in one or two places, mostly near an end, where its structure is."""
    changed = bytearray(content)
    for _ in range(rng.choice([1, 1, 2])):
        size = len(changed)
        at = max(0, rng.choice([rng.randrange(70), size - rng.randrange(40), rng.randint(0, size)]))
        byte = rng.choice([rng.randrange(256), *b"\0\x04\x30\x80\x81\x82\xff=-\n"])
        replacements = [
            (1, bytes([byte])),
            (0, bytes([byte])),
            (rng.randint(1, 4), b""),
            (size, b""),
            (1, bytes(old ^ 1 << rng.randrange(8) for old in changed[at : at + 1])),
        ]
        removed, added = rng.choice(replacements)
        changed[at : at + removed] = added
    return bytes(changed)


def their_reading(is_secret, content):
    """The public key that `cryptography` finds in a file, if it finds one of ML-DSA."""
    form = "pem" if b"-----" in content else "der"
    try:
        if is_secret:
            key = getattr(serialization, f"load_{form}_private_key")(content, None).public_key()
        else:
            key = getattr(serialization, f"load_{form}_public_key")(content)
    except (ValueError, UnsupportedAlgorithm):
        return None
    return key.public_bytes_raw()


@pytest.mark.parametrize(
    ("level", "count"), [(44, 150), *(pytest.param(level, 5000, marks=long) for level in ARCS)]
)
def test_mutated_files_are_refused_or_read_rightly_under_sanitizers(tmp_path, level, count):
    built, rng = folder(f"mldsa{level}"), random.Random(level)
    decoder = compile_c(
        tmp_path / "decoder",
        *("-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-DGALACTICS_LINK_ONCE"),
        *("-DGALACTICS_PORTABLE", f"-I{built}/src", ROOT / "tests/c/mldsa_key_files.c"),
        built / f"libgalactics_mldsa{level}.a",
    )
    forms = {form: secret_der(form, level) for form in ("seed", "expanded", "both", "version 2")}
    forms["public"] = their_public(their_key(level), Encoding.DER)
    cases = []
    for form, der in forms.items():
        label = "PUBLIC KEY" if form == "public" else "PRIVATE KEY"
        cases += [(form, mutate(der, rng)) for _ in range(count)]
        text = pem(der, label)
        cases += [(form, mutate(text, rng)) for _ in range(count // 3)]
    stream = b"".join(
        bytes([form != "public"]) + len(content).to_bytes(4, "little") + content
        for form, content in cases
    )
    done = subprocess.run([decoder], input=stream, capture_output=True)
    assert done.returncode == 0, done.stderr[-2000:]
    keys = [bytes.fromhex(line) for line in done.stdout.decode().splitlines()]
    assert done.stderr.count(b"error: file: ") == keys.count(b"")
    assert 0 < keys.count(b"") < len(cases)
    for (form, content), key in zip(cases, keys, strict=True):
        if key != content:  # A file that was cut to the size of a raw key is one.
            check_reading(form, content, key, raw_keys(level)[1])


def check_reading(form, content, key, original):
    """`key` is what the program read from a mutated file, and is empty if it refused the file."""
    if form in ("both", "version 2"):
        assert key in (b"", original), content
    elif form == "expanded":
        assert key in content or b"-----" in content, content
    else:
        theirs = their_reading(form == "seed", content)
        if key and theirs:
            assert theirs.startswith(key[:32] if form == "seed" else key), content
        if b"-----" not in content:
            assert theirs or not key, content


@long
def test_every_byte_is_a_digit_only_if_base64_says_so(program):
    text = their_public(their_key())
    program.write("signature", b"")
    digits = set(base64.b64encode(random.Random(0).randbytes(3000)))
    for byte in range(256):
        program.write("key", text[:100] + bytes([byte]) + text[101:])
        is_read = program("verify", "key", "message", "signature").returncode == 1
        assert is_read == (byte in digits), byte


def pieces(secret):
    return [secret[at : at + 12] for at in range(0, len(secret) - 11, 10)]


def test_no_secret_stays_on_the_stack(tmp_path):
    program = Program("mldsa44", tmp_path, with_faults("mldsa44", tmp_path))
    shown = {"STACK": 1, "LD_BIND_NOW": 1}  # The linker would save registers on the way out.
    stacks = [program.succeed("keygen", "public.pem", "secret.pem", **shown)]
    seed = serialization.load_pem_private_key(program.read("secret.pem"), None).private_bytes_raw()
    sk = raw_keys(44, seed)[1]
    program.write("both", pem(pkcs8(both(seed, sk))))
    program.write("bad", pem(pkcs8(both(seed, flipped(sk, -1)))))
    for key in ("secret.pem", "both", "bad"):
        stacks.append(program("sign", key, "message", f"{key}.signature", **shown).stdout)
    secrets = [seed, sk[32:64], sk[128:256], program.read("secret.pem")[60:92]]
    secrets.append(program.read("both")[400:600])
    for stack in stacks:
        assert len(stack) == 2**19
        assert [piece for secret in secrets for piece in pieces(secret) if piece in stack] == []


def test_the_stack_is_cleared_as_deep_as_the_largest_set_goes(tmp_path):
    program = Program("mldsa87", tmp_path, with_faults("mldsa87", tmp_path))
    for line in ("keygen public.pem secret.pem", "sign secret.pem message signature"):
        below_the_exit = program.succeed(*line.split(), STACK=1)[: -(2**14)]
        assert len(below_the_exit) - below_the_exit.count(0) < 2**8


@long
@needs("valgrind")
@pytest.mark.parametrize("cc", ["cc", pytest.param("clang", marks=needs("clang"))])
@pytest.mark.parametrize("level", ["-O0", "-Os", "-O3"])
def test_key_files_take_constant_time_under_valgrind(tmp_path, cc, level):
    hooks = ["-include", ROOT / "tests/c/valgrind_hooks.h", "-DGALACTICS_PORTABLE", "-gdwarf-4"]
    files = sources(folder("mldsa44"), "keygen", "sign", "verify", "tool")
    built = compile_c(tmp_path / "signer", level, *hooks, *files, cc=cc)
    valgrind = Program("mldsa44", tmp_path, "valgrind")
    run = ["-q", "--error-exitcode=9", built]
    valgrind.succeed(*run, "keygen", "public.pem", "secret.pem")
    valgrind.write("both", SAVED["text around"](pem(secret_der("both"))))
    valgrind.write("expanded", secret_der("expanded"))
    valgrind.write("version 2", secret_der("version 2"))
    valgrind.write("raw", raw_keys()[1])
    for key in ("secret.pem", "both", "expanded", "version 2", "raw"):
        valgrind.succeed(*run, "sign", key, "message", f"{key}.signature")
