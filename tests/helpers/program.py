"""Running a folder's program."""

import os
import subprocess

from signers import folder
from support import ROOT, compile_c


class Program:
    """The program of a signer, in a scratch folder that has the file `message`."""

    def __init__(self, name, scratch, path=None):
        self.path, self.scratch = path or folder(name) / "signer", scratch
        self.write("message", b"a message")

    def __call__(self, *arguments, stdin=b"", **variables):
        """It has no terminal, so that it never waits for a passphrase."""
        done = subprocess.run(
            [self.path, *arguments],
            cwd=self.scratch,
            env=os.environ | {name: str(value) for name, value in variables.items()},
            input=stdin,
            capture_output=True,
            start_new_session=True,
            timeout=60,
        )
        done.stderr = done.stderr.decode()
        return done

    def succeed(self, *arguments, **options):
        done = self(*arguments, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def refuse(self, *arguments, **options):
        """Return the message."""
        done = self(*arguments, **options)
        assert done.returncode == 2
        return done.stderr

    def read(self, name):
        return (self.scratch / name).read_bytes()

    def write(self, name, content):
        (self.scratch / name).write_bytes(content)

    def files(self):
        return {path.name for path in self.scratch.iterdir()} - {"message"}


def with_faults(name, scratch):
    """The program as `make` compiled it, with the system calls of tests/c/program_faults.c."""
    built = folder(name)
    objects = [built / "src/tool.o", built / f"libgalactics_{name}.a"]
    return compile_c(scratch / "signer", ROOT / "tests/c/program_faults.c", *objects)
