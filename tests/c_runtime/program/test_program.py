"""The program of every scheme: its command line, input that never ends, and its output."""

import itertools
import os
import signal
import subprocess

import pytest
from program import Program, with_faults
from signers import Signer

from galactics.emit.signer import signer_sources
from galactics.pipeline.presets import signer_scheme

long = pytest.mark.campaign
each_family = pytest.mark.parametrize("name", ["mldsa44", "bliss1", "qtesla1"])
each_kind = pytest.mark.parametrize("name", ["mldsa44", "bliss1"])
SIGNED = {"public", "secret", "signature"}


def signed(name, scratch, path=None):
    program = Program(name, scratch, path)
    program.succeed("keygen", "public", "secret")
    program.succeed("sign", "secret", "message", "signature")
    return program


def limited(program, script, kilobytes=100_000):
    """Run a line of the shell in which `signer` is the program, with limits on memory and time."""
    prelude = f'ulimit -v {kilobytes}; signer() {{ timeout 120 "$0" "$@"; }}; '
    return subprocess.run(
        ["sh", "-c", prelude + script, program.path],
        cwd=program.scratch,
        capture_output=True,
        text=True,
        start_new_session=True,
    )


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    return with_faults("mldsa44", tmp_path_factory.mktemp("faulty"))


@each_family
def test_raw_keys_and_signatures_are_those_of_the_library(tmp_path, name):
    program, library = signed(name, tmp_path), Signer(name)
    assert library.verify(program.read("public"), b"a message", program.read("signature")) == 0
    program.write("other", library.sign(program.read("secret"), b"a message"))
    assert program.succeed("verify", "public", "message", "other") == b"valid\n"
    assert (tmp_path / "secret").stat().st_mode & 0o077 == 0
    assert program.files() == SIGNED | {"other"}


@each_family
@pytest.mark.parametrize("command", [[], ["keygen"], ["keygen", "public"], ["sign"], ["verify"]])
def test_both_options_for_help_print_the_usage(tmp_path, name, command):
    program = Program(name, tmp_path)
    text = program.succeed(*command, "--help")
    assert b"signer sign SECRET FILE SIGNATURE" in text
    assert program.succeed(*command, "-h") == text
    assert program.files() == set()


@pytest.mark.parametrize("files", [["-h", "signature"], ["message", "-h"], ["-h"]])
def test_a_file_named_as_help_does_not_pass_for_verified(tmp_path, files):
    program = signed("mldsa44", tmp_path)
    program.write("-h", b"forged")
    assert program("verify", "public", *files).returncode != 0


@pytest.mark.parametrize("line", ["", "sign a b", "sign a b c d", "verify a b c d e f", "other"])
def test_a_wrong_command_line_gives_the_usage(tmp_path, line):
    assert "usage" in Program("mldsa44", tmp_path).refuse(*line.split())


def test_a_scheme_without_a_context_does_not_ignore_one(tmp_path):
    program = signed("bliss1", tmp_path)
    assert "only ML-DSA" in program.refuse("sign", "secret", "message", "new", "--context", "x")


@each_kind
@pytest.mark.parametrize(
    "script",
    [
        "signer sign /dev/zero message new",
        "signer verify /dev/urandom message signature",
        "signer verify public message /dev/zero",
        "yes | signer sign /dev/stdin message new",
        "yes | signer verify public message /dev/stdin",
    ],
)
def test_a_key_or_a_signature_that_never_ends_is_refused(tmp_path, name, script):
    program = signed(name, tmp_path)
    done = limited(program, script)
    assert done.returncode == 2
    assert "did not end within 64 KiB" in done.stderr
    assert program.files() == SIGNED


@pytest.mark.parametrize(
    "script",
    [
        "cat secret | signer sign /dev/stdin /dev/fd/0 new",
        "cat public | signer verify /dev/stdin /dev/stdin signature",
        "cat signature | signer verify public /dev/stdin /dev/stdin",
    ],
)
def test_a_pipe_that_is_used_up_does_not_pass_for_an_empty_message(tmp_path, script):
    program = signed("mldsa44", tmp_path)
    done = limited(program, script)
    assert (done.returncode, "only one of the inputs" in done.stderr) == (2, True)
    assert program.files() == SIGNED


