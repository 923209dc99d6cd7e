"""The kinds of statement. To add one, write a function and name the feature that it belongs to.

A function returns its lines, or None if it does not fit the place. What all items must do together,
such as a barrier, asks `scope.is_convergent`. lanes.py and shapes.py have further kinds.
"""

from collections.abc import Callable
from dataclasses import replace

from arrays import COUNTERS, FLOATS, INTEGERS, MEMBERS, Array, Kind, Uses, bits_of
from context import Scope, Variable
from expressions import (Value, any_place, cell_address, condition, expression, member, own_element,
                         part_of, read, shared_quotient, stored)

Lines = list[str]
Statement = Callable[[Scope], Lines | None]

MAX_DEPTH = 3
BARRIER = "__gpu_sync_threads();"

STATEMENTS: list[tuple[Statement, int, str | None]] = []


def statement(weight: int, feature: str | None = None) -> Callable[[Statement], Statement]:
    def register(function: Statement) -> Statement:
        STATEMENTS.append((function, weight, feature))
        return function

    return register


def block(scope: Scope, count: int) -> Lines:
    """At least one statement, and at most `count`."""
    choices = [function for function, weight, feature in STATEMENTS
               if feature is None or scope.has(feature) for _ in range(weight)]
    lines: Lines = []
    while count > 0 and (scope.kernel.budget > 0 or not lines):
        scope.kernel.budget -= 1
        new = scope.pick(choices)(scope)
        scope.kernel.budget += new is None
        count -= new is not None
        lines += new or []
    return lines


def braces(head: str, body: Lines, tail: str = "}") -> Lines:
    return [f"{head} {{", *(f"  {line}" for line in body), tail]


def value(scope: Scope, type_: str, uniform: bool = False) -> str:
    if type_ not in MEMBERS:
        return expression(scope, type_, scope.number(1, 2), uniform)
    members = (expression(scope, part, 0) for part in MEMBERS[type_].values())
    return f"({type_}){{{', '.join(members)}}}"


def define(scope: Scope, type_: str, text: str, uniform: bool = False) -> Lines:
    name = scope.name("v")
    scope.variables.append(Variable(name, type_, uniform))
    return [f"{type_} {name} = {text};"]


def update(scope: Scope, place: Value, uniform: bool = False, operand: Value | None = None) -> str:
    new = stored(scope, operand, place.type) if operand else value(scope, place.type, uniform)
    if not operand and scope.chance(0.4):
        return f"{place.text} = {new};"
    if place.type in FLOATS:
        total = Value(f"({place.type})({place.text} + {new})", place.type, 2 * place.bound)
        return f"{place.text} = {stored(scope, total, place.type)};"
    wide = "u64" if bits_of(place.type) == 64 else "u32"
    return f"{place.text} {scope.pick('++-^')}= ({wide}){new};"


def report(scope: Scope) -> Lines:
    """Stores a digest of every variable."""
    words = ["1"]
    for variable in scope.variables:
        part = part_of(scope, variable, 0)
        bits = f"bits_{part.type}({part.text})" if part.type in FLOATS else part.text
        words.append(f"(u32){bits}")
        words += [f"(u32)({bits} >> 32) * 3"] if bits_of(part.type) == 64 else []
    return [f"m->results[i] = {' + '.join(words)};"]


# Variables and memory


@statement(3)
def declaration(scope: Scope) -> Lines | None:
    type_, uniform = scope.scalar_type(), scope.chance(0.3)
    return define(scope, type_, value(scope, type_, uniform), uniform)


@statement(4)
def assignment(scope: Scope) -> Lines | None:
    variables = [variable for variable in scope.variables
                 if variable.is_writable and (scope.is_convergent or not variable.is_uniform)]
    if not variables:
        return None
    variable = scope.pick(variables)
    return [update(scope, part_of(scope, variable, 1), variable.is_uniform)]


def write(scope: Scope, array: Array) -> Lines:
    element = own_element(scope, array)
    if array.type != "struct cell":
        return [update(scope, member(scope, element, array.type))]
    type_ = scope.pick(INTEGERS + FLOATS * 2)
    return [f"memcpy({cell_address(scope, element, type_)}, "
            f"(&({type_}){{{value(scope, type_)}}}), {bits_of(type_) // 8});"]


@statement(6)
def store(scope: Scope) -> Lines | None:
    arrays = scope.writable_arrays()
    return write(scope, scope.pick(arrays)) if arrays else None


