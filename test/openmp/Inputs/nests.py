"""Writes a random C program of collapsed loops whose bounds depend on an outer counter.

Usage: nests.py SEED COUNT. Each of COUNT nests runs on the device, and adds up a hash of its
iterations. The results are worked out here. The program may be given the line of one nest.
"""
import random
import sys

# The values that each type has, as far as these loops go.
TYPES = {"int": range(-999, 999), "long": range(-999, 999), "unsigned": range(999),
         "size_t": range(999), "unsigned short": range(999), "unsigned char": range(256),
         "signed char": range(-128, 128)}
DIRECTIVES = ["target parallel for", "target teams distribute", "target simd",
              "target teams distribute parallel for", "target teams distribute parallel for simd"]
TESTS = {"<": int.__lt__, "<=": int.__le__, ">": int.__gt__, ">=": int.__ge__}


class Wraps(Exception):
    """The loop would leave its type's range, which OpenMP does not allow."""


class Loop:
    def __init__(self, rng, name, outer, most):
        self.name, self.outer = name, outer
        self.test = rng.choice(list(TESTS))
        self.step = rng.choice([1, 1, 2, 3]) * (1 if "<" in self.test else -1)
        # Each bound is a factor of the outer counter, and a constant.
        factors = [0, 1, 1, 2, -1] if outer else [0]
        self.bounds = [(rng.choice(factors), rng.randrange(most)) for _ in range(2)]
        # OpenMP wants the rows to begin in step with one another.
        if outer and (self.bounds[0][0] - self.bounds[1][0]) * outer.step % self.step:
            self.step //= abs(self.step)

    def text(self, kind):
        first, last = [
            f"{constant} + zero" if not factor else
            f"{constant} - {self.outer.name}" if factor < 0 else
            f"{factor} * {self.outer.name} + {constant}" for factor, constant in self.bounds]
        name = self.name
        return (f"for ({kind} {name} = {first}; {name} {self.test} {last}; "
                f"{name} {'+' if self.step > 0 else '-'}= {abs(self.step)})\n")

    def values(self, counters, allowed):
        outer = counters[self.outer.name] if self.outer else 0
        at, last = [factor * outer + constant for factor, constant in self.bounds]
        while at in allowed and TESTS[self.test](at, last):
            yield at
            at += self.step
        if at not in allowed or last not in allowed:
            raise Wraps


def iterations(loops, counters, allowed):
    if not loops:
        return [counters]
    for loop in loops[1:] if counters else []:  # in a row that the loop before skips, too
        list(loop.values(counters, allowed))
    return [found for value in loops[0].values(counters, allowed)
            for found in iterations(loops[1:], {**counters, loops[0].name: value}, allowed)]


def write_nest(rng):
    kind = rng.choice(list(TYPES))
    names = rng.choice(["j", "j", "jk"])
    most = TYPES[kind].stop if "char" in kind and names == "j" else 12
    loops = [Loop(rng, "i", None, most)]
    loops += [Loop(rng, name, loops[0], most) for name in names]
    found = iterations(loops, {}, TYPES[kind])
    if not found:
        raise Wraps
    term = " + ".join(f"{37 ** n} * (long){loop.name}" for n, loop in enumerate(loops))
    total = sum(100000 + sum(37 ** n * at for n, at in enumerate(counters.values()))
                for counters in found)
    return (f"if (!only || only == __LINE__) {{ {kind} zero = count > 2; long sum = 0;\n"
            f"#pragma omp {rng.choice(DIRECTIVES)} "
            f"collapse({len(loops)}) reduction(+ : sum)\n"
            + "".join(loop.text(kind) for loop in loops)
            + f"sum += 100000 + {term};\nEXPECT(sum == {total}); }}")


def main():
    rng, count = random.Random(int(sys.argv[1])), int(sys.argv[2])
    print('#include "check.h"\nint main(int count, char **words) {\nrequire_offramp();')
    print("int only = count > 1 ? atoi(words[1]) : 0;")
    while count:
        try:
            print(write_nest(rng))
            count -= 1
        except Wraps:
            pass
    print("}")


main()
