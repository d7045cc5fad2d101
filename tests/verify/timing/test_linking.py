"""Several files are linked as the linker would link them, so that the code checked is what runs."""

import random

import pytest
from objects import (
    ADDRESS,
    BRANCH,
    COMPILERS,
    DIVISION,
    HOLDS,
    UNDECIDED,
    ZIG,
    audit,
    build,
    run_tool,
    settle,
)
from support import cli, only_quick

import galactics
from galactics import BadInput

STEP = "u32 step(u32 x, u32 y)"
SOURCES = {
    "caller": STEP + "; u32 top(u32 x, u32 y) { return step(x, y) + 1; }",
    "clean": STEP + " { return x ^ y; }",
    "leaky": STEP + " { return x % y; }",
    "with_a_very_long_name_indeed": STEP + " { return x / y; }",
    "weak": f"__attribute__((weak)) {STEP} {{ return x + y; }}",
    "optional": f"__attribute__((weak)) {STEP}; u32 top(u32 x) {{ return step ? step(x, x) : 0; }}",
    "fallback": f"__attribute__((weak)) {STEP}; void top(u32 x) {{ if (!step) BRANCH(x); }}",
    "static": f"APART static {STEP} {{ return x & y; }} u32 inner(u32 x) {{ return step(x, 9); }}",
    "static_leaky": f"APART static {STEP} {{ return x % y; }} u32 b(u32 x) {{return step(x, x);}}",
    "unrelated": "void absent(void); void other(void) { absent(); }",
    "both": STEP + " { return x ^ y; } u32 top(u32 x, u32 y) { return step(x, y) + 1; }",
    "main": "int main(void) { return 0; }",
    "weak_options": """
        struct options { int by_table; };
        __attribute__((weak)) const struct options options = {0};
        void top(u32 x) { if (options.by_table) INDEX(x); }""",
    "options_on": "const struct { int by_table; } options = {1};",
    "options_off": "const struct { int by_table; } options = {0};",
    "copier": "void *memcpy(void *, const void *, size_t); "
    "void top(u8 *a, u8 *b) { memcpy(a, b, 4); }",
    "own_memcpy": "void *memcpy(void *a, const void *b, size_t n) { INDEX(*(u8 *)b); return a; }",
    "chosen": f"""
        static u32 slow(u32 x, u32 y) {{ return x % y; }}
        static void *choose(void) {{ return slow; }}
        {STEP} __attribute__((ifunc("choose")));""",
}


class Files:
    """Each object is built when it is first asked for."""

    def __init__(self, folder):
        self.folder = folder

    def __getitem__(self, name):
        path = self.folder / f"{name}.o"
        if not path.exists():
            build(self.folder, f"{name}.c", SOURCES[name], "-fPIC", "-fno-builtin", "-g")
        return path

    def objects(self, *names):
        return [self[name] for name in names]

    def archive(self, *names, mode="rcs"):
        path = self.folder / f"{'-'.join(names)}-{mode}.a"
        run_tool(self.folder, "ar", mode, path, *(each.name for each in self.objects(*names)))
        return path

    def linked(self, *names, flags=("-shared",)):
        path = self.folder / ("-".join(names) + "".join(flags))
        if not path.exists():
            run_tool(self.folder, *COMPILERS["gcc"], *flags, *self.objects(*names), "-o", path)
        return path


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return Files(tmp_path_factory.mktemp("linking"))


@pytest.mark.parametrize(("callee", "expected"), [("clean", HOLDS), ("leaky", DIVISION)])
def test_a_call_is_followed_into_another_object(files, callee, expected):
    assert settle(files.objects("caller", callee), "top") == expected


def test_the_command_takes_several_files(files):
    done = cli("constant-time", files["caller"], files.archive("leaky"), "--symbol", "top")
    assert done.returncode == 1


def test_a_missing_function_that_is_reached_is_undecided(files):
    assert settle(files["caller"], "top") == UNDECIDED