@statement(4, "packed")
def unaligned_choice(scope: Scope) -> Lines | None:
    """A GPU stores such a float byte by byte, straight from the register of the choice."""
    arrays = [array for array in scope.writable_arrays() if array.type == "struct record"]
    if not arrays:
        return None
    name = scope.pick(["wide", "wide", "real", "half"])
    one = expression(scope, MEMBERS["struct record"][name], 1)
    other = scope.pick([f"- {one}", "1.25"])
    return [f"{own_element(scope, arrays[0])}.{name} = {condition(scope, 0)} ? {one} : {other};"]


@statement(3, "private")
def private_array(scope: Scope) -> Lines | None:
    type_, length, name = scope.scalar_type(), scope.pick([2, 3, 5, 8, 70]), scope.name("a")
    values = ", ".join(expression(scope, type_, 0) for _ in range(min(length, 3)))
    scope.variables.append(Variable(name, type_, length=length))
    return [f"{type_} {name}[{length}] = {{{values}}};"]


def struct_arrays(scope: Scope) -> list[Array]:
    return [array for array in scope.writable_arrays() if array.type in MEMBERS]


@statement(2, "structs")
def struct_copy(scope: Scope) -> Lines | None:
    if not struct_arrays(scope):
        return None
    array = scope.pick(struct_arrays(scope))
    copies = [variable.text for variable in scope.variables if variable.type == array.type]
    if copies or scope.chance(0.3):
        element = own_element(scope, array)
        return [f"{element} = {scope.pick(copies or [value(scope, array.type)])};"]
    return define(scope, array.type, own_element(scope, array))


@statement(8, "structs")
def member_chain(scope: Scope) -> Lines | None:
    """Members that feed each other, with a store between them that seems to alias."""
    if not struct_arrays(scope):
        return None
    array = scope.pick(struct_arrays(scope))
    element, lines = own_element(scope, array), []
    members = [Value(f"{element}.{name}", type_) for name, type_ in MEMBERS[array.type].items()]
    scope.kernel.random.shuffle(members)
    for before, place in zip([None, *members], members[:3]):
        lines.append(update(scope, place, operand=before))
        alike = [other for other in scope.writable_arrays() if other.type == place.type]
        if scope.chance(0.7):
            lines += write(scope, scope.pick(alike or scope.writable_arrays()))
    return lines


@statement(3, "aliases")
def store_through_pointer(scope: Scope) -> Lines | None:
    """One pointer, which may be into private, local or global memory."""
    type_ = scope.scalar_type()
    places = [own_element(scope, array) for array in scope.writable_arrays() if array.type == type_]
    places += [part_of(scope, variable, 0).text for variable in scope.variables
               if variable.type == type_ and variable.is_writable and not variable.is_uniform
               and not variable.is_vector]
    if len(places) < 2:
        return None
    name, (one, other) = scope.name("r"), scope.kernel.random.sample(places, 2)
    line = f"{type_} *{name} = {condition(scope, 1)} ? ({type_} *)&{one} : ({type_} *)&{other};"
    return [line, update(scope, Value(f"*{name}", type_))]


# Branches and loops


def may_nest(scope: Scope) -> bool:
    return scope.depth < MAX_DEPTH and scope.kernel.budget > 0


def closed_block(scope: Scope, count: int) -> Lines:
    """Leaves the arrays' uses as it found them, so that it may run any number of times."""
    uses = scope.kernel.uses
    lines = block(scope, count)
    return lines + ([] if scope.kernel.uses == uses else barrier_to(scope, uses))


@statement(6, "branches")
def branch(scope: Scope) -> Lines | None:
    if not may_nest(scope):
        return None
    uniform = scope.chance(0.25)
    lines = braces(f"if {condition(scope, 1, uniform)}",
                   closed_block(scope.nested(diverges=not uniform), scope.number(1, 2)))
    if scope.chance(0.3):
        lines += braces("else", closed_block(scope.nested(diverges=not uniform), 1))
    return lines


@statement(5, "division")
def conditional_fetch(scope: Scope) -> Lines | None:
    """Only some items get to a division that they agree on, and take an address from it."""
    arrays = [array for array in scope.writable_arrays() if array.type != "struct cell"]
    if not arrays:
        return None
    array = scope.pick(arrays)
    place = member(scope, own_element(scope, array), array.type)
    word = Value(f"in[{shared_quotient(scope)} + {scope.pick('ti')}]", "u32")
    return [f"if {condition(scope, 0)} {update(scope, place, operand=word)}"]


