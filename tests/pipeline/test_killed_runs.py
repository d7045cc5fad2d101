"""What a killed run leaves behind, and what the next run may and may not remove."""

import os
import signal
import subprocess
import sys
import tempfile
import time

import pytest
from support import cli, command

from galactics.cli import run
from galactics.core.storage.scratch import remove_abandoned, scratch_folder
from galactics.pipeline import output

# Writes a folder, and is killed at the given call of a function in `os`.
WRITER = """
import json, os, sys
from pathlib import Path
from galactics.core.storage.digest import digest
from galactics.core.specs.spec import MARK
from galactics.pipeline.output import write_folder

def write(folder, version):
    texts = {name: f"{MARK} {version}" for name in ("a.c", "src/b.c")}
    hashes = {name: digest(text) for name, text in texts.items()}
    texts = {"certificate.json": json.dumps({"by": MARK, "sha256": hashes})} | texts
    write_folder(folder, texts, {folder / name: text for name, text in texts.items()})

if __name__ == "__main__":
    folder, name, left = Path(sys.argv[1]), sys.argv[2], [None] * int(sys.argv[3])
    real = getattr(os, name)

    def fatal(*arguments, **options):
        left.pop() if left else os.kill(os.getpid(), 9)
        return real(*arguments, **options)

    setattr(os, name, fatal)
    write(folder, "killed")
"""
ABANDON = """
import os
from galactics.core.storage.scratch import scratch_folder
with scratch_folder() as folder:
    (folder / "file").touch()
    os.kill(os.getpid(), 9)
"""


def listing(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


@pytest.mark.parametrize(("call", "after"), [("fsync", 2), ("replace", 1)])
def test_a_folder_is_written_again_after_a_kill(tmp_path, call, after):
    writer = {"__name__": "writer"}
    exec(WRITER, writer)
    writer["write"](tmp_path, "first")
    whole = listing(tmp_path)
    killed = subprocess.run([sys.executable, "-c", WRITER, tmp_path, call, str(after)])
    assert killed.returncode == -signal.SIGKILL
    assert listing(tmp_path) != whole
    writer["write"](tmp_path, "next")
    assert listing(tmp_path) == whole


def test_any_command_clears_the_temporary_directory(tmp_path, monkeypatch):
    subprocess.run([sys.executable, "-c", ABANDON], env=os.environ | {"TMPDIR": str(tmp_path)})
    assert listing(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    run(["precision", "--security", "128", "--queries", "9"])
    assert not listing(tmp_path)


def test_a_live_runs_folder_stays(tmp_path):
    with scratch_folder(tmp_path) as folder:
        output.check_writable([tmp_path / "a.c"])
        assert folder.exists()


def test_what_only_looks_like_a_scratch_folder_stays(tmp_path):
    with scratch_folder(tmp_path) as folder:
        name = folder.name
    (tmp_path / ".galactics-notes").mkdir()
    (tmp_path / (name[:-12] + "0" * 12)).mkdir()
    (tmp_path / ".galactics-notes/mine").touch()
    (tmp_path / name).symlink_to(tmp_path / ".galactics-notes")
    before = listing(tmp_path)
    remove_abandoned(tmp_path)
    assert listing(tmp_path) == before


@pytest.mark.campaign
@pytest.mark.parametrize("looks", [1, 10, 50, 150])
def test_a_whole_command_leaves_nothing_that_the_next_one_keeps(tmp_path, looks):
    """It is killed once its temporary files have been seen so many times."""
    temporary, out = tmp_path / "tmp", tmp_path / "out"
    temporary.mkdir()
    line = ["generate", "--sigma", 20, "--out", out, "--checkpoint", tmp_path / "checkpoint"]
    env = {"TMPDIR": str(temporary)}
    process = subprocess.Popen(command(*line), env=os.environ | env, start_new_session=True)
    while looks and process.poll() is None:
        looks -= any(temporary.glob(".galactics-*"))
        time.sleep(0.005)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    assert cli(*line, env=env).returncode == 0
    assert not listing(temporary)
    assert listing(out) == ["certificate.json", "galactics.c", "galactics.h", "spec.toml"]