def test_a_missing_function_that_is_not_reached_does_not_matter(files):
    assert settle(files.objects("caller", "clean", "unrelated"), "top") == HOLDS


def test_a_function_of_the_files_comes_before_the_model_of_its_name(files):
    assert settle(files.objects("copier", "own_memcpy"), "top", "public", "public") == ADDRESS


@pytest.mark.parametrize("mode", ["rcs", "rcS"], ids=["with an index", "with none"])
@pytest.mark.parametrize(
    ("members", "expected"),
    [(["caller", "clean", "leaky"], HOLDS), (["leaky", "clean", "caller"], DIVISION)],
)
def test_the_first_member_that_defines_a_symbol_is_taken(files, members, expected, mode):
    assert settle(files.archive(*members, mode=mode), "top") == expected


def test_the_first_archive_that_defines_a_symbol_is_taken(files):
    archives = [files.archive("leaky"), files.archive("clean")]
    assert settle([files["caller"], *archives], "top") == DIVISION


def test_an_object_comes_before_a_member(files):
    assert settle([files.archive("caller", "clean"), files["leaky"]], "top") == DIVISION


@pytest.mark.parametrize(
    "archives", [[["clean"], ["caller", "leaky"]], [["clean", "caller", "leaky"]]], ids=str
)
def test_a_symbol_on_which_linkers_differ_is_bad_input(files, archives):
    """lld takes the definition before the caller, and GNU ld the one after it."""
    with pytest.raises(BadInput, match="define step, and linkers differ"):
        audit([files.archive(*members) for members in archives], "top")


def test_two_archives_may_have_the_same_member(files):
    assert settle([files.archive("clean"), files.archive("caller", "clean")], "top") == HOLDS


def test_a_member_with_a_long_name_is_read(files):
    assert settle(files.archive("caller", "with_a_very_long_name_indeed"), "top") == DIVISION


def test_a_static_function_of_a_member_can_be_checked(files):
    assert settle(files.archive("unrelated", "static_leaky"), "step") == DIVISION


def test_two_definitions_are_bad_input(files):
    with pytest.raises(BadInput, match="duplicate symbol: step"):
        audit(files.objects("caller", "clean", "leaky"), "top")


def test_two_static_functions_of_one_name_are_bad_input(files):
    with pytest.raises(BadInput, match="several static functions"):
        audit(files.objects("static", "static_leaky"), "step")


@pytest.mark.parametrize("names", [("static", "leaky"), ("leaky", "static")])
def test_the_exported_function_is_meant_and_not_a_static_one_of_its_name(files, names):
    assert settle(files.linked(*names), "step") == DIVISION


def test_a_static_function_does_not_hide_a_member_of_its_name(files):
    assert settle([files["static"], files.archive("leaky")], "step") == DIVISION


def test_a_call_of_a_static_function_stays_in_its_file(files):
    assert settle(files.objects("static", "leaky"), "inner") == HOLDS


@pytest.mark.parametrize(("callee", "expected"), [("clean", HOLDS), ("leaky", DIVISION)])
def test_a_call_is_followed_from_one_shared_library_to_another(files, callee, expected):
    assert settle([files.linked("caller"), files.linked(callee)], "top") == expected


def test_a_call_is_followed_from_an_object_to_a_shared_library(files):
    assert settle([files["caller"], files.linked("leaky")], "top") == DIVISION


@pytest.mark.parametrize("is_shared", [False, True])
def test_an_earlier_file_replaces_a_function_within_a_shared_library(files, is_shared):
    first = files.linked("leaky") if is_shared else files["leaky"]
    assert settle([first, files.linked("both")], "top") == DIVISION


@pytest.mark.parametrize(
    "flags", only_quick([1], [["-pie"], ["-no-pie"], ["-pie", "-s", "-rdynamic"]]), ids=str
)
def test_a_program_is_read(files, flags):
    assert settle(files.linked("main", "caller", "leaky", flags=flags), "top") == DIVISION


