"""A function's parameters, from its debug information, and where a call puts each of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

from galactics.verify.reading.refusals import Unsupported
from galactics.verify.timing.architectures import Architecture
from galactics.verify.timing.debugging import IN_FRAME, IN_REGISTER, definition, lineage, names_of
from galactics.verify.timing.question import Place

_ALIASES = ("typedef", "const_type", "volatile_type", "restrict_type", "atomic_type")
_POINTERS = ("pointer_type", "reference_type", "rvalue_reference_type", "unspecified_type")
_RECORDS = ("structure_type", "class_type", "union_type")
_COMPLEX, _FLOAT = 3, 4
_RUST, _NORMAL_CALL, _BY_VALUE = 0x1C, 1, 5
_MAX_DEPTH = 64


@dataclass(frozen=True)
class Type:
    """`kind` is integer, pointer, float or struct. It is "other" where the ABIs have special rules:
    vectors, structs that are packed, empty or hold floats, and C++ classes that may not be plain
    data."""

    kind: str
    size: int
    alignment: int
    name: str = ""


@dataclass(frozen=True)
class Prototype:
    parameters: tuple[Type, ...]
    result: Type | None = None
    is_variadic: bool = False


@dataclass(frozen=True)
class Passing:
    """The places of an argument's words. If `by_reference`, the one place has a pointer to it."""

    places: tuple[Place, ...]
    by_reference: bool = False


def read_prototype(subprogram: Any, word: int) -> Prototype | None:
    """None if the entry gives no types, as with assembly or with -g1."""
    entries = list(lineage(subprogram))
    children = list(definition(subprogram).iter_children())
    formal = [child for child in children if child.tag == "DW_TAG_formal_parameter"]
    if not formal and not any("DW_AT_prototyped" in each.attributes for each in entries):
        return None
    # The optimiser may drop or reorder the parameters of a static function.
    conventions = (each.attributes.get("DW_AT_calling_convention") for each in entries)
    if any(each and each.value != _NORMAL_CALL for each in conventions):
        return Prototype(tuple(Type("other", word, word) for _ in formal))
    types = tuple(_type_of(each, word) or Type("other", word, word) for each in formal)
    is_variadic = any(child.tag == "DW_TAG_unspecified_parameters" for child in children)
    return Prototype(types, _type_of(subprogram, word), is_variadic)


def _type_of(owner: Any, word: int, depth: int = 0) -> Type | None:
    holder = next((each for each in lineage(owner) if "DW_AT_type" in each.attributes), None)
    if holder is None:
        return None
    if holder.attributes["DW_AT_type"].form == "DW_FORM_ref_sig8":  # in a unit that is not read
        return Type("other", 0, word)
    entry = holder.get_DIE_from_attribute("DW_AT_type")
    tag, given = str(entry.tag).removeprefix("DW_TAG_"), entry.attributes
    size = given["DW_AT_byte_size"].value if "DW_AT_byte_size" in given else 0
    other = Type("other", size, word)
    if depth > _MAX_DEPTH or "DW_AT_GNU_vector" in given:
        return other
    if tag in _ALIASES or tag == "array_type":
        inner = _type_of(entry, word, depth + 1)
        if inner is None or "DW_AT_alignment" in given:
            return other
        name = next(iter(names_of(entry)), inner.name)
        count = prod(map(_length, entry.iter_children()))
        return Type(inner.kind, count * inner.size, inner.alignment, name)
    if tag in _POINTERS:
        return Type("pointer", word, word)
    if tag in _RECORDS:
        return _record(entry, size, word, depth) or other
    encoding = given["DW_AT_encoding"].value if "DW_AT_encoding" in given else None
    if tag not in ("base_type", "enumeration_type") or encoding == _COMPLEX or not size:
        return other
    if encoding == _FLOAT:
        return Type("float", size, size) if size in (4, 8) else other
    return Type("integer", size, size, next(iter(names_of(entry)), ""))


def _length(subrange: Any) -> int:
    """Of one dimension of an array, or 0 if it is not a constant."""
    for key, more in (("DW_AT_count", 0), ("DW_AT_upper_bound", 1)):
        if (given := subrange.attributes.get(key)) and isinstance(given.value, int):
            return given.value + more
    return 0


