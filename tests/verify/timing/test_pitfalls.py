"""Code of which a simpler analysis says `holds` wrongly, stops early, or raises a false alarm."""

import pytest
from objects import (
    ADDRESS,
    BRANCH,
    HOLDS,
    UNDECIDED,
    audit,
    build,
    builder,
    outcome,
    public,
    secret,
    settle,
)
from support import cli_json, only_quick

import galactics

SOURCE = r"""
void *memcpy(void *, const void *, size_t);
int memcmp(const void *, const void *, size_t);
void absent(void);

static void quiet(u32 x) { sink = x; }
static void also_quiet(u32 x) { sink = ~x; }
static void loud(u32 x) { BRANCH(x); }
static void (*const mixed[2])(u32) = {quiet, loud};
static void (*const calm[2])(u32) = {quiet, also_quiet};
void jump_to_either(u32 x, u32 k) { mixed[k & 1](x); }
void call_either(u32 x, u32 k) { mixed[k & 1](x); sink = 0; }
void call_quiet_ones(u32 x, u32 k) { calm[k & 1](x); sink = 0; }

extern volatile u8 left[4096], right[4096];
#define TWO_ARRAYS(name, a, b, k) void name(u8 x) { a[0] = x; b[k] = 0; BRANCH(a[0]); }
TWO_ARRAYS(left_past_right, right, left, 16)

static u8 key;
static u32 last;
u32 mode;
static __thread u32 own;
void set_key(u8 x) { key = x; own = x; }
void use_key(void) { INDEX(key); }
void use_last(u32 x) { BRANCH(last); last = x; }
void use_own(void) { BRANCH(own); }
void use_mode(void) { BRANCH(mode); }
void overwrite_mode(u32 x) { mode = x; HIDE(x); BRANCH(mode); }

static const u8 zeros[4];
const u8 *waiting[4];
void copy_pointers(const u8 *p, size_t n)
{
    const u8 *list[4] = {zeros, zeros};
    waiting[0] = p;
    waiting[1] = zeros;
    memcpy(list, waiting, n * sizeof *list);
    BRANCH(*list[0]);
}
void copy_pointer_by_bytes(const u8 *p)
{
    const u8 *volatile to = zeros, *volatile from = p;
    for (size_t i = 0; i < sizeof p; i++)
        ((volatile u8 *)&to)[i] = ((volatile u8 *)&from)[i];
    BRANCH(*to);
}

static volatile u32 busy;
void spin(u32 x) { busy = 1; while (busy) {} BRANCH(x); }
void spin_or_return(u32 x, u32 k) { if (k) { busy = 1; while (busy) {} BRANCH(x); } }
void forever(void) { for (;;) sink = 0; }

#define BIT(k) if (x >> (k) & 1) sink = (k);
#define FOUR(k) BIT(k) BIT(k + 1) BIT(k + 2) BIT(k + 3)
void every_bit(u32 x) { FOUR(0) FOUR(4) FOUR(8) FOUR(12) FOUR(16) FOUR(20) FOUR(24) FOUR(28) }

int same_tag(const u8 *a, const u8 *b) { return memcmp(a, b, 32) == 0; }
void past_a_call(u32 x) { BRANCH(x); absent(); BRANCH(x >> 1); }

APART static void triple(u32 *to, const u32 *from)
{
    const u32 *end = from + 8;
    __asm__("" : "+r"(end));
    while (from != end)
        *to++ = 3 * *from++;
}
APART u32 ends(const u32 *from) { u32 w[8]; triple(w, from); return w[0] ^ w[7]; }
void both_halves(u32 *to, const u32 *from) { to[0] = ends(from); to[1] = ends(from + 8); }
void last_word(const u32 *from) { u32 w[8] = {0}; triple(w, from); BRANCH(w[7]); }

struct pair { u64 low, high; };
void after_a_pair(struct pair p, u64 n) { BRANCH(p.high); sink = n; }
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return builder(tmp_path_factory, SOURCE, "-g", "-fno-builtin")


@pytest.fixture(scope="module")
def thunks(built):
    return built(
        "gcc", "-mindirect-branch=thunk", "-mfunction-return=thunk", "-fcf-protection=none"
    )


@pytest.mark.parametrize("symbol", ["jump_to_either", "call_either"])
def test_a_retpoline_is_followed_to_its_callee(thunks, symbol):
    found = audit(thunks, symbol, "secret", "public")
    assert [each.function for each in found.findings] == ["loud"]


def test_a_retpoline_to_clean_functions_holds(thunks):
    assert settle(thunks, "call_quiet_ones", "secret", "public") == HOLDS


def test_a_retpoline_to_a_secret_target_fails(thunks):
    assert audit(thunks, "call_quiet_ones", "public", "secret").verdict == "fails"


@pytest.mark.parametrize("compiler", ["gcc", "Thumb-2"])
@pytest.mark.parametrize(
    "clearing",
    [
        "for (int k = 0; k < 256; k++) ((volatile u8 *)b)[k] = 0;",
        "size_t n = 256; HIDE(n); __builtin_memset(b, 0, n);",
        "size_t n = 256; HIDE(n); __builtin_memcpy(b, zeros, n);",
        "reveal(b, 256);",
    ],
    ids=["stores", "memset", "memcpy", "declassification"],
)
def test_clearing_one_missing_array_does_not_clear_another(tmp_path, compiler, clearing):
    """Whichever of the two is put first, its 256 bytes would cover the other."""
    text = f"""
        extern u8 left[256], right[256];
        static const u8 zeros[256];
        APART void reveal(void *p, size_t n) {{ HIDE(p); HIDE(n); }}
        #define CLEAR(a, other) void a##_stays(u8 x) {{ \\
            u8 *b = other; a[0] = x; HIDE(b); {clearing} HIDE(b); BRANCH(a[0]); }}
        CLEAR(left, right) CLEAR(right, left)
    """
    path = build(tmp_path, "code.c", text, compiler=compiler)
    for symbol in ("left_stays", "right_stays"):
        assert audit(path, symbol, declassify=[{"call": "reveal"}]).verdict == "fails"


@pytest.mark.parametrize("names", [["left"], ["left", "right"]])
def test_nor_does_a_store_if_the_arrays_are_public(built, names):
    assert settle(built(), "left_past_right", public_globals=names) == BRANCH


@pytest.mark.parametrize(
    ("symbol", "expected"), [("use_key", ADDRESS), ("use_last", BRANCH), ("use_own", BRANCH)]
)
def test_a_writable_global_is_secret(built, symbol, expected):
    assert settle(built(), symbol) == expected


def test_the_notes_name_the_global(built):
    assert "mode" in " ".join(audit(built(), "use_mode").notes)


def test_a_global_may_be_called_public(built):
    assert outcome(galactics.constant_time(built(), "use_mode", public_globals=["mode"])) == HOLDS


def test_one_public_global_does_not_make_the_others_so(built):
    assert settle(built(), "use_last", public_globals=["mode", "key"]) == BRANCH


def test_a_secret_that_is_stored_in_a_public_global_stays_secret(built):
    assert settle(built(), "overwrite_mode", public_globals=["mode"]) == BRANCH


@pytest.mark.parametrize("count", ["public", {"range": [0, 2]}, 1], ids=str)
def test_a_pointer_that_memcpy_copies_still_leads_to_its_secret(built, count):
    assert audit(built(), "copy_pointers", "public", count).verdict != "holds"


def test_so_does_a_pointer_that_is_copied_by_bytes(built):
    assert audit(built(), "copy_pointer_by_bytes", secret(4)).verdict != "holds"


@pytest.mark.parametrize(
    ("symbol", "arguments"),
    [("spin", []), ("spin_or_return", ["secret", "public"]), ("forever", [])],
)
def test_a_loop_with_no_way_out_never_holds(built, symbol, arguments):
    assert audit(built(), symbol, *arguments).verdict != "holds"


def test_the_list_of_findings_is_complete(built):
    status, found = cli_json("constant-time", built(), "--symbol", "every_bit")
    assert status == 1
    assert len(found["findings"]) == 32


def test_memcmp_on_a_secret_fails_at_its_call(built):
    (finding,) = galactics.constant_time(built(), "same_tag", public=[1, 2]).findings
    assert finding.function == "same_tag"
    assert "memcmp" in finding.cause


def test_a_failure_does_not_hide_a_call_that_was_not_followed(built):
    found = audit(built(), "past_a_call")
    assert len(found.findings) == 2
    assert ["absent" in each.cause for each in found.not_followed] == [True]


@pytest.mark.parametrize("compiler", ["gcc", "x86-64", "Thumb-2"])
def test_a_loop_that_ends_on_a_pointer_of_the_caller_holds(built, compiler):
    assert settle(built(compiler), "both_halves", "public", "public") == HOLDS


def test_the_last_round_of_such_a_loop_is_not_lost(built):
    assert settle(built(), "last_word", "public") == BRANCH


def test_a_struct_does_not_shift_the_public_argument_after_it(built):
    assert outcome(galactics.constant_time(built(), "after_a_pair", public=[2])) == BRANCH


@pytest.mark.parametrize(
    ("compiler", "code"),
    [
        ("x86-64", "test %edi, %edi; je 1f; 1: ret"),
        ("x86-64", "mov %rdi, %rcx; jrcxz 1f; 1: ret"),
        ("AArch64", "cbz w0, 1f; 1: ret"),
        ("Thumb-2", "cmp r0, #0; beq 1f; 1: bx lr"),
        ("RV32", "beqz a0, 1f; 1: ret"),
    ],
)
def test_a_branch_to_the_next_instruction_is_a_branch(tmp_path, compiler, code):
    assert settle(assembled(tmp_path, compiler, code), "f") == BRANCH


@pytest.mark.parametrize("access", ["ldrne r0, 1f", "ldrne r0, [sp]", "strne r0, [sp, #-4]"])
def test_an_access_that_a_secret_may_skip_fails(tmp_path, access):
    code = f"cmp r0, #0; it ne; {access}; bx lr; .balign 4; 1: .word 12289"
    assert audit(assembled(tmp_path, "Thumb-2", code), "f").verdict == "fails"


def test_a_move_that_a_secret_may_skip_holds(tmp_path):
    code = "cmp r0, #0; it ne; movne r0, #7; bx lr"
    assert settle(assembled(tmp_path, "Thumb-2", code), "f") == HOLDS


def test_a_return_to_an_address_that_is_not_known_is_undecided(tmp_path):
    path = assembled(tmp_path, "x86-64", "mov %rdi, (%rsp); ret")
    assert settle(path, "f", "public") == UNDECIDED


def test_a_leak_behind_a_conditional_comparison_is_reached(tmp_path):
    """The last branch is reached when the first argument is below 57."""
    code = (
        "cmp w0, #57; ccmp w1, #0, #0, ls; b.cc 1f; cmp w0, #57; b.hs 1f; cbz w2, 1f; nop; 1: ret"
    )
    path = assembled(tmp_path, "AArch64", code)
    assert settle(path, "f", {"range": [0, 100]}, {"range": [0, 9]}) == BRANCH


def assembled(folder, compiler, code):
    thumb = ".syntax unified; .thumb\n" * (compiler == "Thumb-2")
    text = f"{thumb}.text\n.globl f\n.type f, %function\nf: {code}\n.size f, . - f\n"
    return build(folder, "f.s", text, compiler=compiler)


KEM = r"""
APART void reveal(void *p, size_t n) { __asm__ volatile("" : : "r"(p), "r"(n) : "memory"); }
APART static u32 absorb(u32 h, u8 b) { h = (h + b) * 0x9E3779B1u; return h ^ h >> 13; }

