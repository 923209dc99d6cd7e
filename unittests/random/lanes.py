"""Statements with lane functions, in forms that mean the same on every device.

Every lane that a mask names makes the call with that mask, or has ended. So a branch or loop that
holds such calls keeps its mask by ballots. The text suits any number of lanes.
"""

from dataclasses import replace

from arrays import COUNTERS
from context import Scope, Variable
from expressions import condition, expression
from statements import Lines, block, braces, define, may_nest, statement, value


def drop_ended(scope: Scope) -> Lines:
    """A ballot may name lanes that have ended, but nothing may be read from them."""
    return [f"{scope.mask} = __gpu_ballot({scope.mask}, 1);"] if scope.has("returns") else []


def lane_type(scope: Scope) -> str:
    types = ["u32", "u32"] + (["u64"] if scope.has("widths") else [])
    return scope.pick(types + (["f32", "f64"] if scope.has("floats") else []))


def with_mask(scope: Scope, mask: str) -> Scope:
    return replace(scope.nested(diverges=True), mask=mask, may_break=False, exits=())


@statement(6, "lanes")
def shuffle(scope: Scope) -> Lines | None:
    if not scope.mask:
        return None
    type_, lane, step = lane_type(scope), "__gpu_lane_id()", scope.pick([1, 2, 3, 8, 16, 32])
    index = scope.pick([f"{lane} ^ {step}", f"{lane} + {step}", f"{lane} - {step}", f"{lane} + d",
                        f"next_member({scope.mask})", str(step - 1), "n",
                        expression(scope, "u32", 1)])
    width = scope.pick(["__gpu_num_lanes()"] * 4 + ["2", "8", "16", "32", "1u << d % 6"])
    call = f"__gpu_shuffle_idx_{type_}({scope.mask}, {index}, {value(scope, type_)}, {width})"
    return drop_ended(scope) + define(scope, type_, call)


@statement(2, "lanes")
def butterfly(scope: Scope) -> Lines | None:
    if not scope.mask:
        return None
    lines = drop_ended(scope) + define(scope, "u32", value(scope, "u32"))
    total, step = scope.variables[-1].text, scope.name("k")
    other = f"__gpu_lane_id() {scope.pick('^+')} {step}, {total}, __gpu_num_lanes()"
    return lines + braces(f"for (u32 {step} = __gpu_num_lanes() / 2; {step}; {step} /= 2)",
                          [f"{total} += __gpu_shuffle_idx_u32({scope.mask}, {other});"])


@statement(3, "lanes")
def ballot(scope: Scope) -> Lines | None:
    if not scope.mask:
        return None
    return define(scope, "u64", f"__gpu_ballot({scope.mask}, {condition(scope, 1)})")


@statement(5, "lanes")
def collective(scope: Scope) -> Lines | None:
    if not scope.mask:
        return None
    function = scope.pick(["read_first_lane"] * 2 + ["lane_sum", "lane_scan", "match_any",
                                                     "match_all"])
    type_ = result = lane_type(scope)
    operand = value(scope, type_)
    if function.startswith("match"):
        type_, result = scope.pick(["u32", "u32", "u64"]), "u64"
        operand = f"{value(scope, type_, scope.chance(0.2))} & 0x100000003"
    elif function.startswith("lane") and type_[0] == "f":  # exact in any order
        operand = f"({type_})({value(scope, 'u32')} & 15)"
    return drop_ended(scope) + define(scope, result,
                                      f"__gpu_{function}_{type_}({scope.mask}, {operand})")


@statement(3, "lanes")
def exchange_in_local_memory(scope: Scope) -> Lines | None:
    if not scope.mask:
        return None
    sync = f"__gpu_sync_lane({scope.mask});"
    lines = drop_ended(scope) + [f"exchanged[t] = {value(scope, 'u32')};", sync]
    source = f"exchanged[t - __gpu_lane_id() + next_member({scope.mask})]"
    return lines + define(scope, "u32", source) + [sync]


@statement(1, "lanes")
def aggregated_atomic(scope: Scope) -> Lines | None:
    """The total is the same, whichever lanes happen to run together."""
    mask, total = scope.name("w"), scope.name("v")
    share = scope.pick([f"__builtin_popcountll({mask})",
                        f"__gpu_lane_sum_u32({mask}, {expression(scope, 'u32', 0)} & 3)"])
    return [f"const u64 {mask} = __gpu_lane_mask();", f"const u32 {total} = {share};",
            f"if (__gpu_is_first_in_lane({mask}))",
            f"  ATOMIC(add, m->counts_f32[{scope.number(0, COUNTERS - 1)}], (f32){total});"]


@statement(5, "lanes")
def masked_branch(scope: Scope) -> Lines | None:
    if not scope.mask or not may_nest(scope):
        return None
    test, mask = scope.name("c"), scope.name("w")
    lines = [f"const _Bool {test} = {condition(scope, 1)};",
             f"u64 {mask} = __gpu_ballot({scope.mask}, {test});"]
    lines += braces(f"if ({test})", block(with_mask(scope, mask), scope.number(1, 2)))
    if scope.chance(0.5):
        lines += braces("else", [f"{mask} = {scope.mask} & ~{mask};",
                                 *block(with_mask(scope, mask), 1)])
    return lines


@statement(3, "lanes")
def masked_loop(scope: Scope) -> Lines | None:
    if not scope.mask or not may_nest(scope):
        return None
    mask, counter = scope.name("w"), scope.name("k")
    inner = with_mask(scope, mask)
    head = f"for (u32 {counter} = {expression(scope, 'u32', 1)} & 7;; {counter} >>= 1)"
    inner.variables.append(Variable(counter, "u32", is_writable=False))

    def leave_unless(stays: str) -> Lines:
        test = scope.name("c")
        return [f"const _Bool {test} = {stays};", f"{mask} = __gpu_ballot({mask}, {test});",
                f"if (!{test}) break;"]

    body = leave_unless(counter) + block(inner, scope.number(1, 2))
    if scope.chance(0.3):
        body += leave_unless(condition(inner, 0)) + block(inner, 1)
    return [f"u64 {mask} = {scope.mask};", *braces(head, body)]


@statement(2, "lanes")
def teams(scope: Scope) -> Lines | None:
    """The lanes make the same calls at the same time, with different masks."""
    if not scope.mask or not may_nest(scope):
        return None
    mask = scope.name("w")
    team = scope.pick([f"__gpu_match_any_u32({scope.mask}, {expression(scope, 'u32', 1)} & 3)",
                       f"{scope.mask} & (u64)0xff << (__gpu_lane_id() & ~7u)"])
    return drop_ended(scope) + braces("", [f"u64 {mask} = {team};",
                                           *block(with_mask(scope, mask), scope.number(1, 2))])
