"""Writes a random program whose loops keep their state in memory, behind calls.

Usage: carried_state.py SEED COUNT. Each of COUNT regions runs on the device and then on the host,
and the program says where the two differ. It is both C and C++.
"""
import random
import sys

HOMES = ["local", "struct", "array", "heap", "static", "held", "team", "swapped", "holder"]
CONSTRUCTS = ["", "parallel for num_threads(2)", "teams distribute",
              "teams distribute parallel for"]


def expression(rng: random.Random, names: list[str], depth: int = 0) -> str:
    if depth > 1 or rng.random() < 0.4:
        return rng.choice(names + [str(rng.randint(0, 9))])
    left, right = (expression(rng, names, depth + 1) for _ in range(2))
    return f"({left} {rng.choice('+-*^&|')} {right})"


def steps(rng: random.Random, index: int) -> str:
    """A function that advances the state and gives the next bounds, and one that it calls."""
    inner, outer = (rng.choice(["", "__attribute__((noinline))"]) for _ in range(2))
    early = rng.choice(["", f"if (n == {rng.choice([1, 2, 77])}) return (*state)-- == 1;"])
    return f"""
static {inner} int advance{index}(unsigned *at, unsigned *out, unsigned n) {{
  if (*at > {rng.randint(2, 9)} + n) return 0;
  if ({expression(rng, ["*at", "n"])} & 1) *out = {expression(rng, ["*at", "n"])} & 7, *at += 1;
  else *out = {rng.randint(0, 9)}, *at += 2;
  return 1;
}}
static {outer} int next{index}(unsigned *low, unsigned *high, unsigned *state, unsigned n) {{
  {early}
  unsigned at = *state, value;
  if (!advance{index}(&at, &value, n)) return 0;
  *state = at;
  {rng.choice(["*low = value;", "*low = value + 1;", ""])}
  {rng.choice(["*high = value + n;", "*high = n;", ""])}
  return 1;
}}"""


def variables(home: str) -> tuple[str, list[str], str]:
    """The declarations, the names of the bounds and the state, and what ends their life."""
    elements = ["own[0]", "own[1]", "own[2]"]
    return {
        "swapped": ("unsigned a, b, c; struct wide pair[2] = {{{1}}, {{2}}};", ["a", "b", "c"], ""),
        "struct": ("struct { unsigned a, b, c; } own;", ["own.a", "own.b", "own.c"], ""),
        "holder": ("unsigned far = n; struct { unsigned *to, a, b, c; } own = {&far};",
                   ["own.a", "own.b", "own.c"], "*own.to += 1; *sum += far;"),
        "array": ("unsigned own[3];", elements, ""),
        "heap": ("unsigned *own = (unsigned *)malloc(12);", elements, "free(own);"),
        "static": ("static unsigned own[3];", elements, ""),
        "held": ("unsigned a, b, c, *own[] = {&a, &b, &c};", [f"*{e}" for e in elements], ""),
    }.get(home, ("unsigned a, b, c;", ["a", "b", "c"], ""))


def loop(rng: random.Random, index: int, home: str) -> str:
    declarations, (low, high, state), ending = variables(home)
    body = rng.choice([
        f"for (unsigned i = {low}; i <= {high}; i++) *sum = *sum * 3 + i;",
        f"if ({low} > {high}) break; *sum += {low};",
        f"*sum = *sum * 5 + {high}; if ({high} == 9) break;",
        f"while ({low} < {high}) *sum += ++{low};"])
    if home == "team":
        body += f"""
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < 2; i++) if (i) *sum += {low} + {state};"""
    if home == "swapped":
        body += """
  struct wide kept = pair[0]; pair[0] = pair[1]; pair[1] = kept; pair[0].at[rounds % 9] += *sum;
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < 2; i++) if (i) *sum += pair[1].at[0] + pair[1].at[1];"""
    call = f"next{index}(&{low}, &{high}, &{state}, n)"
    return f"""{declarations} unsigned rounds = 0;
  {low} = {rng.randint(0, 3)}, {high} = {rng.choice([0, 3, 9, 19])}, {state} = {rng.randint(0, 1)};
  """ + rng.choice([
        f"while ({call}) {{ {body} if (++rounds > 99) break; }}",
        f"for (;;) {{ int more = {call}; {body} if (!more || ++rounds > 99) break; }}",
        f"do {{ {body} }} while ({call} && ++rounds < 99);"]) + f" *sum += rounds << 20; {ending}"


def main() -> None:
    seed, count = map(int, sys.argv[1:])
    rng = random.Random(seed)
    functions, regions = ["struct wide { unsigned at[9]; };"], []
    for index in range(count):
        home = HOMES[index % len(HOMES)]
        functions.append(steps(rng, index))
        code = loop(rng, index, home)
        if home not in ("team", "swapped"):
            attribute = rng.choice(["", "", "__attribute__((noinline))"])
            functions.append(
                f"static {attribute} void run{index}(unsigned *sum, unsigned n) {{ {code} }}")
            code = f"run{index}(sum, n);"
        construct = "" if home == "static" else rng.choice(CONSTRUCTS)
        work = f"for (int t = 0; t < 2; t++) {{ unsigned *sum = &SUMS[t]; {code} }}"
        regions.append(f"""{{ unsigned got[2] = {{0}}, wanted[2] = {{0}};
#pragma omp target {construct}
  {work.replace("SUMS", "got")}
  {work.replace("SUMS", "wanted")}
  if (got[1] != wanted[1]) wrong = printf("seed {seed}: region {index}, {home}, differs\\n"); }}""")
    print("#include <stdio.h>\n#include <stdlib.h>\n#pragma omp begin declare target", *functions,
          "#pragma omp end declare target",
          "int main(int count, char **words) { unsigned n = count + 1; int wrong = !words;",
          *regions, "return !!wrong; }", sep="\n")


main()