def test_a_program_cannot_be_linked_with_objects(files):
    with pytest.raises(BadInput, match="is a program"):
        audit([files.linked("main", flags=["-no-pie"]), files["leaky"]], "step")


@pytest.mark.parametrize("compiler", only_quick([1], ["AArch64", "Thumb-2", "RV64"]))
def test_a_call_is_followed_through_the_linkage_table(tmp_path, compiler):
    for name in ("caller", "leaky"):
        build(tmp_path, f"{name}.c", SOURCES[name], "-fPIC", compiler=compiler)
        run_tool(tmp_path, *ZIG, "ld.lld", "-shared", f"{name}.o", "-o", f"{name}.so")
    assert settle([tmp_path / "caller.so", tmp_path / "leaky.so"], "top") == DIVISION


@pytest.mark.parametrize("is_shared", [False, True])
def test_a_function_that_the_loader_chooses_never_holds(files, is_shared):
    paths = files.linked("caller", "chosen") if is_shared else files.objects("caller", "chosen")
    assert audit(paths, "top").verdict != "holds"


@pytest.mark.parametrize("symbol", ["top", "step"])
def test_a_weak_function_that_nothing_replaces_is_undecided(files, symbol):
    assert settle(files.objects("caller", "weak"), symbol) == UNDECIDED


def test_so_is_one_in_a_shared_library(files):
    assert settle(files.linked("caller", "weak"), "top") == UNDECIDED


@pytest.mark.parametrize(("strong", "expected"), [("clean", HOLDS), ("leaky", DIVISION)])
def test_a_strong_function_replaces_a_weak_one(files, strong, expected):
    assert settle(files.objects("caller", "weak", strong), "top") == expected


def test_a_weak_reference_may_be_filled(files):
    assert settle([files["optional"], files.archive("clean")], "top") == UNDECIDED


@pytest.mark.parametrize("is_shared", [False, True])
def test_a_weak_reference_may_be_null(files, is_shared):
    assert settle(files.linked("fallback") if is_shared else files["fallback"], "top") == BRANCH


def test_a_weak_constant_that_nothing_replaces_may_have_any_value(files):
    assert audit(files["weak_options"], "top").verdict != "holds"


@pytest.mark.parametrize(("strong", "expected"), [("options_off", HOLDS), ("options_on", ADDRESS)])
def test_a_strong_constant_replaces_a_weak_one(files, strong, expected):
    assert settle(files.objects("weak_options", strong), "top") == expected


CPP = """
APART inline u32 mix(u32 x) { return x * 5; }
template <int N> APART u32 look(u32 x) { return table[x % N]; }
__attribute__((weak)) u32 hook(u32 x) { return x; }
extern "C" u32 by_inline(u32 x) { return mix(x) + 1; }
extern "C" u32 by_template(u32 x) { return look<16>(x) + 1; }
extern "C" u32 by_hook(u32 x) { return hook(x) + 1; }
"""


@pytest.fixture(scope="module")
def cpp(tmp_path_factory):
    return build(tmp_path_factory.mktemp("cpp"), "a.cpp", CPP, "-fPIC", compiler="x86-64")


@pytest.mark.parametrize(
    ("symbol", "expected"), [("by_inline", HOLDS), ("by_template", ADDRESS), ("by_hook", UNDECIDED)]
)
def test_inline_functions_are_followed_and_other_weak_ones_are_not(cpp, symbol, expected):
    assert settle(cpp, symbol) == expected


