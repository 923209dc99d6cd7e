"""Usage: apart.py FIRST_SEED COUNT

Writes random kernels whose lanes come to their _sync calls apart, as kernels.cu and other.cu. The
file `arguments` is for run.c, and `expected` has what that prints by a model of Volta's rules: a
lane waits until each lane of its mask that has not ended is at a call of the same kind, with the
same mask. A kernel is left out if it would hang by these rules, read a lane that is absent, or
make a call whose mask lacks the caller.

Each statement is written twice, in CUDA and as part of a Python generator that runs one thread.
"""

import random
import sys
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

FULL = 0xFFFFFFFF
BLOCKS = 2

HEADER = """#include <cooperative_groups/reduce.h>
namespace cg = cooperative_groups;
// The thread, its block, its value, and how many calls it has made.
struct state { unsigned t, b, x, n, *shared; };
// The lanes that agree with the thread in these bits.
inline __device__ unsigned alike(unsigned t, unsigned bits) {
  const unsigned with_bit[] = {0xaaaaaaaa, 0xcccccccc, 0xf0f0f0f0, 0xff00ff00, 0xffff0000};
  unsigned mask = ~0U;
  for (int i = 0; i < 5; i++)
    mask &= bits >> i & 1 ? t >> i & 1 ? with_bit[i] : ~with_bit[i] : ~0U;
  return mask;
}
"""

# Each sets r. M is the mask, and K tells a lane from another of that mask.
CALLS = {
    "xor": ("r = __shfl_xor_sync(M, s.x, K);", ["r = yield 'read', M, s.x, s.t % 32 ^ K"]),
    "index": ("r = __shfl_sync(M, s.x * 0x100000001ULL, s.t ^ K) >> 32;",
              ["r = yield 'read', M, s.x, s.t % 32 ^ K"]),
    "guarded": ("unsigned here = __ballot_sync(M, 1); r = __shfl_xor_sync(M, s.x, K); "
                "r = here >> (s.t % 32 ^ K) & 1 ? r : 0;",
                ["r = yield 'guarded', M, s.x, s.t % 32 ^ K"]),
    "ballot": ("r = __ballot_sync(M, s.x & 4);", ["r = yield 'ballot', M, s.x & 4, 0"]),
    "any": ("r = __any_sync(M, s.x % 16 == 0);", ["r = yield 'any', M, s.x % 16 == 0, 0"]),
    "match": ("r = __match_any_sync(M, s.x % 3);", ["r = yield 'match', M, s.x % 3, 0"]),
    "sum": ("r = __reduce_add_sync(M, s.x);", ["r = yield 'sum', M, s.x, 0"]),
    "wait": ("s.shared[s.t] = s.x; __syncwarp(M); r = s.shared[s.t ^ K]; __syncwarp(M);",
             ["s.shared[s.t] = s.x", "yield 'wait', M, 0, 0", "r = s.shared[s.t ^ K]",
              "yield 'wait', M, 0, 0"]),
    "tile": ("r = cg::tiled_partition<8>(cg::this_thread_block()).ballot(s.x & 4);",
             ["r = (yield 'ballot', alike(s.t, 24), s.x & 4, 0) >> (s.t & 24)"]),
}


class Undefined(Exception):
    pass


@dataclass
class Code:
    cuda: str
    python: list[str]

    def __add__(self, other: "Code") -> "Code":
        return Code(self.cuda + other.cuda, self.python + other.python)


def nest(cuda: str, python: str, body: Code) -> Code:
    return Code(f"{cuda} {{\n{body.cuda}}}\n", [python] + [" " + line for line in body.python])


def mix(value: str) -> Code:
    return Code(f"s.x = s.x * 33 + {value} + (s.x >> 7);\n",
                [f"s.x = s.x * 33 + {value} + (s.x >> 7) & {FULL}"])


