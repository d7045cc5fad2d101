"""A Rust sampler's folder, added to a program with cargo."""

import os
import random
import shutil
import subprocess

import pytest
from folders import FALCON
from noise import RANGE, SMALL_RANGE, STATISTICAL
from support import needs, only_quick

import galactics

pytestmark = needs("cargo")
RUST = {"language": "rust", "target": "portable"}
# A generator that hands out the bytes of standard input.
TAPE = """use g::rand_core::{Infallible, TryCryptoRng, TryRng};
use std::io::Read;
struct Tape;
impl TryRng for Tape {
    type Error = Infallible;
    fn try_next_u32(&mut self) -> Result<u32, Infallible> { unreachable!() }
    fn try_next_u64(&mut self) -> Result<u64, Infallible> { unreachable!() }
    fn try_fill_bytes(&mut self, out: &mut [u8]) -> Result<(), Infallible> {
        std::io::stdin().read_exact(out).unwrap();
        Ok(())
    }
}
impl TryCryptoRng for Tape {}
"""
DRAW = """let mut z = [0; 200];
gaussian.fill(&mut Tape, &mut z);
for z in z.into_iter().chain(gaussian.iter(&mut Tape).take(128)) { println!("{z}"); }"""
SET = """for bad in [f64::NAN, f64::INFINITY, -100.0, 0.0, 1.9, 1e30] {
    assert_eq!(g::Gaussian::from_f64(bad).unwrap_err(), g::OutOfRange);
}
let _: Box<dyn std::error::Error> = g::Gaussian::new(0, 9).unwrap_err().into();
let gaussian = g::Gaussian::from_f64(100.25).unwrap();"""


def printed(folder, scratch, body):
    def cargo(*arguments, **options):
        env = os.environ | {"RUSTFLAGS": "-Dwarnings"}
        return subprocess.check_output(["cargo", "-q", *arguments], cwd=scratch, env=env, **options)

    cargo("init", "--name=user", "--vcs=none")
    cargo("add", "--path", folder)
    (scratch / "src/main.rs").write_text(f"{TAPE}fn main() {{ {body} }}")
    return list(map(int, cargo("run", input=random.Random(0).randbytes(40_000)).split()))


def tape():
    data = memoryview(random.Random(0).randbytes(40_000))

    def source(size):
        nonlocal data
        taken, data = data[:size], data[size:]
        return taken

    return source


@pytest.mark.parametrize(
    "keys",
    only_quick(
        [0],
        [
            SMALL_RANGE,
            RANGE,
            *(STATISTICAL | {"sigma": sigma} for sigma in ("3.2", "2^40", "2^100")),
            *({"kind": "sampler", "sigma": sigma} for sigma in ("2", "215", "2^40")),
        ],
    ),
)
def test_the_crate_gives_the_samples_of_the_c(generated, tmp_path, keys):
    folder, is_public = generated(**keys | RUST), "public_sigma" in keys
    found = printed(folder, tmp_path, (SET if is_public else "let gaussian = g::Gaussian;") + DRAW)
    code = galactics.load(folder, random=tape())
    draw, setting = getattr(code, code.functions[0]), {"sigma": 100.25} if is_public else {}
    ahead = 64 if keys["sigma"] == "2^40" and "error" not in keys else 128
    rows = [row for count in (200, *[ahead] * (128 // ahead)) for row in draw(count, **setting)]
    assert found == [int.from_bytes(row.tobytes(), "little", signed=True) for row in rows]
    assert "#![no_std]" in (folder / "g_crate.rs").read_text()


@pytest.mark.campaign
def test_a_secret_centre_takes_a_generator_too(generated, tmp_path):
    folder = generated(**FALCON | RUST)
    body = 'println!("{}", g::sample_at(&mut g::with_rng(Tape), 1 << 62, (1 << 63) / 3));'
    meant = galactics.load(folder, random=tape()).sample_at([2**62], [2**63 // 3])
    assert printed(folder, tmp_path, body) == list(meant)


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    only_quick(
        [0, 2],
        [
            ("Cargo.toml", 'path = "g_crate.rs"', 'path = "other.rs"', "Cargo.toml is not"),
            ("Cargo.toml", "build = false", "build = ", "Cargo.toml"),
            ("g_crate.rs", "- 1075", "- 1076", "g_crate.rs:"),
            ("g_crate.rs", '"g.rs"', '"g .rs"', "g_crate.rs"),
            ("g.rs", "(kept[0].0 & 1)", "(kept[0].0 | 1)", "g.rs:"),
            ("g.rs", "v[0] = v_0;", "v[0] = v_0 ^ W(1);", "scale is wrong"),
            ("g.rs", "[\n        0x0000", "[\n        0x0001", "g.rs:"),
        ],
    ),
)
def test_an_edit_of_the_crate_is_refused(generated, tmp_path, file, old, new, cause):
    path = shutil.copytree(generated(**SMALL_RANGE | RUST), tmp_path / "copy") / file
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))
    result = galactics.verify_output(path.parent, recertify=True)
    assert result.verdict == "fails"
    assert cause in result.findings[0]


def test_a_crate_is_not_left_in_a_folder_without_its_certificate(generated, tmp_path):
    spec = shutil.copytree(generated(**SMALL_RANGE | RUST), tmp_path / "copy") / "spec.toml"
    spec.write_text(spec.read_text().replace("crate = true", "crate = false"))
    with pytest.raises(galactics.BadInput, match=r"Cargo\.toml was certified"):
        galactics.verify_output(spec.parent, recertify=True)


def test_a_manifest_of_the_users_own_is_left_alone(tmp_path):
    (tmp_path / "Cargo.toml").write_text("[package]")
    with pytest.raises(galactics.BadInput, match="--no-crate"):
        galactics.sampler(tmp_path, sigma=2, bits=10, language="rust")
    assert [path.name for path in tmp_path.iterdir()] == ["Cargo.toml"]


@pytest.mark.campaign
def test_without_the_crate_the_module_stands_alone(tmp_path):
    galactics.sampler(tmp_path, sigma=2, bits=10, language="rust", crate=False)
    galactics.generate(tmp_path, spec=tmp_path / "spec.toml")
    assert {p.name for p in tmp_path.glob("*.*")} == {
        "galactics.rs",
        "spec.toml",
        "certificate.json",
    }
