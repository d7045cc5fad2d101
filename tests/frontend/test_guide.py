"""The commands in the docs, run as typed. A `text` block lists what the one before prints."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT

PAGES = sorted((ROOT / "docs/guide").glob("*.md"))
LONG = ("new-sigma", "noise", "audit")
TOOLS = Path(sys.executable).parent


def follow(page, folder, **variables):
    env = os.environ | {"PATH": f"{TOOLS}:{os.environ['PATH']}"} | variables
    blocks = re.findall(r"(?ms)^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", page.read_text())
    assert blocks
    for script, printed in blocks:
        if "--language rust" not in script or shutil.which("rustc"):
            output = subprocess.check_output(
                ["sh", "-ec", script], cwd=folder, env=env, text=True, stderr=subprocess.STDOUT
            )
            assert [line for line in printed.splitlines() if line not in output] == [], output


def copy_of_the_sources(folder):
    unwanted = shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__")
    return shutil.copytree(ROOT, folder, ignore=unwanted)


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "-q", *arguments], check=True)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The package, from a wheel. Its dependencies are those that the tests have."""
    scratch = tmp_path_factory.mktemp("wheel")
    pip("wheel", "--no-deps", "-w", scratch, copy_of_the_sources(scratch / "source"))
    pip("install", "--no-deps", "--target", scratch / "site", *scratch.glob("*.whl"))
    return scratch / "site"


def test_the_wheel_holds_every_file(site):
    for package in (site / "galactics").iterdir():
        for path in (ROOT / package.name).rglob("*.*") if package.is_dir() else ():
            inside = site / "galactics" / path.relative_to(ROOT)
            assert inside.exists() or "__pycache__" in path.parts, path
    script = "import galactics; print(galactics.__file__)"
    env = os.environ | {"PYTHONPATH": str(site)}
    assert subprocess.check_output([sys.executable, "-c", script], env=env).startswith(bytes(site))


# Other quick tests do what the long pages do: the README's commands, and those of noise and audits.
@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.stem, marks=[pytest.mark.campaign] * (page.stem in LONG))
        for page in PAGES
    ],
)
def test_the_guide_works_from_a_wheel(site, tmp_path, page):
    follow(page, tmp_path, PYTHONPATH=str(site))


@pytest.mark.campaign
def test_the_guide_works_in_a_new_environment_from_a_git_url(tmp_path):
    source = copy_of_the_sources(tmp_path / "source")
    commit = "git -c user.name=test -c user.email=test@example.com commit -qm sources"
    subprocess.run(["sh", "-ec", f"git init -q; git add -A; {commit}"], cwd=source, check=True)
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    subprocess.run(
        [tmp_path / "venv/bin/pip", "install", "-q", f"git+{source.as_uri()}"], check=True
    )
    shutil.rmtree(source)
    for page in PAGES:
        (tmp_path / page.stem).mkdir()
        follow(page, tmp_path / page.stem, PATH=f"{tmp_path}/venv/bin:{os.environ['PATH']}")


def test_the_contributors_commands_run_and_its_paths_exist():
    page = ROOT / "docs/contributing.md"
    follow(page, ROOT)
    paths = re.findall(r"`(\w+/[\w/.]*)`", page.read_text())
    assert len(paths) > 30
    assert [path for path in paths if not (ROOT / path).exists()] == []