def _record(entry: Any, size: int, word: int, depth: int) -> Type | None:
    children = list(entry.iter_children())
    members = [
        c for c in children if c.tag == "DW_TAG_member" and "DW_AT_external" not in c.attributes
    ]
    convention = entry.attributes.get("DW_AT_calling_convention")
    if convention.value != _BY_VALUE if convention else len(members) < len(children):
        return None
    if entry.cu.get_top_DIE().attributes["DW_AT_language"].value == _RUST:
        return None  # Rust's own calls follow no published rule
    alignment = entry.attributes.get("DW_AT_alignment")
    most = alignment.value if alignment else 1
    # A word that is all padding may take no register, and so may an empty class.
    unused = set(range(0, size, word)) if size <= 2 * word else set()
    for member in members:
        inner = _type_of(member, word, depth + 1)
        offset = member.attributes.get("DW_AT_data_member_location")
        if inner is None or inner.kind in ("float", "other"):
            return None
        if offset and (not isinstance(offset.value, int) or offset.value % inner.alignment):
            return None
        most = max(most, inner.alignment)
        bit = member.attributes.get("DW_AT_data_bit_offset")
        start = offset.value if offset else bit.value // 8 if bit else 0
        stop = start + (1 if bit else inner.size)
        unused = {at for at in unused if stop <= max(at, start) or at + word <= start}
    is_usual = size and size % most == 0 and most <= 2 * word and not unused
    return Type("struct", size, most) if is_usual else None


def result_place(machine: Architecture, prototype: Prototype) -> Place | None:
    """Where the caller passes the address for a struct that is returned, if it does."""
    result = prototype.result
    if result is not None and result.kind == "other":
        raise Unsupported("the way in which its result is returned is not known")
    if result is None or result.kind != "struct" or result.size <= machine.returned * machine.word:
        return None
    return machine.result_pointer or machine.arguments[0]


def passings(machine: Architecture, prototype: Prototype, hard_float: bool) -> Iterator[Passing]:
    """For each parameter in turn, up to one whose rule is not known."""
    word, hidden = machine.word, result_place(machine, prototype)
    free = [name for name in machine.arguments if name != hidden]
    is_soft = not hard_float or (machine.thumb and prototype.is_variadic)
    floating = None if is_soft else list(machine.floating)
    offset = start = word if machine.link is None else 0
    for number, kind in enumerate(prototype.parameters, 1):
        if kind.kind == "other":
            raise Unsupported(f"the way in which argument {number} is passed is not known")
        count, alignment = -(-kind.size // word), max(kind.alignment, word)
        if kind.kind == "float" and floating is not None:
            yield Passing(_floating(machine, floating, count, number))
            continue
        is_large = machine.by_value is not None and count > machine.by_value
        by_reference = is_large and machine.link is not None
        if by_reference:
            count, alignment = 1, word
        if machine.even_pairs and alignment > word and len(free) % 2:
            free.pop(0)
        taken: list[Place] = []
        if (len(free) >= count or machine.splits) and (by_reference or not is_large):
            taken += free[:count]
            del free[:count]
        elif machine.link is not None:  # only x86-64 goes back to a register that it passed over
            free.clear()
        if not taken:
            offset += -(offset - start) % alignment
        while len(taken) < count:
            taken.append(offset)
            offset += word
        yield Passing(tuple(taken), by_reference)


def _floating(machine: Architecture, free: list[str], words: int, number: int) -> tuple[str, ...]:
    """On Arm a double takes an aligned pair of registers, and a later float fills the gap."""
    count = words if machine.thumb else 1
    for k in range(0, len(machine.floating), count):
        wanted = machine.floating[k : k + count]
        if all(name in free for name in wanted) and count == words:
            for name in wanted:
                free.remove(name)
            return wanted
    raise Unsupported(f"the way in which argument {number} is passed is not known")


def contradicts(machine: Architecture, location: Sequence[int], passing: Passing) -> bool:
    """Whether a parameter's DWARF location on entry shows that it was passed in another way. gcc
    records attributes such as ms_abi and pcs nowhere else."""
    if location[0] == IN_FRAME and machine.link is None:  # Only the stack's are above the frame.
        is_above = not next(byte for byte in location[1:] if byte < 0x80) & 0x40
        return is_above and isinstance(passing.places[0], str)
    named = dict(zip(machine.numbers, machine.arguments, strict=True))
    register = named.get(location[0] - IN_REGISTER)
    return register is not None and register not in passing.places


def assumed_prototype(machine: Architecture, widths: Sequence[int]) -> Prototype:
    """With no debug information, each argument is an integer of one word or two."""
    sizes = (width * machine.word for width in widths)
    return Prototype(tuple(Type("integer", size, size) for size in sizes))
