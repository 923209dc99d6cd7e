"""Expressions that have no side effect, and one value under any compiler.

Integers wrap around in unsigned types. Floats stay finite, and no inexact product is ever added to,
so it does not matter which operations a compiler fuses. Each result is cast, which rounds it.
"""

from dataclasses import dataclass

from arrays import CELL_BYTES, FLOAT_LIMIT, FLOATS, INPUTS, MEMBERS, Array, Kind, bits_of
from context import Scope, Variable


@dataclass(frozen=True)
class Value:
    text: str
    type: str
    bound: float = FLOAT_LIMIT  # of a float's magnitude


def limited(value: Value) -> str:
    """Scales a float to within the limit."""
    if value.bound <= FLOAT_LIMIT:
        return value.text
    divisor = f"({value.type}){1.1 * value.bound / FLOAT_LIMIT:.3e}"
    return f"({value.type})({value.text} / {divisor})"


def convert(scope: Scope, value: Value, type_: str) -> Value:
    if value.type == type_:
        return value
    if type_ == "f16":
        wide = value if value.type in FLOATS else convert(scope, value, "f32")
        return Value(f"(f16){limited(wide)}", type_)
    if type_ in FLOATS:
        if value.type not in FLOATS and scope.chance(0.5):  # or small numbers would vanish
            value = convert(scope, value, scope.pick(["s8", "u8", "s16"]))
        bound = value.bound if value.type in FLOATS else 2.0 ** bits_of(value.type)
        return Value(f"({type_}){value.text}", type_, bound)
    if value.type not in FLOATS:
        return Value(f"({type_}){value.text}", type_)
    if scope.chance(0.5):
        return Value(f"({type_})bits_{value.type}({value.text})", type_)
    return Value(f"({type_})({scope.pick(['s16', 's32', 's64'])}){limited(value)}", type_)


def member(scope: Scope, text: str, type_: str) -> Value:
    """Any scalar in an object."""
    if type_ not in MEMBERS:
        return Value(text, type_)
    name, member_type = scope.pick(list(MEMBERS[type_].items()))
    return Value(f"{text}.{name}", member_type)


def part_of(scope: Scope, variable: Variable, depth: int) -> Value:
    text = variable.text
    if variable.length:
        text += f"[{expression(scope, 'u32', depth - 1)} % {variable.length}]"
    return member(scope, text, variable.type)


def cell_address(scope: Scope, cell: str, type_: str) -> str:
    return f"{cell}.bytes + {scope.number(0, CELL_BYTES - bits_of(type_) // 8)}"


def read(scope: Scope, array: Array, element: str) -> Value:
    if array.type != "struct cell":
        return member(scope, element, array.type)
    type_ = scope.integer_type()
    return Value(f"READ_CELL({type_}, {cell_address(scope, element, type_)})", type_)


def small_offset(scope: Scope) -> str:
    """A signed number that is the same for all items, such as a loop's counter."""
    counters = [f"(s32)({variable.text} & 7)" for variable in scope.variables
                if variable.is_uniform and not variable.is_writable]
    return scope.pick([*counters, *counters, "(s32)d", "1", "2", str(scope.number(3, 40))])


def near_place(scope: Scope) -> str:
    """A place in the group's part that, for most items, lies next to their neighbours' places."""
    offset, size = small_offset(scope), scope.kernel.size
    moved = f"(s32){scope.pick(['t', 't', '__gpu_thread_id(0)'])} {scope.pick('+-')} {offset}"
    return scope.pick([
        f"clamp({moved}, 0, (s32)size - 1)", f"clamp({moved}, 0, {size - 1})",
        f"((t + {offset}) % size)", f"(({moved} + 40 * (s32)size) % (s32)size)",
        f"((u32)({moved}) & {2 ** (size.bit_length() - 1) - 1})",
        f"({moved} < 0 || {moved} >= (s32)size ? (s32)t : {moved})",
        "(t == 0 ? size - 1 : t - 1)", "(t + 1 < size ? t + 1 : t)", "(t / 2)", "(t & ~3u)"])


def edge_word(scope: Scope, depth: int) -> str:
    """An input whose index has a stride, wraps around, or may lie outside."""
    offset, x = small_offset(scope), "(s32)__gpu_thread_id(0)"
    if scope.chance(0.4):
        return f"in[{near_place(scope)} + {scope.number(0, 999)}]"
    if scope.chance(0.6):
        return "in[%s]" % scope.pick([
            f"(s32)t * {scope.number(2, 7)} + {offset}", f"t * d + {offset}",
            f"(t << {scope.number(1, 2)}) | 1", f"{INPUTS - 1} - {scope.number(1, 7)} * t",
            f"(s32)__gpu_thread_id(1) * {scope.pick(['(s32)(n & 63)', '16', '37'])} + {x}",
            f"{x} * {scope.number(2, 7)} + (s32)__gpu_thread_id(1)",
            f"(u8)(t + {scope.number(200, 255)})", f"(s8)(t + {scope.number(90, 127)}) + 128",
            "(u64)(t - d) % 1021", f"(t + 0x7ffffff0u + {offset}) >> 21"])
    index = scope.pick([
        f"(s32)t - {offset}", f"{INPUTS} - (s32)n + (s32)i", f"{INPUTS} - {offset} - 40 + 3 * {x}",
        f"{offset} - {x}", f"(s32)(in[t] % 3 ? t : in[t]) >> ({offset} & 1)"])
    return f"input_or(in, {index}, {expression(scope, 'u32', depth - 1) if depth > 0 else 7})"


