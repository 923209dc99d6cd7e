"""Writes a random C++ program whose regions mix serial code with parallel regions.

Usage: serial_code.py SEED COUNT [HELPERS]. Each of COUNT regions runs on the device, and then on
the host without its directives. The program says where the two differ. If HELPERS is given, the
functions that the regions call are written to that file.
"""
import random
import re
import sys

HELPERS = [
    "void bump(unsigned *p, unsigned v) { *p = *p * 3 + v; }",
    "unsigned peek(const unsigned *p) { return *p + 1; }",
    "unsigned *pick(unsigned *p, unsigned *q, unsigned v) { return v & 1 ? p : q; }",
    "void trade(wide *p, wide *q) { wide kept = *p; *p = *q; *q = kept; }",
    "wide make(unsigned v) { return {{v, v + 1, v * 3, 4, 5}}; }",
    "bool step(cursor *c, unsigned n) { if (c->at > n + 2) return false; "
    "*c->to += c->at; c->at += c->at & 1 ? 1 : 3; return true; }",
    "void turn(cursor *c, unsigned *p) { unsigned *old = c->to; c->to = p; *old += 1; }",
    "void spread(unsigned *p, unsigned v) {\n#pragma omp parallel for num_threads(3)\n"
    "for (int i = 0; i < 4; i++) p[i] += v + i; }",
]
TYPES = """struct wide { unsigned at[5]; };
struct cursor { unsigned *to, at; };
struct counter {
  unsigned &total, at;
  counter(unsigned &to, unsigned from) : total(to), at(from) {}
  bool next(unsigned n) {
    if (at > n + 3) return false;
    total += at; at += 1 + (at & 1); return true;
  }
  ~counter() { total ^= at; }
};
template <class F> void repeat(F &&f) { for (int i = 0; i < 9 && f(); i++) {} }"""
# V is a variable, E an expression, W a struct, A an array, S a statement, T a number of threads
# and R a value that the threads of a region may read while they write to `out`.
SERIAL = [
    "V = E;", "V += E;", "V++;", "*sum = *sum * 7 + E;", "if (E & 1) { S } else { S }",
    "for (unsigned k = 0; k < n + 1; k++) { S S }", "bump(&V, E);", "V += peek(&V);",
    "p = E & 1 ? &V : &V;", "p = pick(&V, &V, E);", "*p += E;", "W = W;", "W = make(E);",
    "trade(&W, &W);", "W = wide{};", "spread(A, E);", "\n#pragma omp atomic\nV += n;",
    "{ unsigned old;\n#pragma omp atomic capture\nold = V++;\n*sum += old; }",
    "{ cursor it{&V, E & 1}; while (step(&it, n)) { S } }",
    "{ cursor it{&V, 0}; while (step(&it, n)) turn(&it, &V); }",
    "{ counter it(V, E & 1); while (it.next(n)) { S } }",
    "{ auto f = [&](unsigned v) { V += v; return V; }; unsigned r = f(E); S *sum += f(r); }",
    "{ auto f = [&, at = 0u]() mutable { if (at > n + 1) return false; V += at; "
    "at += 1 + (at & 1); return true; }; while (f()) { S } }",
    "repeat([&, at = n]() mutable { V += at; return ++at < 5; });",
    "{ unsigned *own = new unsigned[2]{E, 1}; bump(own, E); S V += own[n & 1]; delete[] own; }",
    "{ wide own = W; S W = own; }", "*sum += peek(&V); S *sum += peek(&V);",
    "for (unsigned k = 0; k < 4; k++) A[k] = A[3 - k] + n;",
    "for (unsigned k = 0; k < n; k++) A[k] = 0;", "switch (E & 3) { case 0: S case 1: S }",
    "{ unsigned *list[] = {&V, &V}; for (unsigned *q : list) *q += n; }",
    "{ unsigned own = E;\n#pragma omp parallel for num_threads(T)\n"
    "for (int i = 0; i < 4; i++) out[i] += own;\n}",
]
PARALLEL = [
    "parallel for num_threads(T)\nfor (int i = 0; i < 4; i++) out[i] = out[i] * 3 + R;",
    "parallel for num_threads(T) schedule(dynamic)\nfor (int i = 0; i < 4; i++) A[i] += n + i;",
    "parallel for num_threads(T) reduction(+: a)\nfor (int i = 0; i < 4; i++) a += out[i] + i;",
    "parallel for num_threads(T) lastprivate(b)\nfor (int i = 0; i < 4; i++) b = out[i] + i;",
    "parallel for num_threads(T) firstprivate(c)\nfor (int i = 0; i < 4; i++) out[i] += c;",
    "parallel for num_threads(T)\nfor (int i = 0; i < 4; i++) if (i == 3) V += E;",
    "parallel for num_threads(T)\nfor (int i = 0; i < 4; i++) {\n#pragma omp atomic\nV += i;\n}",
    "parallel num_threads(T)\n{ for (unsigned k = 0; k < n; k++) {\n#pragma omp single\nV += E;\n"
    "#pragma omp for\nfor (int i = 0; i < 4; i++) out[i] += R;\n} }",
    "parallel num_threads(T)\n{\n#pragma omp masked\nV = E;\n#pragma omp barrier\n"
    "#pragma omp for\nfor (int i = 0; i < 4; i++) out[i] += R;\n}",
    "parallel num_threads(T)\n#pragma omp single\n{\n#pragma omp task\nV += E;\n"
    "#pragma omp taskwait\nV += E; }",
]
ATTRIBUTES = ["", "__attribute__((noinline)) "]
CONSTRUCTS = ["target", "target teams num_teams(1)", "target teams distribute",
              "target teams distribute", "target teams distribute parallel for"]