def test_an_inline_function_of_a_shared_library_is_followed(cpp):
    run_tool(cpp.parent, *ZIG, "ld.lld", "-shared", cpp, "-o", "a.so")
    assert settle(cpp.with_suffix(".so"), "by_inline") == HOLDS


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [("gcc", ["-flto"]), ("gcc", ["-flto", "-ffat-lto-objects"]), ("x86-64", ["-flto"])],
    ids=str,
)
def test_an_object_that_the_linker_would_compile_again_is_bad_input(tmp_path, compiler, flags):
    path = build(tmp_path, "a.c", SOURCES["clean"], *flags, compiler=compiler)
    with pytest.raises(BadInput, match="-flto"):
        audit(path, "step")


def test_files_for_two_processors_are_bad_input(files, tmp_path):
    other = build(tmp_path, "a.c", SOURCES["clean"], compiler="AArch64")
    with pytest.raises(BadInput, match=r"is for AArch64, and .* is for x86-64"):
        audit([files["caller"], other], "top")


def test_a_thin_archive_is_bad_input(files):
    with pytest.raises(BadInput, match="thin archive"):
        audit(files.archive("clean", mode="rcsT"), "step")


def test_a_symbol_that_no_member_has_gets_a_hint(files):
    with pytest.raises(BadInput, match="It has step"):
        audit(files.archive("clean"), "ste")


DAMAGE = {
    "cut in a header": lambda data: data[:30],
    "cut in a member": lambda data: data[:-100],
    "a size that is no number": lambda data: data[:56] + b"many      " + data[66:],
    "a negative size": lambda data: data[:56] + b"-60       " + data[66:],
    "a huge index": lambda data: data[:68] + b"\xff\xff\xff\xff" + data[72:],
    "an index that leads nowhere": lambda data: data[:72] + b"\0\0\0\x09" + data[76:],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_archive_is_bad_input(files, tmp_path, damage):
    (tmp_path / "a.a").write_bytes(DAMAGE[damage](files.archive("caller", "clean").read_bytes()))
    with pytest.raises(BadInput, match="damaged archive"):
        audit(tmp_path / "a.a", "top")


@pytest.mark.parametrize("seed", only_quick(range(2), range(400)))
def test_a_mutated_archive_with_debug_information_does_not_crash(files, tmp_path, seed):
    draw, content = random.Random(seed), bytearray(files.archive("caller", "leaky").read_bytes())
    for _ in range(4):
        content[draw.randrange(len(content))] = draw.choice([0, 1, 255, draw.randrange(256)])
    (tmp_path / "a.a").write_bytes(content)
    try:
        verdict = audit(tmp_path / "a.a", "top", "secret", "public").verdict
    except (BadInput, galactics.Undecided):
        verdict = "undecided"
    assert verdict in ("holds", "fails", "undecided")


VERSIONED = """
void old(u32 x) { %s; }
void new(u32 x) { %s; }
__asm__(".symver old,step@V1; .symver new,step@@V2");
"""


@pytest.mark.parametrize(
    ("imported", "expected"),
    [("V1", (BRANCH, HOLDS)), ("V2", (HOLDS, BRANCH)), (None, (UNDECIDED, UNDECIDED))],
)
def test_an_import_gets_the_version_that_it_was_linked_with(tmp_path, imported, expected):
    def shared(name, text, script, *libraries):
        build(tmp_path, f"{name}.c", text, "-fPIC")
        (tmp_path / "script").write_text(script)
        flags = ["-shared", "-Wl,--version-script=script", f"{name}.o", *libraries]
        run_tool(tmp_path, *COMPILERS["gcc"], *flags, "-o", f"{name}.so")
        return tmp_path / f"{name}.so"

    first = shared("step", "void step(u32 x) {}", f"{imported or ''} {{ global: step; }};")
    text = "void step(u32); void top(u32 x) { step(x); }"
    caller = shared("caller", text, "{ global: top; };", first)
    for bodies, outcome in zip([("BRANCH(x)", ""), ("", "BRANCH(x)")], expected, strict=True):
        upgraded = shared("step", VERSIONED % bodies, "V1 {}; V2 {};")
        assert settle([caller, upgraded], "top") == outcome
