"""Turns seeds into a file of kernels. A kernel depends on nothing but its seed and `host_only`."""

import math
import random
from collections.abc import Iterable

import lanes  # noqa: F401 (these two add kinds of statement)
import shapes  # noqa: F401
from arrays import ARRAYS, MAX_ITEMS, Kind, Use
from context import Kernel, Scope, Shape
from statements import block, braces, declaration, report, value

# A kernel has each feature with this probability. Most have few, since a loop that holds a little
# of everything is never vectorised, and so tests little.
FEATURES = {
    "aliases": 0.3, "atomics": 0.15, "barriers": 0.5, "branches": 0.6, "calls": 0.15,
    "division": 0.4, "edges": 0.3, "floats": 0.4, "gotos": 0.12, "lanes": 0.3, "leader": 0.2,
    "local": 0.35, "loops": 0.45, "packed": 0.2, "passing": 0.04, "pointers": 0.06, "private": 0.15,
    "ragged": 0.06, "returns": 0.25, "selects": 0.5, "structs": 0.3, "switches": 0.08,
    "traps": 0.08, "vectors": 0.12, "widths": 0.4,
}
HOST_FEATURES = {"ragged"}

GROUP_SHAPES: list[Shape] = [
    (1, 1, 1), (7, 1, 1), (32, 1, 1), (37, 1, 1), (64, 1, 1), (64, 1, 1), (67, 1, 1), (100, 1, 1),
    (128, 1, 1), (161, 1, 1), (16, 4, 1), (33, 3, 1), (40, 2, 1), (1, 9, 1), (5, 3, 2), (35, 2, 2),
    (8, 8, 1), (16, 16, 1), (32, 3, 1), (256, 1, 1), (4, 4, 3),
]
GRID_SHAPES: list[Shape] = [(1, 1, 1), (2, 1, 1), (3, 1, 1), (3, 1, 1), (1, 2, 1), (2, 1, 2)]

# From a place in a group's part of an array to an index.
LAYOUTS = ["g * size + {}"] * 3 + ["(s32)(g * size) + (s32){}", "(u64)g * size + {}",
                                   "{} * groups + g"]
DIVIDED_LAYOUTS = ["(g + n) % groups * size + {}", "(g * d + d - 1) / d * size + {}",
                   "((u64)g + d) % groups * size + {}"]


def plan(seed: int, host_only: bool) -> Kernel:
    chooser = random.Random(seed)
    features = {name for name, share in FEATURES.items() if chooser.random() < share}
    items = chooser.choice(GROUP_SHAPES)
    groups = chooser.choice(
        [shape for shape in GRID_SHAPES if math.prod(shape) * math.prod(items) <= MAX_ITEMS])
    return Kernel(seed, chooser, frozenset(features if host_only else features - HOST_FEATURES),
                  groups, items, host_only,
                  leader=chooser.choice(["0", "0", "size - 1", "n % size"]),
                  budget=chooser.choice([2, 3, 3, 4, 5, 6, 8, 12]))


def choose_arrays(scope: Scope) -> list[str]:
    """Returns the lines that give local memory its first values."""
    kernel, lines = scope.kernel, []
    arrays = [array for array in ARRAYS if scope.has(*array.needs)]
    chosen = kernel.random.sample(arrays, min(len(arrays), scope.number(2, 4)))
    if scope.has("structs") and scope.chance(0.6):
        # A struct and an array of its members' type, which the compiler must take to alias.
        types = scope.pick([("struct pair", "f32"), ("struct triple", "u32")])
        couple = [array for array in ARRAYS if array.type in types and not array.is_local]
        chosen = couple + [array for array in chosen[2:] if array not in couple]
    for array in chosen:
        if array.is_local:
            lines.append(f"{array.names[0]}[t] = {value(scope, array.type)};")
            kernel.layouts[array] = "{}"
            kernel.uses[array] = Use(Kind.OWN, "t")
        else:
            is_divided = scope.has("division") and scope.chance(0.5)
            kernel.layouts[array] = scope.pick(DIVIDED_LAYOUTS if is_divided else LAYOUTS)
            kernel.uses[array] = scope.new_use(array)
    return lines + (["passed[t] = t;"] if scope.has("passing") else [])


def write_kernel(kernel: Kernel) -> list[str]:
    scope = Scope(kernel)
    kernel.counter_operation = scope.atomic_operation()
    body = kernel.ids() + choose_arrays(scope) + (declaration(scope) or [])
    if scope.has("lanes"):
        scope.mask = "warp"
        body.append("u64 warp = whole_warp(t, size);")
    body += block(scope, kernel.budget) + report(scope)
    return [f"// Seed {kernel.seed}: {', '.join(sorted(kernel.features))}", *kernel.functions,
            *braces(f"__gpu_kernel void kernel_{kernel.seed}(PARAMETERS)", body), ""]


def describe_launch(kernel: Kernel) -> str:
    total = kernel.size * math.prod(kernel.groups)
    n = kernel.random.choice([total, *(kernel.random.randint(k, total) for k in (0, total // 2))])
    sides = ", ".join("{%d, %d, %d}" % shape for shape in (kernel.groups, kernel.items))
    return f"{{kernel_{kernel.seed}, {kernel.seed}, {sides}, {n}, {kernel.random.randint(1, 7)}}},"


def write_file(seeds: Iterable[int], host_only: bool) -> str:
    kernels = [plan(seed, host_only) for seed in seeds]
    lines = ['#include "prelude.h"', ""]
    for kernel in kernels:
        lines += write_kernel(kernel)
    cases = [describe_launch(kernel) for kernel in kernels] + ["{0},"]
    lines += ["#ifdef REFERENCE", *braces("const struct random_case random_cases[] =", cases, "};")]
    return "\n".join([*lines, "#endif", ""])