/* The key has 12 secret digits, a public seed of 4 bytes, and 8 secret bytes for a rejection. */
int decapsulate(u8 out[8], const u8 text[13], const u8 key[24])
{
    u32 bad = 0, h = 1;
    u8 row[12];
    for (size_t i = 0; i < 12; i++)
        bad |= (240u - key[i]) >> 31;
    reveal(&bad, sizeof bad);
    if (bad)
        return -1;
    for (size_t i = 12; i < 16; i++)
        h = absorb(h, key[i]);
    for (size_t n = 0; n < 12;) {
        h = absorb(h, 1);
        if ((u8)h < 241)
            row[n++] = h;
    }
    for (size_t i = 0; i < 12; i++)
        h = absorb(h, text[i] + row[i] * key[i]);
    u32 differs = -(u32)(u8)(h ^ text[12]) >> 31;
#ifdef EARLY_EXIT
    if (differs)
        return 1;
#endif
    HIDE(differs);
    for (size_t i = 0; i < 8; i++) {
        h = absorb(h, i);
        out[i] = h ^ (-differs & (h ^ key[16 + i]));
    }
    return 0;
}
"""
REVEAL = [{"call": "reveal"}]


@pytest.fixture(scope="module")
def kem(tmp_path_factory):
    return builder(tmp_path_factory, KEM, "-g")


def decapsulation(path, seed=((12, 16),), declassify=REVEAL):
    arguments = secret(8), public(13), secret(24, public=seed)
    return audit(path, "decapsulate", *arguments, declassify=declassify)


@pytest.mark.parametrize("compiler", only_quick([0, 1], ["gcc", "gcc Thumb-2", "AArch64", "RV64"]))
def test_a_whole_decapsulation_holds_with_one_declassification(kem, compiler):
    found = decapsulation(kem(compiler))
    assert found.verdict == "holds"
    assert len(found.declassified) == 1


@pytest.mark.campaign
def test_it_fails_without_the_declassification(kem):
    assert outcome(decapsulation(kem(), declassify=[])) == BRANCH


def test_it_fails_if_one_byte_of_the_seed_is_secret(kem):
    assert decapsulation(kem(), seed=[[12, 15]]).verdict == "fails"


def test_it_fails_with_an_early_exit(kem):
    assert outcome(decapsulation(kem("gcc", "-DEARLY_EXIT"))) == BRANCH


@pytest.mark.parametrize(("condition", "expected"), [("hi", HOLDS), ("ls", BRANCH), ("cs", BRANCH)])
def test_a_conditional_store_is_seen_by_a_branch_on_the_same_condition(
    tmp_path, condition, expected
):
    """The slot has a secret, unless the store was made."""
    code = f"""push {{r0}}; cmp r1, #7; it hi; strhi r1, [sp]; b{condition} 1f; pop {{r0}}; bx lr
        1: pop {{r0}}; cbz r0, 2f; nop; 2: bx lr"""
    assert settle(assembled(tmp_path, "Thumb-2", code), "f", "secret", "public") == expected