def region(rng: random.Random) -> str:
    """Few kinds of statements and variables, so that one kind does not hide another's fault."""
    serial = SERIAL[:4] + rng.sample(SERIAL[4:], 3)
    parallel = [f"\n#pragma omp {text}\n" for text in rng.sample(PARALLEL, 2)]
    variables = rng.sample(["a", "b", "c", "list0[1]", "list0[n]", "s.at[1]", "u.at[n]", "(*p)",
                            "sum[5]"], 4)

    def fill(text: str, depth: int) -> str:
        def choose(match: re.Match[str]) -> str:
            return fill(rng.choice({
                "V": variables, "R": variables, "W": ["s", "u"], "A": ["list0", "s.at", "out"],
                "T": ["2", "3", "70"], "E": ["V", "n", "3u", "(V + V)", "(V ^ n)"],
                "S": serial + parallel if depth < 2 else SERIAL[:4] + parallel[:1],
            }[match[0]]), depth + 1)
        return re.sub(r"\b[VEWASTR]\b", choose, text)

    body = fill(f"S {rng.choice(parallel)} S S", 0)
    if rng.random() < 0.6:
        body = f"for (unsigned round = 0; round < n; round++) {{ {body} }}"
    return f"""unsigned *out = sum + 1, a = 1, b = n, c = 3, list0[4] = {{4, 5, n, 7}}, *p = &c;
wide s = {{{{1, 2, 3}}}}, u = {{{{n, 8, 9}}}};
{body}
*sum += {" + ".join(f"{name} * {3 + 2 * i}" for i, name in enumerate(variables))};"""


def main() -> None:
    seed, count = map(int, sys.argv[1:3])
    rng = random.Random(seed)
    helpers = [rng.choice(ATTRIBUTES) + text for text in HELPERS]
    start, end = "#pragma omp begin declare target", "#pragma omp end declare target"
    if sys.argv[3:]:
        with open(sys.argv[3], "w", encoding="utf-8") as file:
            print(start, TYPES, *helpers, end, sep="\n", file=file)
        helpers = [text[:text.index(" {")] + ";" for text in HELPERS]
    print("#include <cstdio>", "#include <new>", start, TYPES, *helpers, end, sep="\n")
    for index in range(count):
        code = region(rng)
        print(f"static void expect{index}(unsigned *sum, unsigned n) {{",
              re.sub("#pragma.*", "", code), "}")
        if rng.random() < 0.3:
            print(rng.choice(ATTRIBUTES),
                  f"void run{index}(unsigned *sum, unsigned n) {{ {code} }}")
            code = f"run{index}(sum, n);"
        print(f"""static int check{index}(unsigned n) {{
unsigned got[2][6] = {{}}, wanted[2][6] = {{}};
#pragma omp {rng.choice(CONSTRUCTS)}
for (int t = 0; t < 2; t++) {{ unsigned *sum = got[t]; {code} }}
for (int t = 0; t < 2; t++) expect{index}(wanted[t], n);
return __builtin_memcmp(got, wanted, sizeof got) &&
  printf("seed {seed}: {index} differs\\n"); }}""")
    print("int main(int count, char **) { return",
          " | ".join(f"check{index}(count + 1)" for index in range(count)), "; }")


main()
