"""Writes a random C program whose threads wait for one another by their own means.

Usage: waits.py SEED COUNT. In each of COUNT regions, random threads hand a value on, each after
waiting for its turn. Between those relays stand constructs of the whole team. With -DHELPERS the
same text gives the functions that the regions call. The results are worked out here.
"""
import random
import sys

MASK = 2**32 - 1
START = """#include "check.h"
struct team {
  unsigned turn, value, sum, locked, in_order, guarded, ticket, own[200];
  omp_lock_t lock;
  omp_nest_lock_t nest;
};
#pragma omp begin declare target
int has_come(struct team *t, unsigned turn);
void fetch(struct team *t, unsigned *out_turn);
void await(struct team *t, unsigned turn);
#ifdef HELPERS
int has_come(struct team *t, unsigned turn) {
  return __atomic_load_n(&t->turn, __ATOMIC_ACQUIRE) == turn;
}
void fetch(struct team *t, unsigned *out_turn) {
  *out_turn = __atomic_load_n(&t->turn, __ATOMIC_ACQUIRE);
}
void await(struct team *t, unsigned turn) { while (!has_come(t, turn)) {} }
#endif
#pragma omp end declare target
#ifndef HELPERS"""
# Each ends once t->turn is K.
WAITS = [
    "{ unsigned seen = -1; while (seen != K) {\n#pragma omp atomic read\nseen = t->turn; } }",
    "for (unsigned seen;;) {\n#pragma omp atomic read seq_cst\nseen = t->turn;\n"
    "if (seen == K) break; }",
    "while (*(volatile unsigned *)&t->turn != K) {}",
    "while (t->turn != K) {\n#pragma omp flush\n}",
    "{ unsigned seen; do {\n#pragma omp critical\nseen = t->turn; } while (seen != K); }",
    "{ unsigned seen; do {\n#pragma omp atomic capture\nseen = t->turn += 0; } "
    "while (seen != K); }",
    "{ unsigned seen; do { omp_set_lock(&t->lock); seen = t->turn; omp_unset_lock(&t->lock); } "
    "while (seen != K); }",
    "while (!__sync_bool_compare_and_swap(&t->turn, K, K)) {}",
    "while (!has_come(t, K)) {}",
    "await(t, K);",
    "{ unsigned seen; do fetch(t, &seen); while (seen != K); }",
    "{ int (*volatile test)(struct team *, unsigned) = has_come; while (!test(t, K)) {} }",
    "for (int got = 0; got < 2;) if (has_come(t, K)) got++;",
    "{ int done = 0; while (!done) for (int i = 0; i < 3; i++) if (has_come(t, K)) done = 1; }",
    "{ L: if (!has_come(t, K)) goto L; }",
]
# Each has every thread add its `own` to t->locked, one at a time.
EXCLUSIONS = [
    "omp_set_lock(&t->lock); ADD omp_unset_lock(&t->lock);",
    "while (!omp_test_lock(&t->lock)) {} ADD omp_unset_lock(&t->lock);",
    "omp_set_nest_lock(&t->nest); omp_set_nest_lock(&t->nest); ADD "
    "omp_unset_nest_lock(&t->nest); omp_unset_nest_lock(&t->nest);",
    "while (__atomic_exchange_n(&t->ticket, 1, __ATOMIC_ACQUIRE)) {} ADD "
    "__atomic_store_n(&t->ticket, 0, __ATOMIC_RELEASE);",
    "while (__sync_val_compare_and_swap(&t->ticket, 0, 1)) {} ADD __sync_lock_release(&t->ticket);",
]
# The threads may be all of the block or a part of it, and the kernel SPMD or generic.
REGIONS = [
    "#pragma omp target parallel num_threads(T) map(all, sum)\n{ struct team *t = all; BODY }",
    "#pragma omp target map(all, sum) thread_limit(192)\n#pragma omp parallel num_threads(T)\n"
    "{ struct team *t = all; BODY }",
    "#pragma omp target teams num_teams(2) thread_limit(192) map(all)\n{ unsigned sum = 0;\n"
    "#pragma omp parallel num_threads(T)\n{ struct team *t = all + omp_get_team_num(); BODY } }",
    "#pragma omp target teams num_teams(2) thread_limit(192) map(all)\n"
    "{ struct team *t = all + omp_get_team_num(); unsigned sum = 0; omp_set_num_threads(T);\n"
    "#pragma omp parallel\n{ BODY } }",
]