def any_place(scope: Scope, depth: int, uniform: bool) -> str:
    """A place in the group's part of an array."""
    if not uniform and scope.has("edges") and scope.chance(0.6):
        return near_place(scope)
    if scope.chance(0.5):
        return str(scope.number(0, scope.kernel.size - 1)) if uniform else scope.permutation()
    return f"({expression(scope, 'u32', depth - 1, uniform)} % size)"


def own_element(scope: Scope, array: Array, depth: int = 1) -> str:
    """An element that this item may write."""
    use = scope.kernel.uses[array]
    place = use.detail if use.kind == Kind.OWN else any_place(scope, depth, scope.chance(0.7))
    return scope.element(array, place)


def shared_quotient(scope: Scope) -> str:
    """The same for all items, below 1,000, and seldom one that the kernel has already computed."""
    dividend = f"({scope.pick('ng')} + {scope.number(1, 400)})"
    return f"{dividend} {scope.pick('/%')} {scope.pick(['d', '(d + g)', 'size'])}"


def input_word(scope: Scope, depth: int, uniform: bool) -> Value:
    if not uniform and scope.has("edges") and scope.chance(0.6):
        return Value(edge_word(scope, depth), "u32")
    offsets = [str(scope.number(0, 999)), "g", "n"]
    if scope.has("division"):
        offsets += [shared_quotient(scope) for _ in range(3)]
    if depth > 0:
        offsets += [f"({expression(scope, 'u32', depth - 1, uniform)} & 1023)"] * 2
    step = "" if uniform else scope.pick([" + t", " + t", " + i", " + 2 * t", " + (size - t)"])
    return Value(f"in[{scope.pick(offsets)}{step}]", "u32")


def leaf(scope: Scope, depth: int, uniform: bool) -> Value:
    variables = [variable for variable in scope.variables if variable.is_uniform or not uniform]
    if variables and scope.chance(0.45):
        return part_of(scope, scope.pick(variables), depth)
    shared = scope.arrays(Kind.READ)
    arrays = shared + ([] if uniform else scope.writable_arrays())
    if arrays and depth >= 0 and scope.chance(0.4):
        array = scope.pick(arrays)
        if array not in shared:
            return read(scope, array, own_element(scope, array, depth))
        place = any_place(scope, depth, uniform or scope.chance(0.3))
        return read(scope, array, scope.element(array, place))
    if scope.chance(0.6 if scope.has("edges") else 0.4):
        return input_word(scope, depth, uniform)
    if not uniform and scope.chance(0.6):
        axis = scope.pick([axis for axis in range(3) if axis == 0 or scope.kernel.items[axis] > 1])
        return Value(scope.pick(["t", "i", f"__gpu_thread_id({axis})"]), "u32")
    return Value(scope.pick(["n", "d", "g", "size", constant(scope)]), "u32")


def constant(scope: Scope) -> str:
    edges = [0, 1, 127, 128, 255, 0x8000, 0xFFFF, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF]
    return f"{scope.pick([scope.number(1, 40), scope.pick(edges), scope.number(0, 2**32 - 1)])}u"


def condition(scope: Scope, depth: int, uniform: bool = False) -> str:
    if depth > 0 and scope.chance(0.2):
        return (f"({condition(scope, depth - 1, uniform)} {scope.pick(['&&', '||'])} "
                f"{condition(scope, depth - 1, uniform or scope.chance(0.3))})")
    comparison = scope.pick(["<", "<", "<=", ">", ">=", "==", "!="])
    if not uniform and scope.chance(0.3):
        # The host compiler splits a row of items at tests like these.
        rising = scope.pick(["t", "i", "i", "t - d", "t * d", "(u64)i + d", "(u8)(t + 250)",
                             "t + 0xfffffff0u", "(s64)(s32)(t - d)", "__gpu_thread_id(0)"])
        bound = scope.pick(["n", "n", "d", "size / 2", str(scope.number(0, scope.kernel.size))])
        sides = (rising, bound) if scope.chance(0.8) else (bound, rising)
        return f"({sides[0]} {comparison} {sides[1]})"
    if scope.chance(0.5):
        word = expression(scope, "u32", depth - 1, uniform)
        return f"(({word} & {1 << scope.number(0, 3)}) != 0)"
    type_ = scope.scalar_type()
    return (f"({expression(scope, type_, depth - 1, uniform)} {comparison} "
            f"{expression(scope, type_, depth - 1, uniform)})")