@long
@pytest.mark.parametrize(
    "script",
    [
        "mkfifo pipe; signer sign pipe message new",
        "mkfifo pipe; signer sign secret pipe new",
        "mkfifo pipe; exec 3<>pipe; signer verify public message pipe",
        "while echo; do sleep 0.2; done | signer verify /dev/stdin message signature",
    ],
)
def test_a_pipe_that_stalls_is_refused(tmp_path, script):
    done = limited(signed("mldsa44", tmp_path), script)
    assert done.returncode == 2
    assert "did not end within 5 seconds" in done.stderr


@long
@each_kind
@pytest.mark.parametrize(
    "script",
    ["signer sign secret /dev/zero new", "yes | signer verify public /dev/stdin signature"],
)
def test_a_message_that_never_ends_is_refused_at_the_limit(tmp_path, name, script):
    done = limited(signed(name, tmp_path), script, kilobytes=2_000_000)
    assert done.returncode == 2
    assert "limit of 1 GiB" in done.stderr


@long
def test_a_message_may_come_slowly(tmp_path):
    script = "{ printf a; sleep 6; printf ' message'; } | signer verify public /dev/stdin signature"
    assert limited(signed("mldsa44", tmp_path), script).stdout == "valid\n"


@long
def test_ml_dsa_signs_a_file_past_the_limit_of_a_stream(tmp_path):
    program = signed("mldsa44", tmp_path)
    os.truncate(tmp_path / "message", 2**30 + 1)
    assert limited(program, "signer sign secret message new").returncode == 0


def test_a_message_takes_only_the_memory_that_it_needs(tmp_path):
    program = signed("bliss1", tmp_path)
    program.write("message", bytes(range(256)) * 2000)
    assert limited(program, "signer sign secret message new", kilobytes=20_000).returncode == 0
    assert Signer(1).verify(*map(program.read, ("public", "message", "new"))) == 0
    done = limited(program, "signer sign secret /dev/zero other", kilobytes=20_000)
    assert done.returncode == 2
    assert "no memory" in done.stderr


@each_kind
@pytest.mark.parametrize("piped", range(3))
def test_each_input_may_be_a_pipe_that_ends(tmp_path, name, piped):
    program, files = signed(name, tmp_path), ["public", "message", "signature"]
    content, files[piped] = program.read(files[piped]), "/dev/stdin"
    assert program.succeed("verify", *files, stdin=content) == b"valid\n"


@each_kind
@pytest.mark.parametrize("extra", [1, 100_000])
def test_a_signature_that_is_too_long_is_invalid(tmp_path, name, extra):
    program = signed(name, tmp_path)
    program.write("signature", program.read("signature") + bytes(extra))
    assert program("verify", "public", "message", "signature").returncode == 1


@each_kind
@pytest.mark.parametrize(
    "line", ["keygen new secret", "keygen public new", "sign secret message signature"]
)
def test_no_file_is_replaced(tmp_path, name, line):
    program = signed(name, tmp_path)
    before = {file: program.read(file) for file in SIGNED}
    assert "File exists" in program.refuse(*line.split())
    assert {file: program.read(file) for file in program.files()} == before


def test_a_dangling_link_is_not_followed(tmp_path):
    program = Program("mldsa44", tmp_path)
    (tmp_path / "secret").symlink_to("elsewhere")
    assert "File exists" in program.refuse("keygen", "public", "secret")
    assert program.files() == {"secret"}


@pytest.mark.parametrize("secret", ["key", "./key", "absent/key", "", "x" * 300, "x/" * 3000])
def test_a_secret_key_that_cannot_be_written_leaves_no_public_key(tmp_path, secret):
    program = Program("mldsa44", tmp_path)
    program.refuse("keygen", "key", secret)
    assert program.files() == set()


@pytest.mark.parametrize("system", [{}, {"NO_LINKS": 1}])
@pytest.mark.parametrize("rival", ["public", "secret"])
def test_a_file_that_appears_meanwhile_is_not_replaced(tmp_path, faulty, system, rival):
    program = Program("mldsa44", tmp_path, faulty)
    assert "File exists" in program.refuse("keygen", "public", "secret", RIVAL=rival, **system)
    assert program.files() == {rival}
    assert program.read(rival) == b"theirs"