class Kernel:
    def __init__(self, seed: int, attempt: int) -> None:
        self.random = random.Random(f"{seed} {attempt}")
        pick = self.random.choice
        self.name = f"k{seed}"
        self.threads = pick([32, 48, 64, 64, 96])
        self.kinds = self.random.sample(sorted(CALLS), pick([1, 1, 1, 2]))
        # Each lane's n-th call has the same partition of the warp, which these bits make.
        self.bits = pick(["0", "0", "0", "1", "24", "(s.n % 2 * 16)", "(s.n * 5 % 8)"])
        self.parting = pick([0, 0.2, 0.5, 0.9])
        self.functions = Code("", [])
        self.other_file = ""
        self.count = 0
        self.body = self.block(0, ["return"])
        for _ in range(pick([0, 0, 1])):
            self.body += self.catch_up() + Code("__syncthreads();\n", ["yield 'barrier', 0, 0, 0"])
            self.body += self.block(0, ["return"])
        if pick([False, True]):
            self.body += self.catch_up()

    def fresh(self, prefix: str) -> str:
        self.count += 1
        return f"{prefix}{self.count}_{self.name}"

    def number(self) -> str:
        if self.random.random() < self.parting:
            return self.random.choice(["s.t", "(s.t >> 2)", "(s.t >> 4)", "(s.x >> 3)", "s.n"])
        return self.random.choice(["s.b", "(s.b + 1)", "(s.t >> 5)", "(s.t > 31)"])

    def condition(self) -> str:
        return f"{self.number()} % {self.random.randint(2, 5)} {self.random.choice('<>')} 1"

    def call_of(self, kind: str) -> Code:
        mask = "0xffffffff" if self.bits == "0" else f"alike(s.t, {self.bits})"
        apart = f"({self.random.randrange(1, 16)} & ~{self.bits})"
        cuda, python = CALLS[kind]
        lines = [line.replace("M", mask).replace("K", apart) for line in [cuda] + python]
        return (Code(f"{{ unsigned r; {lines[0]}\n", lines[1:]) + mix("r")
                + Code("s.n++; }\n", ["s.n += 1"]))

    def call(self) -> Code:
        if len(self.kinds) == 1:
            return self.call_of(self.kinds[0])
        return (nest("if (s.n % 2)", "if s.n % 2:", self.call_of(self.kinds[0]))
                + nest("else", "else:", self.call_of(self.kinds[1])))

    def voted(self, holds: str) -> Code:
        """A call whose mask is the result of a vote."""
        name = self.fresh("m")
        vote = Code(f"unsigned {name} = __ballot_sync(~0U, {holds}); s.n++;\n",
                    [f"{name} = yield 'ballot', {FULL}, {holds}, 0", "s.n += 1"])
        call = Code(f"unsigned r = __ballot_sync({name}, s.x & 8);\n",
                    [f"r = yield 'ballot', {name}, s.x & 8, 0"])
        return vote + nest(f"if ({holds})", f"if {holds}:", call + mix("r"))

    def catch_up(self) -> Code:
        return nest("while (s.n % 8)", "while s.n % 8:", self.call())

    def function(self, depth: int) -> str:
        body, name = self.block(depth + 1, ["return"]), self.fresh("f")
        head = f"__device__ {self.random.choice(['', '__noinline__'])} void {name}(state &s)"
        code = nest(head, f"def {name}(s):", body + Code("", ["yield from ()"]))
        self.functions += Code(f"{head};\n", code.python)
        if self.random.random() < 0.3:
            self.other_file += code.cuda
        else:
            self.functions.cuda += code.cuda
        return name

    def statement(self, depth: int, jumps: list[str]) -> Code:
        forms = ["call"] * 6 + ["mix", "jump"] * 2 + ["voted"]
        if depth < 2:
            forms += ["if", "if", "else", "else", "for", "for", "do", "function", "pointer"] * 2
        form, condition = self.random.choice(forms), self.condition()
        if form == "call":
            return self.call()
        if form == "voted":
            return self.voted(condition)
        if form == "mix":
            return mix(self.number())
        if form == "jump":
            jump = self.random.choice(jumps)
            return nest(f"if ({condition})", f"if {condition}:", Code(f"{jump};\n", [jump]))
        if form in ("if", "else"):
            code = nest(f"if ({condition})", f"if {condition}:", self.block(depth + 1, jumps))
            return code + nest("else", "else:", self.block(depth + 1, jumps)) if form == "else" \
                else code
        if form in ("for", "do"):
            i, rounds = self.fresh("i"), f"{self.number()} % 3 + {int(form == 'do')}"
            loop = nest("do" if form == "do" else f"while ({i}--)", f"for _ in range({rounds}):",
                        self.block(depth + 1, ["return", "break", "continue", "continue"]))
            loop.cuda = f"unsigned {i} = {rounds};\n{loop.cuda}"
            return loop + Code(f"while (--{i});\n" if form == "do" else "", [])
        one = self.function(depth)
        if form == "function":
            return Code(f"{one}(s);\n", [f"yield from {one}(s)"])
        other = self.function(depth)
        return Code(f"({condition} ? {one} : {other})(s);\n",
                    [f"yield from [{other}, {one}][{condition}](s)"])

    def block(self, depth: int, jumps: list[str]) -> Code:
        count = self.random.randint(1, 3 if depth == 0 else 2)
        return sum((self.statement(depth, jumps) for _ in range(count)), Code("", []))

    def source(self) -> str:
        return f"""{self.functions.cuda}
static __device__ void run_{self.name}(state &s) {{\n{self.body.cuda}}}
extern "C" __global__ void {self.name}(unsigned *out) {{
  __shared__ unsigned shared[96];
  state s = {{threadIdx.x, blockIdx.x, threadIdx.x * 2654435761U + blockIdx.x, 0, shared}};
  {"shared[s.t] = 0; __syncthreads();" if "wait" in self.kinds else ""}
  run_{self.name}(s);
  atomicAdd(&out[s.t % 4], s.x * (2 * s.t + 1));
}}
"""

    def expected(self) -> str:
        scope: dict[str, Any] = {"alike": alike}
        run = nest("", "def run(s):", self.body + Code("", ["yield from ()"]))
        exec("\n".join(self.functions.python + run.python), scope)
        sums = [0] * 4
        for b in range(BLOCKS):
            shared = [0] * 96
            states = [SimpleNamespace(t=t, b=b, x=t * 2654435761 + b & FULL, n=0, shared=shared)
                      for t in range(self.threads)]
            run_block([scope["run"](s) for s in states])
            if not any(s.n for s in states):
                raise Undefined  # it would test nothing
            for s in states:
                sums[s.t % 4] += s.x * (2 * s.t + 1)
        return f"{self.name}: " + " ".join(str((x + 2**31 & FULL) - 2**31) for x in sums)