@statement(3, "switches")
def switch(scope: Scope) -> Lines | None:
    if not may_nest(scope):
        return None
    head, body = f"switch ({expression(scope, 'u32', 1)} & 3)", []
    for label in ["case 0:", "case 2:", "default:"]:
        body += braces(label, block(replace(scope.nested(diverges=True), may_break=False), 1))
        body += ["break;"] if scope.chance(0.7) else []
    return braces(head, body)


def loop_head(scope: Scope, name: str, uniform: bool) -> str:
    step = scope.pick(["1", "1", "d"])
    if not uniform:
        return scope.pick([
            f"u32 {name} = t; {name} < n % 100 + size; {name} += size",
            f"u32 {name} = i; {name} < 2 * n; {name} += size * groups",
            f"u32 {name} = {expression(scope, 'u32', 1)} & 31; {name}; {name} >>= 1",
            f"u32 {name} = 0; {name} < ({expression(scope, 'u32', 0)} & 7); {name} += {step}"])
    return scope.pick([
        f"u32 {name} = 0; {name} < {scope.number(2, 4)}; {name}++",
        f"s32 {name} = 0; {name} < (s32)(n % 5 + d); {name} += (s32)d",
        f"u32 {name} = size / 2; {name}; {name} /= 4",
        f"u32 {name} = 0; {name} < ({expression(scope, 'u32', 0, True)} & 7); {name} += {step}"])


@statement(5, "loops")
def loop(scope: Scope) -> Lines | None:
    if not may_nest(scope):
        return None
    name, uniform = scope.name("k"), scope.chance(0.6)
    head = loop_head(scope, name, uniform)
    inner = scope.nested(diverges=not uniform or scope.chance(0.2))
    inner.may_break = not inner.is_convergent and not inner.mask
    inner.variables.append(Variable(name, head[:3], uniform, is_writable=False))
    body = [f"if {condition(inner, 0, True)} break;"] if scope.chance(0.15) else []
    return braces(f"for ({head})", body + closed_block(inner, scope.number(1, 3)))


@statement(3, "loops")
def jump(scope: Scope) -> Lines | None:
    if not scope.may_break:
        return None
    return [f"if {condition(scope, 1)} {scope.pick(['break', 'continue'])};"]


@statement(2, "returns")
def early_return(scope: Scope) -> Lines | None:
    if scope.is_behind_pointer and not scope.kernel.host_only:
        return None  # offramp-cc refuses __gpu_exit there for AMD
    test = scope.pick(["(i >= n)", condition(scope, 1), f"({condition(scope, 0)} && t % 3 == 1)"])
    leave = "__gpu_exit();" if scope.in_callee or scope.chance(0.3) else "return;"
    return braces(f"if {test}", (report(scope) if scope.chance(0.5) else []) + [leave])


@statement(1, "traps")
def trap_that_never_springs(scope: Scope) -> Lines | None:
    action = scope.pick(["__builtin_trap();", "((u32 *)in)[t] = i;", "*(u32 *)none = n;"])
    return [f"if ({condition(scope, 0)} && in[t] == zero) {action}"]


# Barriers


def barrier_to(scope: Scope, uses: Uses) -> Lines:
    scope.kernel.uses = uses
    return [BARRIER]


def new_uses(scope: Scope) -> Uses:
    return {array: scope.new_use(array) for array in scope.kernel.uses}


@statement(7, "barriers")
def barrier(scope: Scope) -> Lines | None:
    return barrier_to(scope, new_uses(scope)) if scope.is_convergent else None


@statement(2, "passing")
def barrier_behind_pointer(scope: Scope) -> Lines | None:
    if not scope.is_convergent:
        return None
    callee = f"({condition(scope, 0, True)} ? pass_around : pass_across)"
    return define(scope, "u32", f"{callee}({value(scope, 'u32')}, t, size)")


@statement(3, "ragged")
def barriers_apart(scope: Scope) -> Lines | None:
    """Items wait at different barriers, as only the host allows."""
    if not scope.is_convergent or not may_nest(scope):
        return None
    before, after, lines = scope.kernel.uses, new_uses(scope), []
    for head in [f"if {condition(scope, 1)}", "else"]:
        scope.kernel.uses = before
        inner = replace(scope.nested(diverges=True), may_break=False, exits=())
        lines += braces(head, block(inner, 1) + barrier_to(inner, after) + block(inner, 1))
    return lines


@statement(4, "leader")
def leader_branch(scope: Scope) -> Lines | None:
    if not may_nest(scope) or not scope.arrays(Kind.LEADER):
        return None
    inner = replace(scope.nested(diverges=True), is_leader=True)
    return braces(f"if (t == {scope.kernel.leader})", block(inner, scope.number(1, 2)))