def test_a_file_system_without_hard_links_serves(tmp_path, faulty):
    program = Program("mldsa44", tmp_path, faulty)
    program.succeed("keygen", "public", "secret", NO_LINKS=1)
    program.succeed("sign", "secret", "message", "signature", NO_LINKS=1)
    assert program.succeed("verify", "public", "message", "signature") == b"valid\n"
    assert program.files() == SIGNED


def test_a_full_disk_leaves_nothing(tmp_path, faulty):
    program = Program("mldsa44", tmp_path, faulty)
    assert "No space" in program.refuse("keygen", "public", "secret", DISK_FULL=1)
    assert program.files() == set()


def killed_runs(scratch, path, line, before=None):
    """Yield a program whose run of `line` was killed, for each step at which it can be."""
    for step in itertools.count():
        (scratch / str(step)).mkdir()
        program = Program("mldsa44", scratch / str(step), path)
        if before:
            program.succeed(*before.split())
        if program(*line.split(), SIGNAL=int(signal.SIGKILL), STEP=step).returncode == 0:
            assert step >= 4
            return
        yield program


def test_keygen_again_gives_a_whole_pair_wherever_it_was_killed(tmp_path, faulty):
    for program in killed_runs(tmp_path, faulty, "keygen public secret"):
        kept = {file: program.read(file) for file in program.files() & {"secret"}}
        assert program("keygen", "public", "secret").returncode == (2 if kept else 0)
        assert program.files() == {"public", "secret"}
        assert {file: program.read(file) for file in kept} == kept
        program.succeed("sign", "secret", "message", "signature")
        program.succeed("verify", "public", "message", "signature")


def test_keygen_with_another_secret_key_never_removes_a_public_key(tmp_path, faulty):
    for program in killed_runs(tmp_path, faulty, "keygen public secret"):
        kept = {file: program.read(file) for file in program.files() & {"public"}}
        program("keygen", "public", "other")
        assert {file: program.read(file) for file in kept} == kept


def test_any_next_run_removes_what_a_killed_signature_left(tmp_path, faulty):
    line, before = "sign secret message signature", "keygen public secret"
    for program in killed_runs(tmp_path, faulty, line, before):
        program.succeed("sign", "secret", "message", "other")
        assert program.files() - {"signature"} == {"public", "secret", "other"}
        if "signature" in program.files():
            program.succeed("verify", "public", "message", "signature")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_lets_the_writing_finish(tmp_path, faulty, number):
    program = Program("mldsa44", tmp_path, faulty)
    program.succeed("keygen", "public", "secret", SIGNAL=int(number), STEP=2)
    assert program.files() == {"public", "secret"}


def test_the_drafts_of_a_live_run_and_the_files_of_others_stay(tmp_path, faulty):
    program = Program("mldsa44", tmp_path, faulty)
    program.write(".galactics-draft-notes", b"theirs")
    env = os.environ | {"SIGNAL": str(int(signal.SIGSTOP)), "STEP": "3"}
    with subprocess.Popen([faulty, "keygen", "public", "secret"], cwd=tmp_path, env=env) as stopped:
        try:
            os.waitpid(stopped.pid, os.WUNTRACED)
            before = program.files()
            program.succeed("keygen", "a", "b")
            assert len(before) == 3
            assert program.files() == before | {"a", "b"}
        finally:
            stopped.send_signal(signal.SIGCONT)
    assert program.files() == {"a", "b", "public", "secret", ".galactics-draft-notes"}


@pytest.mark.parametrize(
    ("preset", "target", "has_program", "has_key_files"),
    [
        ("ml-dsa-44", "portable", True, True),
        ("ml-dsa-44", "cortex-m4", False, False),
        ("bliss-1", "portable", True, False),
    ],
)
def test_a_folder_has_only_the_parts_that_it_builds(preset, target, has_program, has_key_files):
    files = signer_sources(signer_scheme({"preset": preset}), [], target)
    assert any(path.startswith("src/tool") for path in files) == has_program
    assert ("src/tool_pem.h" in files) == has_key_files
