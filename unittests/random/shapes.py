"""Statements that are hard on a vectoriser: uneven loops, jumps, private arrays and vectors."""

from dataclasses import replace

from arrays import bits_of
from context import Scope, Variable
from expressions import Value, condition, expression
from statements import Lines, block, braces, may_nest, statement, update, value

# Control flow


@statement(4, "loops")
def search(scope: Scope) -> Lines | None:
    """The counter is the same for all items inside the loop, and differs after it."""
    if not may_nest(scope):
        return None
    name, inner = scope.name("k"), replace(scope.nested(diverges=True), may_break=True)
    inner.variables.append(Variable(name, "u32", is_uniform=True, is_writable=False))
    found = scope.pick([f"((in[t + {name}] & 3) == 0)", condition(inner, 1)])
    if scope.chance(0.5):
        lines = braces(f"for (; {name} < {scope.pick(['d', '6'])}; {name}++)",
                       [f"if {found} break;", *block(inner, scope.number(1, 2))])
    else:
        lines = braces("do", block(inner, scope.number(1, 2)),
                       f"}} while (++{name} <= d && !{found});")
    scope.variables.append(Variable(name, "u32"))
    return [f"u32 {name} = 0;", *lines]


@statement(2, "loops")
def loop_with_joint_exit(scope: Scope) -> Lines | None:
    """It ends only where two tests agree, and the counter of one has wrapped around by then."""
    if not may_nest(scope):
        return None
    name, total = scope.name("k"), scope.name("v")
    inner = replace(scope.nested(diverges=True), may_break=True)
    one = f"{name} < 8 + ({expression(scope, 'u32', 0, scope.chance(0.5))} & 7)"
    other = scope.pick([f"{name} % 8", f"{name} % 8 < d", f"{name} % 8 != d"])
    inner.variables.append(Variable(name, "u32", is_uniform=True, is_writable=False))
    body = [f"{total} += in[{name} % 8];", *(block(inner, 1) if scope.chance(0.5) else [])]
    scope.variables += [Variable(name, "u32"), Variable(total, "u32")]
    return [f"u32 {name} = 0, {total} = 0;", *scope.pick([
        braces(f"for (; {one} || {other}; {name}++)", body),
        braces("do", body, f"}} while ({name}++, {one} || {other});"),
        braces(f"for (;; {name}++)", [f"if (!({one})) if (!({other})) break;", *body])])]


@statement(5, "gotos")
def loop_with_two_entries(scope: Scope) -> Lines | None:
    if not may_nest(scope):
        return None
    left, top, middle = scope.name("k"), scope.name("top"), scope.name("middle")
    return [f"u32 {left} = {expression(scope, 'u32', 0, scope.chance(0.3))} & 3;",
            f"if {condition(scope, 1, scope.chance(0.3))} goto {middle};",
            *braces(f"{top}:", block(scope.nested(diverges=True), 1)),
            *braces(f"{middle}:", block(scope.nested(diverges=True), 1)),
            f"if ({left}-- > 1) goto {top};",
            *([f"if ({left} == 0) goto {middle};"] if scope.chance(0.3) else [])]


@statement(4, "gotos")
def tangle(scope: Scope) -> Lines | None:
    """A few labels, each of which may lead to any other."""
    if not may_nest(scope):
        return None
    left, total, end = scope.name("k"), scope.name("v"), scope.name("past")
    labels = [scope.name("at") for _ in range(scope.number(3, 4))]

    def jump() -> str:
        test = scope.pick([condition(scope, 0, scope.chance(0.3)), f"({total} & 4)"])
        return f"if {test} goto {scope.pick(labels)};"

    lines = [f"u32 {left} = {expression(scope, 'u32', 0, scope.chance(0.3))} & 7, {total} = t;"]
    lines += [jump(), jump()]
    for label in labels:
        lines += [f"{label}: {total} = {total} * 3 + in[{left}];", f"if (!{left}--) goto {end};",
                  *(jump() for _ in range(scope.number(0, 2)))]
    scope.variables.append(Variable(total, "u32"))
    return [*lines, f"goto {scope.pick(labels)};", f"{end}:;"]


