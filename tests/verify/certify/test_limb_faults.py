"""Faults planted in a noise sampler's C, one for each check of its proof."""

import re
import shutil

import pytest
from noise import SMALL_RANGE
from support import only_quick

import galactics


def word(number, change):
    """An edit of that word of the table."""

    def edit(text):
        found = list(re.finditer(r"UINT64_C\((0x\w{16})\)", text))[number]
        return f"{text[: found.start(1)]}{change(int(found[1], 16)):#018x}{text[found.end(1) :]}"

    return edit


def first(old, new):
    return lambda text: re.sub(old, new, text, count=1)


def every(old, new):
    """In the words and the lanes alike, so that the two still agree."""
    return lambda text: re.sub(old, new, text)


def last(old, new):
    """In the lanes alone."""
    return lambda text: re.sub(f"(?s)(.*){old}", rf"\g<1>{new}", text)


def plus(amount):
    return lambda found: f"{found[1]}{int(found[2], 0) + amount:#x}"


# A plan of this sampler has the start, two limbs of the rate, seven words of ends and of widths,
# and the head of the dividend.
FAULTS = {
    "a coefficient": (every(r"(p1_sum0 = [^;]*?\+ )(0x\w+)", plus(1 << 20)), "gaussian has"),
    "a carry of v": (every(r" \+ \(v_sum0 >> 30\)", ""), "too far"),
    "a carry of y": (every(r" \+ \(y_sum0 >> 30\)", ""), "gaussian has|too far"),
    "a coarse step": (
        every(r"(p1_0 = )p1_sum0 & 0x3fffffff", r"\1(p1_sum0 & 0x3fffffff) >> 18 << 18"),
        "gaussian has|too narrow",
    ),
    "a lane's coefficient": (last(r"(p1_sum0 = )", r"\2 1 + "), "g_power_x4 is wrong"),
    "the comparison": (first(r"\(y\[2\] - 64\) >> 63", "(y[2] - 65) >> 63"), "g_decide is wrong"),
    "the rate": (word(17, lambda head: head + (1 << 29)), "gaussian has"),
    "a narrow row": (word(0, lambda start: start - (1 << 22)), "too narrow"),
    "a row's width": (word(10, lambda widths: widths + 1), "puts the pick"),
    "the limit": (first(r"(g_below\(m1, )(0x\w+)", plus(-1)), "g_classify is wrong"),
    "a limb too wide": (every(r"y\[0\] = ([^;]*);", r"y[0] = (\1) << 1;"), "at most 30 bits"),
    "a written argument": (
        first(r"(    weight\[0\] = )", r"    ((uint64_t *)y)[2] = 0;\n\1"),
        "changes an array",
    ),
    "the ratio": (every(r"(p0_sum0 = [^;]*?\+ )(\w+) \+", r"\1\2 + 0x6000 +"), "greatest ratio"),
    "a reused field": (
        first(r"fields\[1\] = g_load\(group \+ 4", "fields[1] = g_load(group + 3"),
        "g_unpack is wrong",
    ),
    "the side": (every(r" \+ is_negative;", ";"), "g_propose is wrong"),
    "the division": (
        first(r"step\[1\] = fits & 1", "step[1] = fits & low & 1"),
        "g_divide is wrong",
    ),
    "a short division": (first("bit < 30", "bit < 29"), "g_set_sigma is not the text"),
    "stale samples": (
        first(r"(?s)(g_wipe\(state->samples.*?)state->left = 0;", r"\1"),
        "not the text",
    ),
    "a plan's limb": (word(1, lambda limb: limb | 1 << 30), "must fit their bits"),
    "the dividend": (word(17, lambda head: head | 1 << 63), "too large for the division"),
    "an unset word": (first(r"v\[0\] = v_0;", "(void)v_0;"), "never set"),
    "the rate in a row": (
        every(r"(place\[1\] = )(.*);", r"\1(\2) + (plan[1] >> 29);"),
        "not in its table",
    ),
    "a branch": (
        first(r"    kept\[0\] = (.*);", r"    if (\1) { kept[0] = 1; } else { kept[0] = 0; }"),
        "branches",
    ),
    "another platform's table": (
        first(r"(g_plans\[[^]]*\] = \{\n    )", r"\1(sizeof(long) == 4) + "),
        "another size|same on every platform",
    ),
    "the offset bits": (first("G_OFFSET_BITS 20", "G_OFFSET_BITS 19"), "cannot be 19"),
}


@pytest.mark.parametrize("name", only_quick(range(13), FAULTS))
def test_a_planted_fault_is_refused(generated, tmp_path, name):
    edit, cause = FAULTS[name]
    source = shutil.copytree(generated(**SMALL_RANGE), tmp_path / "copy") / "g.c"
    text = source.read_text()
    assert edit(text) != text
    source.write_text(edit(text))
    result = galactics.verify_output(source.parent, recertify=True)
    assert result.verdict != "holds"
    assert re.search(cause, result.findings[0]), result.findings


@pytest.mark.campaign
def test_restyled_stages_get_the_same_bounds(generated, tmp_path):
    folder = shutil.copytree(generated(**SMALL_RANGE), tmp_path / "copy")
    before = galactics.verify_output(folder).certificate["distributions"]
    text = (folder / "g.c").read_text()
    (folder / "g.c").write_text(text.replace("g_square", "g_exponent").replace("_sum", "_column"))
    assert galactics.verify_output(folder, recertify=True).certificate["distributions"] == before
