"""The keys of a claim of constant time: what each makes public, and no more."""

import pytest
from objects import BRANCH, HOLDS, UNDECIDED, audit, builder, public, secret, settle, write_claim
from support import cli

import galactics
from galactics import BadInput

SOURCE = r"""
void byte_at(const u8 *p, size_t k) { BRANCH(p[k]); }
void word_at(const u8 *p, size_t k) { if (*(const u32 *)(p + k)) BRANCH(1); }
void store_then_read(u8 *p, u8 x) { p[2] = x; HIDE(p); BRANCH(p[2]); }
void each_byte(const u8 *p, size_t n) { for (size_t i = 0; i < n; i++) BRANCH(p[i]); }

struct context { size_t size; const u8 *data; struct context *next; };
void by_size(const struct context *c) { BRANCH(c->size); }
void by_data(const struct context *c) { BRANCH(c->data[1]); }
void by_next(const struct context *c) { BRANCH(c->next->data[1]); }

void draw(u8 *out, size_t size);
APART void own_draw(u8 *out, size_t size) { for (size_t i = 0; i < size; i++) out[i] = 4; }
void drawn(size_t size, size_t k) { u8 b[16] = {0}; draw(b, size); BRANCH(b[k]); }
void own_drawn(void) { u8 b[16]; own_draw(b, 16); BRANCH(b[3]); }
void filled(void (*fill)(void *, u8 *, size_t), void *context, size_t k)
{
    u8 b[16] = {0};
    fill(context, b, 8);
    BRANCH(b[k]);
}
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return builder(tmp_path_factory, SOURCE, "-g", "-ffreestanding")


@pytest.mark.parametrize(
    ("index", "expected"),
    [(3, BRANCH), (4, HOLDS), (7, HOLDS), (8, BRANCH), ({"range": [4, 7]}, HOLDS)],
    ids=str,
)
def test_a_public_range_runs_from_its_first_byte_to_before_its_second(built, index, expected):
    assert settle(built(), "byte_at", secret(16, public=[[4, 8]]), index) == expected


@pytest.mark.parametrize("index", [{"range": [4, 8]}, {"range": [3, 7]}, "public"], ids=str)
def test_an_index_that_may_leave_the_public_range_never_holds(built, index):
    assert audit(built(), "byte_at", secret(16, public=[[4, 8]]), index).verdict != "holds"


def test_a_word_with_one_secret_byte_is_secret(built):
    assert settle(built(), "word_at", secret(16, public=[[4, 8]]), 5) == BRANCH


def test_a_public_buffer_is_public_at_any_index(built):
    assert settle(built(), "byte_at", public(16), "public") == HOLDS


def test_a_secret_that_is_stored_in_a_public_buffer_stays_secret(built):
    assert settle(built(), "store_then_read", public(16), "secret") == BRANCH


def test_a_public_pointer_leads_to_secrets(built):
    assert settle(built(), "byte_at", "public", 0) == BRANCH


def test_an_argument_that_is_left_out_is_secret(built):
    assert audit(built(), "byte_at", public(16)).verdict == "fails"


def test_a_read_past_the_stated_size_is_undecided(built):
    assert settle(built(), "byte_at", public(16), 16) == UNDECIDED


def test_a_buffer_of_any_size_is_public_or_secret_throughout(built):
    assert settle(built(), "each_byte", public("any"), "size") == HOLDS
    assert settle(built(), "each_byte", secret("any"), "size") == BRANCH


def test_a_public_head_does_not_cover_a_buffer_of_any_size(built):
    assert audit(built(), "each_byte", secret("any", public=[[0, 300]]), "size").verdict != "holds"


@pytest.mark.parametrize(("inner", "expected"), [(public(4), HOLDS), (secret(4), BRANCH)], ids=str)
def test_a_pointer_in_a_struct_leads_to_its_own_buffer(built, inner, expected):
    nested = secret(24, pointers={16: secret(24, pointers={8: inner})})
    assert settle(built(), "by_data", secret(24, pointers={8: inner})) == expected
    assert settle(built(), "by_next", nested) == expected


def test_the_other_fields_of_a_struct_stay_secret(built):
    assert settle(built(), "by_size", secret(24, pointers={8: public(4)})) == BRANCH


def test_a_pointer_in_a_public_struct_does_not_make_its_bytes_public(built):
    assert audit(built(), "by_data", public(24)).verdict != "holds"


@pytest.mark.parametrize(("index", "expected"), [(7, BRANCH), (8, HOLDS)])
def test_a_source_of_randomness_writes_just_so_many_secret_bytes(built, index, expected):
    assert settle(built(), "drawn", 8, index, random=["draw"]) == expected


def test_a_random_draw_of_a_size_that_is_not_known_may_reach_any_byte(built):
    assert audit(built(), "drawn", "size", 15, random=["draw"]).verdict != "holds"


def test_a_random_draw_of_a_secret_size_fails(built):
    assert audit(built(), "drawn", "secret", 15, random=["draw"]).verdict == "fails"


def test_a_source_of_randomness_is_secret_whatever_its_body_writes(built):
    assert settle(built(), "own_drawn", random=["own_draw"]) == BRANCH


@pytest.mark.parametrize("compiler", ["gcc", "Thumb-2"])
@pytest.mark.parametrize(("index", "expected"), [(7, BRANCH), (8, HOLDS)])
def test_the_callback_writes_just_so_many_secret_bytes(built, compiler, index, expected):
    assert settle(built(compiler), "filled", {"fill": True}, "public", index) == expected


def test_files_are_found_from_the_folder_of_the_claim(built):
    claim = write_claim(built(), "byte_at", public(4), 0, files=[built().name])
    assert galactics.audit(claim).verdict == "holds"


ARGUMENTS = [
    ("open", '"secret", "public"'),
    (True, "not True"),
    (1.5, "an integer or a table"),
    ({"bufer": 4}, "bufer"),
    (secret(-1), "number of bytes"),
    (secret(1 << 25), "number of bytes"),
    (secret("some"), "number of bytes"),
    (secret(8, public="yes"), "list of ranges"),
    (secret(8, public=[0, 4]), "list of ranges"),
    (secret(8, public=[[4, 9]]), "not within 8 bytes"),
    (secret(8, public=[[4, 4]]), "not within 8 bytes"),
    (secret(8, fill=True), "both buffer and fill"),
    (secret(8, wide=True), "wide does not go"),
    (secret(8, pointers={4: secret(1)}), "not within 8 bytes"),
    (secret(32, pointers={0: secret(1), 4: secret(1)}), "overlap"),
    (secret(32, pointers={"x": secret(1)}), "pointers"),
    (secret(32, pointers={0: {"wide": True}}), "wide"),
    ({"public": [[0, 1]]}, "need a buffer"),
    ({"value": 3, "public": False}, "is public"),
    ({"range": [4, 3]}, "least, most"),
]
KEYS = [
    *(({"arguments": [argument]}, message) for argument, message in ARGUMENTS),
    ({"arguments": ["public"] * 65}, "more than 64"),
    ({"files": []}, "files is empty"),
    ({"files": ["missing.o"]}, "cannot read"),
    ({"files": ["a\0b"]}, "null character"),
    ({"symbol": " "}, "empty"),
    ({"symbol": "byte"}, "It has byte_at"),
    ({"symbols": "byte_at"}, "symbols"),
    ({"public_globals": ["nothing"]}, "no variable named nothing"),
    ({"random": ["nothing"]}, "neither define nor call"),
    ({"random": ["byte_at"]}, "is the function that is to be checked"),
    ({"random": ["by_size"]}, "must take an address and a size"),
    ({"declassify": [{"call": "filled"}]}, "must take an address and a size"),
    ({"declassify": [{}]}, "just one of"),
    ({"declassify": [{"call": "draw", "branches_in": "draw"}]}, "just one of"),
    ({"declassify": [{"call": "nothing"}]}, "neither define nor call"),
    ({"declassify": [{"branches_in": "byte_at"}]}, "needs a reason"),
    ({"declassify": [{"branches_in": "byte_at", "reason": " "}]}, "empty"),
    ({"declassify": [{"branches_in": "nothing", "reason": "r"}]}, "no code of a function"),
    ({"declassify": [{"argument_of": "own_draw", "reason": "r"}]}, "a number and a size"),
    (
        {"declassify": [{"argument_of": "own_draw", "number": 3, "size": 1, "reason": "r"}]},
        "no argument 3",
    ),
]


@pytest.mark.parametrize(("keys", "message"), KEYS, ids=lambda each: str(each)[:60])
def test_a_bad_claim_is_refused_with_its_cause(built, keys, message):
    with pytest.raises(BadInput, match=message):
        audit(built(), "byte_at", **keys)


def test_the_command_gives_one_line_for_a_bad_claim(built):
    done = cli("audit", write_claim(built(), "byte_at", "open"))
    assert done.returncode == 2
    assert done.stderr.count("\n") == 1