class Region:
    def __init__(self, rng):
        self.rng = rng
        self.threads = rng.choice([2, 3, 7, 64, 66, 70])
        self.own = [3 * me + 1 for me in range(self.threads)]
        self.team = dict(turn=0, value=0, sum=0, locked=0, in_order=0, guarded=0)
        # One kind in a region, so that no other can hide a wait that the compiler has missed.
        self.wait = rng.choice(WAITS)
        self.exclusion = rng.choice(EXCLUSIONS)

    def add(self, name, value, factor=1):
        self.team[name] = (self.team[name] * factor + value) & MASK

    def relay(self):
        steps = {}
        for _ in range(self.rng.randint(2, 5)):
            me, turn = self.rng.randrange(self.threads), self.team["turn"]
            label = f"again_{turn}"
            steps.setdefault(me, []).append(
                self.wait.replace("K", str(turn)).replace(" L", " " + label)
                + "\n#pragma omp flush\nown ^= t->value = t->value * 31 + own + kept[own % 4];\n"
                f"#pragma omp flush\n#pragma omp atomic write\nt->turn = {turn + 1};\n")
            self.add("value", self.own[me] + me * (self.own[me] % 4), 31)
            self.own[me] ^= self.team["value"]
            self.add("turn", 1)
        order = self.rng.sample(sorted(steps), len(steps))
        joint = self.rng.choice(["", "else "])
        return joint.join(f"if (me == {me}) {{ {''.join(steps[me])} }}\n" for me in order)

    def exclude(self):
        self.add("locked", sum(self.own))
        return self.exclusion.replace("ADD", "t->locked += own;")

    def reduce(self):
        self.add("sum", sum(self.own))
        return ("\n#pragma omp for schedule(static, 1) reduction(+ : sum)\n"
                f"for (int i = 0; i < {self.threads}; i++) sum += own;\nif (!me) t->sum = sum;\n"
                "#pragma omp barrier\n")

    def in_order(self):
        count = min(self.threads, 5)
        for me in range(count):
            self.add("in_order", self.own[me], 7)
        return ("\n#pragma omp for ordered schedule(static, 1)\n"
                f"for (int i = 0; i < {count}; i++) {{\n"
                "#pragma omp ordered\nt->in_order = t->in_order * 7 + own; }\n")

    def critical(self):
        self.add("guarded", sum(self.own[:3]))
        return "if (me < 3) {\n#pragma omp critical(guard)\nt->guarded += own; }"

    def swap(self):
        self.own = self.own[1:] + self.own[:1]
        return ("t->own[me] = own;\n#pragma omp barrier\n"
                f"own = t->own[(me + 1) % {self.threads}];\n#pragma omp barrier\n")

    def write(self, name):
        waiting = self.rng.choice([self.relay, self.relay, self.exclude])
        others = [waiting, self.reduce, self.in_order, self.critical, self.swap]
        parts = [waiting] + self.rng.choices(others, k=self.rng.randint(1, 4))
        body = "\n".join(part() for part in self.rng.sample(parts, len(parts)))
        body = ("unsigned me = omp_get_thread_num(), own = 3 * me + 1, "
                "kept[] = {0, me, 2 * me, 3 * me};\n" + body + "\nt->own[me] = own;")
        region = self.rng.choice(REGIONS)
        teams = 2 if "teams" in region else 1
        region = region.replace("(T)", f"({self.threads})")
        checks = [f"t->{field} == {value}u" for field, value in self.team.items()]
        checks += [f"t->own[{me}] == {value}u" for me, value in enumerate(self.own)]
        return (f"static void {name}(void) {{\nstruct team all[2] = {{0}}; unsigned sum = 0;\n"
                f"{region.replace('BODY', body)}\n"
                f"for (struct team *t = all; t < all + {teams}; t++) {{\n"
                + "".join(f"EXPECT({check});\n" for check in checks) + "}\n}")


def main():
    rng, count = random.Random(int(sys.argv[1])), int(sys.argv[2])
    print(START)
    for number in range(count):
        print(Region(rng).write(f"region_{number}"))
    print("int main(void) {\nrequire_offramp();")
    print("".join(f"region_{number}();\n" for number in range(count)) + "}\n#endif")


main()
