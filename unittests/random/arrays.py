"""The types and arrays of memory.h and prelude.h, and the rules that keep kernels free of races.

From one barrier to the next, each array has one use that all items of the group keep to. In an
array of global memory, each group has a part of its own.
"""

import enum
from dataclasses import dataclass

MAX_ITEMS = 512
INPUTS = 2048
COUNTERS = 8
CELL_BYTES = 11
FLOAT_LIMIT = 1000.0

INTEGERS = ["u8", "s8", "u16", "s16", "u32", "s32", "u64", "s64"]
FLOATS = ["f16", "f32", "f64"]

MEMBERS = {
    "struct pair": {"x": "f32", "y": "f32"},
    "struct triple": {"a": "u32", "b": "u32", "c": "u32"},
    "struct mixed": {"big": "u64", "low": "s32", "high": "s32", "small": "u16", "byte": "u8",
                     "tiny": "s8"},
    "struct record": {"tag": "u8", "wide": "f64", "small": "s16", "real": "f32", "big": "u64",
                      "half": "f16"},
}


def bits_of(type_: str) -> int:
    return int(type_[1:])


@dataclass(frozen=True)
class Array:
    names: tuple[str, ...]  # ways to reach it, which the compiler cannot tell to be the same
    type: str
    needs: tuple[str, ...] = ()  # features of the kernel

    @property
    def is_local(self) -> bool:
        return "local" in self.needs


ARRAYS = [
    Array(("p", "(q - 1)", "m->words"), "u32"),
    Array(("m->bytes",), "u8", ("widths",)),
    Array(("m->shorts",), "s16", ("widths",)),
    Array(("m->longs",), "u64", ("widths",)),
    Array(("m->halves",), "f16", ("floats", "widths")),
    Array(("f", "m->floats"), "f32", ("floats",)),
    Array(("m->doubles",), "f64", ("floats",)),
    Array(("s", "m->pairs"), "struct pair", ("structs", "floats")),
    Array(("m->triples",), "struct triple", ("structs",)),
    Array(("m->mixtures",), "struct mixed", ("structs", "widths")),
    Array(("m->records",), "struct record", ("packed",)),
    Array(("m->cells",), "struct cell", ("packed",)),
    Array(("local_words",), "u32", ("local",)),
    Array(("dynamic_words",), "u32", ("local",)),
    Array(("local_bytes",), "u8", ("local", "widths")),
    Array(("local_longs",), "u64", ("local", "widths")),
    Array(("local_floats",), "f32", ("local", "floats")),
    Array(("local_triples",), "struct triple", ("local", "structs")),
]


class Kind(enum.Enum):
    READ = enum.auto()  # every item reads any element
    OWN = enum.auto()  # every item reads and writes one element, which no other touches
    LEADER = enum.auto()  # one item writes any element, and no other uses what it reads
    ATOMIC = enum.auto()  # every item updates any element, by one operation whose order is free


@dataclass(frozen=True)
class Use:
    kind: Kind
    detail: str = ""  # the item's own element, or the atomic operation


Uses = dict[Array, Use]
