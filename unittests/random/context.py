"""What the generator knows at one place in a kernel.

Every function of a kernel has these variables: `t` is the item's number in its group of `size`,
`g` the group's number among `groups`, and `i` the item's number in the launch.
"""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from arrays import FLOATS, INTEGERS, Array, Kind, Use, Uses

T = TypeVar("T")
Shape = tuple[int, int, int]


@dataclass(frozen=True)
class Variable:
    text: str
    type: str
    is_uniform: bool = False  # the same for all items of the group
    is_writable: bool = True
    length: int = 0  # of a private array or a vector
    is_vector: bool = False


@dataclass
class Kernel:
    seed: int
    random: random.Random
    features: frozenset[str]
    groups: Shape
    items: Shape
    host_only: bool
    leader: str = "0"
    layouts: dict[Array, str] = field(default_factory=dict)  # from a place in the group's part
    uses: Uses = field(default_factory=dict)  # since the last barrier
    counter_operation: str = "add"
    functions: list[str] = field(default_factory=list)
    names: int = 0
    budget: int = 0  # of statements

    @property
    def size(self) -> int:
        return math.prod(self.items)

    def ids(self) -> list[str]:
        """Declares a function's variables. It asks only for the axes that the launch has."""

        def flatten(index: str, count: str, shape: Shape) -> tuple[str, str]:
            axes = [axis for axis in range(3) if axis == 0 or shape[axis] > 1]
            text = f"{index}({axes[-1]})"
            for axis in reversed(axes[:-1]):
                text = f"({text}) * {count}({axis}) + {index}({axis})"
            return text, " * ".join(f"{count}({axis})" for axis in axes)

        item, size = flatten("__gpu_thread_id", "__gpu_num_threads", self.items)
        group, groups = flatten("__gpu_block_id", "__gpu_num_blocks", self.groups)
        return [f"const u32 t = {item}, size = {size};",
                f"const u32 g = {group}, groups = {groups}, i = g * size + t;"]


@dataclass
class Scope:
    kernel: Kernel
    variables: list[Variable] = field(default_factory=list)
    depth: int = 0
    is_convergent: bool = True  # all items of the group that have not ended come here together
    is_leader: bool = False  # only the leader comes here
    may_break: bool = False
    in_callee: bool = False
    is_behind_pointer: bool = False
    # A variable with the lanes that come here together, and perhaps some that have ended.
    mask: str | None = None
    exits: tuple[str, ...] = ()  # labels past enclosing statements, to which an item may jump

    def nested(self, *, diverges: bool) -> "Scope":
        return replace(self, variables=list(self.variables), depth=self.depth + 1,
                       is_convergent=self.is_convergent and not diverges,
                       mask=None if diverges else self.mask)

    def has(self, *features: str) -> bool:
        return self.kernel.features.issuperset(features)

    def chance(self, probability: float) -> bool:
        return self.kernel.random.random() < probability

    def pick(self, choices: Sequence[T]) -> T:
        return self.kernel.random.choice(choices)

    def number(self, least: int, most: int) -> int:
        return self.kernel.random.randint(least, most)

    def name(self, prefix: str) -> str:
        self.kernel.names += 1
        return f"{prefix}{self.kernel.names}"

    def integer_type(self) -> str:
        return self.pick(INTEGERS if self.has("widths") else ["u32", "u32", "s32"])

    def scalar_type(self) -> str:
        if self.has("floats") and self.chance(0.4):
            return self.pick(FLOATS if self.has("widths") else FLOATS[1:])
        return self.integer_type()

    def arrays(self, kind: Kind) -> list[Array]:
        return [array for array, use in self.kernel.uses.items() if use.kind == kind]

    def writable_arrays(self) -> list[Array]:
        return self.arrays(Kind.OWN) + (self.arrays(Kind.LEADER) if self.is_leader else [])

    def permutation(self) -> str:
        """Gives each item another place in the group."""
        size = self.kernel.size
        choices = ["t"] * 6 + ["(size - 1 - t)", "((t + n) % size)"]
        choices += ["(t ^ 1)"] if size % 2 == 0 else []
        choices += [f"((t * 7 + 3) % {size})"] if size % 7 else []
        return self.pick(choices)

    def new_use(self, array: Array) -> Use:
        kinds = [Kind.OWN] * 3 + [Kind.READ] * 2
        kinds += [Kind.LEADER] * 3 if self.has("leader") else []
        kinds += [Kind.ATOMIC] * 2 if self.has("atomics") and array.type in INTEGERS else []
        kind = self.pick(kinds)
        if kind == Kind.OWN:
            return Use(kind, self.permutation())
        return Use(kind, self.atomic_operation() if kind == Kind.ATOMIC else "")

    def atomic_operation(self) -> str:
        return self.pick(["add", "add", "sub", "and", "or", "xor", "min", "max"])

    def element(self, array: Array, place: str) -> str:
        index = self.kernel.layouts[array].format(place)
        name = self.pick(array.names) if self.has("aliases") else array.names[0]
        return f"{name}[{index}]"