def division(scope: Scope, type_: str, depth: int, uniform: bool) -> str:
    uniform = uniform or scope.chance(0.3)
    operator = scope.pick("/%")
    dividend = expression(scope, type_, depth - 1, uniform)
    if scope.chance(0.1):
        divisor = f"(s32)({expression(scope, 'u32', depth - 1, uniform)} & 3) - 2"
        return f"careful_quotient((s32)((u32){dividend} << 30), {divisor})"
    if scope.chance(0.5):
        divisor = scope.pick(["d", "d", "groups", str(scope.number(2, 100))])
        return f"{dividend} {operator} ({type_}){divisor}"
    divisor = expression(scope, "u32", depth - 1, uniform or scope.chance(0.4))
    if scope.chance(0.3):  # it must not be divided by unless the test holds
        divisor = f"({type_})({divisor} & 3)"
        return f"{divisor} ? {dividend} {operator} {divisor} : 5"
    sign = "-" if type_[0] == "s" and scope.chance(0.4) else ""
    return f"{dividend} {operator} ({type_}){sign}(({divisor} & 63) + 2ull)"


def integer(scope: Scope, type_: str, depth: int, uniform: bool) -> str:
    if scope.has("division") and scope.chance(0.3):
        return division(scope, type_, depth, uniform)
    wide = "u64" if bits_of(type_) == 64 else "u32"
    one = expression(scope, type_, depth - 1, uniform)
    form = scope.number(0, 11)
    if form == 0:
        return f"({wide}){one} * {constant(scope)}"
    if form == 1:
        suffix = "ll" if wide == "u64" else ""
        function = scope.pick([f"popcount{suffix}", f"clz{suffix}", f"ctz{suffix}",
                               f"bswap{bits_of(wide)}"])
        return f"__builtin_{function}(({wide}){one} | 256)"
    if form == 2 and scope.has("traps"):  # it must not be loaded unless the test holds
        return f"in[{'d' if uniform else 't'}] == zero ? ({type_})*none : {one}"
    other = expression(scope, type_, depth - 1, uniform or scope.chance(0.2))
    if form == 3:
        shifted = scope.pick([f"({wide}){one} <<", f"{one} >>"])
        return f"{shifted} ({other} & {bits_of(type_) - 1})"
    if form == 4 and depth == 1:
        return f"{one} {scope.pick('<>')} {other} ? {one} : {other}"
    return f"({wide}){one} {scope.pick('+++--*^^&|')} ({wide}){other}"


def real(scope: Scope, type_: str, depth: int, uniform: bool) -> Value:
    one, other = (expression(scope, type_, depth - 1, uniform) for _ in range(2))
    suffix = "f" if type_ == "f32" else ""
    product = Value(f"({one} * {other})", type_, FLOAT_LIMIT**2)
    forms = [(f"{one} + {other}", 2), (f"{one} - {other}", 2), (f"- {one}", 1)]
    if type_ != "f16":
        forms += [(limited(product), 1), (f"{one} * 4 + {other}", 5),
                  (f"{one} / (fabs{suffix}({other}) + 1)", 1),
                  (f"fma{suffix}({one}, {other}, 3)", 1001),
                  (f"sqrt{suffix}(fabs{suffix}({one}))", 1),
                  (f"{scope.pick(['floor', 'ceil', 'trunc', 'rint'])}{suffix}({one})", 1),
                  (f"copysign{suffix}({one}, {other})", 1)]
    text, growth = scope.pick(forms)
    return Value(f"({type_})({text})", type_, growth * FLOAT_LIMIT)


def expression(scope: Scope, type_: str, depth: int, uniform: bool = False) -> str:
    """An operand of exactly this type, with at most `depth` levels of operators."""
    if depth <= 0 or scope.chance(0.2):
        value = leaf(scope, depth, uniform)
    elif scope.has("selects") and scope.chance(0.2):
        one, other = (expression(scope, type_, depth - 1, uniform) for _ in range(2))
        value = Value(f"({type_})({condition(scope, depth - 1, uniform)} ? {one} : {other})", type_)
    else:
        inner = scope.scalar_type() if scope.chance(0.2) else type_
        value = (real(scope, inner, depth, uniform) if inner in FLOATS else
                 Value(f"({inner})({integer(scope, inner, depth, uniform)})", inner))
    return stored(scope, value, type_)


def stored(scope: Scope, value: Value, type_: str) -> str:
    """The value as a variable of this type may hold it."""
    value = convert(scope, value, type_)
    return limited(value) if type_ in FLOATS else value.text
