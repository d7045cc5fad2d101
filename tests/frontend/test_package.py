import ast
import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, cli

import galactics
from galactics import api
from galactics.c_runtime import runtime

ALLOWED = {
    "core": {"core"},
    "approx": {"core", "approx"},
    "emit": {"core", "emit", "templates", "c_runtime"},
    "leak_study": {"core", "leak_study"},
    "verify": {"core", "verify", "templates"},
    "pipeline": {"core", "approx", "emit", "leak_study", "verify", "pipeline", "templates"},
}


@pytest.mark.parametrize("folder", ALLOWED)
def test_layers_import_only_what_they_may(folder):
    text = "".join(path.read_text() for path in (ROOT / folder).rglob("*.py"))
    assert set(re.findall(r"(?:from|import) galactics\W+(\w+)", text)) <= ALLOWED[folder]


@pytest.mark.parametrize(
    "arguments",
    [
        "--help",
        "generate --sigma 0 --out x",
        "audit none.toml",
        "approx sin(x --interval 0 1 --bits 9",
        "table --sigma 0 --bits 9",
        "gadgets --preset ml-dsa-44 --masking-order 8 --out x",
    ],
)
def test_help_and_input_errors_do_not_import_sage(arguments):
    imports = cli(*arguments.split(), env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "galactics.cli" in imports
    assert not re.search(r"\| +(sage|matplotlib|bitwuzla|pypcode)\b", imports)


def test_two_c_files_of_one_name_cannot_share_a_folder():
    with pytest.raises(ValueError, match="would replace"):
        runtime("bliss", "mldsa")


def test_the_api_examples_run_and_every_public_name_is_documented():
    results = doctest.testmod(api)
    assert (results.failed, results.attempted > 0) == (0, True)
    manual = (ROOT / "docs/python.md").read_text()
    assert [name for name in galactics.__all__ if f"`{name}" not in manual] == []


@pytest.mark.campaign
def test_the_readmes_commands_work_as_typed(tmp_path):
    """Those for a new sigma, a program and an audit. The others have tests of their own."""
    lines = (ROOT / "README.md").read_text().split("```")[3].splitlines()
    chosen = [line for line in lines if re.match("cc |galactics (generate|verify|audit)", line)]
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    output = subprocess.check_output(
        ["sh", "-ec", "\n".join(chosen)], cwd=tmp_path, env=env, text=True
    )
    assert (output.count("holds\n"), len(re.findall(r"^-?\d+$", output, re.M))) == (3, 8)


def test_every_link_in_the_docs_leads_to_a_file_or_a_heading():
    pages, count = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")], 0
    for page in pages:
        for file, heading in re.findall(r"\]\(([^#)]*)#?([^)]*)\)", page.read_text()):
            target, count = page.parent / file if file else page, count + 1
            assert target.exists(), (page, file)
            if heading:
                titles = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
                assert heading in [re.sub(r"[^-\w]", "", t.replace(" ", "-")) for t in titles]
    assert count > 20


def test_the_benchmarks_and_examples_import_only_what_exists():
    """Most of them are too slow for the tests, so a move in the package would go unseen."""
    scripts = [*ROOT.glob("bench/*.py"), *ROOT.glob("examples/*.py")]
    imports = [
        node
        for script in scripts
        for node in ast.parse(script.read_text()).body
        if isinstance(node, ast.ImportFrom) and node.module.startswith("galactics")
    ]
    assert len(imports) > 10
    exec(compile(ast.Module(imports, []), "imports", "exec"), {})


def test_a_module_that_starts_sage_at_its_integers_can_be_the_first_import():
    """In a new process, since this one has loaded Sage already."""
    script = "import galactics.verify.running.oracle"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