@statement(4, "gotos")
def block_with_exit(scope: Scope) -> Lines | None:
    if not may_nest(scope):
        return None
    label = scope.name("past")
    inner = replace(scope.nested(diverges=True), depth=scope.depth, exits=(*scope.exits, label))
    return [*braces("", block(inner, scope.number(2, 3))), f"{label}:;"]


@statement(8, "gotos")
def leave_block(scope: Scope) -> Lines | None:
    if not scope.exits:
        return None
    return [f"if {condition(scope, 1, scope.chance(0.2))} goto {scope.pick(scope.exits)};"]


# Private arrays and vectors


@statement(5, "private")
def sweep(scope: Scope) -> Lines | None:
    """A loop of constant length over a private array, which can then live in registers."""
    arrays = [variable for variable in scope.variables if 0 < variable.length <= 8]
    if not arrays:
        return None
    array, name, inner = scope.pick(arrays), scope.name("k"), scope.nested(diverges=False)
    inner.variables.append(Variable(name, "u32", is_uniform=True, is_writable=False))
    return braces(f"for (u32 {name} = 0; {name} < {array.length}; {name}++)",
                  [update(inner, Value(f"{array.text}[{name}]", array.type))])


VECTORS = [("u32", 4), ("u32", 4), ("u8", 8), ("u64", 2), ("f32", 2), ("f32", 4)]


def vector(scope: Scope, type_: str, length: int, depth: int) -> str:
    name = f"{type_}x{length}"
    if depth > 0:
        one, other = (vector(scope, type_, length, depth - 1) for _ in range(2))
        order = ", ".join(str(scope.number(0, 2 * length - 1)) for _ in range(length))
        forms = [f"__builtin_shufflevector({one}, {other}, {order})"]
        if type_ == "f32":  # a mean stays within the limit, and its product is exact
            return scope.pick([*forms, f"(({one} + {other}) * 0.5f)", f"(-{one})"])
        return scope.pick([*forms, f"({one} {scope.pick('+-*^')} {other})",
                           f"({one} >> ({other} & {bits_of(type_) - 1}))",
                           f"({one} & ({name})({one} < {other}))", f"({one} / ({other} | 1))"])
    known = [variable.text for variable in scope.variables
             if variable.is_vector and (variable.type, variable.length) == (type_, length)]
    if known and scope.chance(0.6):
        return scope.pick(known)
    if name == "f32x4" and scope.chance(0.5):
        return f"__builtin_convertvector({vector(scope, 'u32', 4, 0)} & 255, f32x4)"
    if type_ != "f32" and scope.chance(0.6):
        return scope.pick([f"READ_CELL({name}, in + {scope.pick(['4 * t', 't', 'n'])})",
                           f"READ_CELL({name}, &m->vectors[i])"])
    return f"(({name}){{{', '.join(expression(scope, type_, 0) for _ in range(length))}}})"


@statement(20, "vectors")
def vector_statement(scope: Scope) -> Lines | None:
    known = [variable for variable in scope.variables if variable.is_vector]
    if not known or scope.chance(0.3):
        (type_, length), name = scope.pick(VECTORS), scope.name("v")
        line = f"{type_}x{length} {name} = {vector(scope, type_, length, 1)};"
        scope.variables.append(Variable(name, type_, length=length, is_vector=True))
        return [line]
    target = scope.pick(known)
    lines = [f"{target.text} = {vector(scope, target.type, target.length, scope.number(1, 2))};"]
    if scope.chance(0.3):
        lines.append(f"{target.text}[{scope.number(0, 1)}] = {value(scope, target.type)};")
    return lines + [f"memcpy(&m->vectors[i], &{target.text}, sizeof {target.text});"]