@statement(5, "leader")
def leader_ticket(scope: Scope) -> Lines | None:
    """All items read what the leader then changes, but only the leader uses it."""
    arrays = [array for array in scope.arrays(Kind.LEADER) if array.type != "struct cell"]
    if not arrays:
        return None
    array, name, test = scope.pick(arrays), scope.name("v"), f"t == {scope.kernel.leader}"
    place = read(scope, array, scope.element(array, any_place(scope, 0, True)))
    lines = [f"const {place.type} {name} = {place.text};", f"if ({test}) {update(scope, place)}"]
    scope.variables.append(
        Variable(f"({place.type})({test} ? {name} : 0)", place.type, is_writable=False))
    return lines


# Atomics


@statement(3, "atomics")
def shared_atomic(scope: Scope) -> Lines | None:
    if arrays := scope.arrays(Kind.ATOMIC):
        array = scope.pick(arrays)
        place = scope.element(array, any_place(scope, 1, scope.chance(0.3)))
        return [f"ATOMIC({scope.kernel.uses[array].detail}, {place}, {value(scope, array.type)});"]
    type_ = scope.pick(["u8", "s16", "s32", "u64", "f32", "f64"])
    place = f"m->counts_{type_}[{expression(scope, 'u32', 0)} % {COUNTERS}]"
    if type_ in FLOATS:  # sums of small whole numbers are exact in any order
        return [f"ATOMIC(add, {place}, ({type_})({expression(scope, 'u32', 0)} & 3));"]
    return [f"ATOMIC({scope.kernel.counter_operation}, {place}, {value(scope, type_)});"]


@statement(2, "atomics")
def atomic_with_result(scope: Scope) -> Lines | None:
    arrays = [array for array in scope.arrays(Kind.OWN) if array.type in INTEGERS]
    if not arrays:
        return None
    array = scope.pick(arrays)
    place, operand = own_element(scope, array), value(scope, array.type)
    if scope.chance(0.5):
        return define(scope, array.type, f"ATOMIC({scope.atomic_operation()}, {place}, {operand})")
    if scope.chance(0.5):
        return define(scope, array.type,
                      f"__atomic_exchange_n(&{place}, {operand}, __ATOMIC_RELAXED)")
    lines = define(scope, array.type, f"{place} ^ ({expression(scope, array.type, 0)} & 1)")
    return lines + [f"__atomic_compare_exchange_n(&{place}, &{scope.variables[-1].text}, "
                    f"{operand}, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED);"]


# Calls


def add_callee(scope: Scope, result: str, parameter: str, diverges: bool) -> str:
    """Writes a function for one call, which stands at `scope`."""
    name = scope.name(f"callee_{scope.kernel.seed}_")
    inner = replace(scope.nested(diverges=diverges), variables=[Variable("x", parameter)],
                    may_break=False, in_callee=True, exits=())
    body = scope.kernel.ids() + block(inner, scope.number(1, 2))
    body.append(f"return {value(inner, result)};")
    attribute = "NOINLINE " if scope.chance(0.3) else ""
    mask = f", u64 {inner.mask}" if inner.mask else ""
    scope.kernel.functions += braces(
        f"static {attribute}{result} {name}(PARAMETERS, {parameter} x{mask})", body)
    return name


def passed_type(scope: Scope) -> str:
    is_struct = scope.has("structs") and scope.chance(0.5)
    return scope.pick(list(MEMBERS)) if is_struct else scope.scalar_type()


def call_with(scope: Scope, write_callee: Callable[[str, str], str]) -> Lines | None:
    if not may_nest(scope):
        return None
    result, parameter = passed_type(scope), passed_type(scope)
    argument = value(scope, parameter) + (f", {scope.mask}" if scope.mask else "")
    return define(scope, result, f"{write_callee(result, parameter)}(ARGUMENTS, {argument})")


@statement(4, "calls")
def call(scope: Scope) -> Lines | None:
    return call_with(scope, lambda result, parameter: add_callee(scope, result, parameter, False))


@statement(3, "pointers")
def call_through_pointer(scope: Scope) -> Lines | None:
    def choose(result: str, parameter: str) -> str:
        inner = replace(scope, is_behind_pointer=True)
        one, other = (add_callee(inner, result, parameter, True) for _ in range(2))
        return f"({condition(scope, 0, scope.chance(0.3))} ? {one} : {other})"

    return call_with(replace(scope, mask=None), choose)