def alike(t: int, bits: int) -> int:
    return sum(1 << lane for lane in range(32) if not (lane ^ t) & bits)


def result_of(own: tuple[Any, ...], values: dict[int, int]) -> int:
    kind, _, value, source = own
    if kind == "read" and source not in values:
        raise Undefined
    if kind == "any":
        return int(any(values.values()))
    if kind == "sum":
        return sum(values.values()) & FULL
    if kind in ("ballot", "match"):
        return sum(1 << lane for lane, x in values.items()
                   if (x == value if kind == "match" else x))
    return values.get(source, 0)


def run_block(threads: list[Any]) -> None:
    """Volta's rules. `waits` has the call of each thread that has not ended."""
    waits: dict[int, Any] = {}
    results: dict[int, Any] = dict.fromkeys(range(len(threads)))
    while results:
        for t, result in results.items():
            try:
                waits[t] = threads[t].send(result)
            except StopIteration:
                waits.pop(t, None)
        results = {}
        for t, own in waits.items():
            if own[0] == "barrier":
                continue
            if not own[1] >> t % 32 & 1:
                raise Undefined
            members = {lane: waits[t & ~31 | lane] for lane in range(32)
                       if own[1] >> lane & 1 and t & ~31 | lane in waits}
            if all(other[:2] == own[:2] for other in members.values()):
                results[t] = result_of(own, {lane: other[2] for lane, other in members.items()})
        if not results and all(own[0] == "barrier" for own in waits.values()):
            results = dict.fromkeys(waits)
    if waits:
        raise Undefined


def main() -> None:
    first, count = map(int, sys.argv[1:])
    kernels, lines = [], []
    for seed in range(first, first + count):
        for attempt in range(1000):
            kernel = Kernel(seed, attempt)
            try:
                lines.append(kernel.expected())
            except Undefined:
                continue
            kernels.append(kernel)
            break
    declarations = "".join(line + "\n" for kernel in kernels
                           for line in kernel.functions.cuda.split("\n") if line.endswith("&s);"))
    for name, text in {
        "kernels.cu": HEADER + "".join(kernel.source() for kernel in kernels),
        "other.cu": HEADER + declarations + "".join(kernel.other_file for kernel in kernels),
        "arguments": "".join(f"{kernel.threads} {kernel.name}\n" for kernel in kernels),
        "expected": "".join(line + "\n" for line in lines),
    }.items():
        with open(name, "w") as file:
            file.write(text)


main()
