// Usage: hsa-compare KERNELS
// Runs a build of kernels/cases.c, and compares each result with the CPU's.
#include "base/macros.h"
#include "client.h"
#include "kernels/cases.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { NEAR_ULPS = 4, UNIFORM_ITEMS = 128 };

#define NEAR CASE
#define CASE(name, ...) DEFINE_CASE(static, name, __VA_ARGS__)
#include "kernels/cases.def"
#undef CASE
#undef NEAR

#define X(j) in[j].integer[0].u64
#define WAVE (i / 64 * 64)
#define GROUP (i / GROUP_SIZE * GROUP_SIZE)
#define FOLD(from, to, first, next)                                                                \
  ({                                                                                               \
    u64 sum = first;                                                                               \
    for (u32 j = from; j < (to); j++)                                                              \
      sum = next;                                                                                  \
    sum;                                                                                           \
  })
#define TEAM(name, on_gpu, on_cpu)                                                                 \
  static u64 name(const struct operands *in, u32 i) {                                              \
    (void)in, (void)i;                                                                             \
    return (u64)(on_cpu);                                                                          \
  }
#include "kernels/teamwork.def"
#undef TEAM

struct expectation {
  const char *name;
  u64 (*alone)(const struct operands *in);
  u64 (*together)(const struct operands *in, u32 i);
  unsigned float_width, ulps;
};

#define FLOAT_WIDTH(T) _Generic((T){0}, f16: 16, f16x2: 16, f32: 32, f32x2: 32, f64: 64, default: 0)
#define CASE(name, In, Out, result) {#name, name, NULL, FLOAT_WIDTH(Out), 0},
#define NEAR(name, In, Out, result) {#name, name, NULL, FLOAT_WIDTH(Out), NEAR_ULPS},
static const struct expectation cases[] = {
#include "kernels/cases.def"
};

#define TEAM(name, on_gpu, on_cpu) {#name, NULL, name, 0, 0},
static const struct expectation teamwork[] = {
#include "kernels/teamwork.def"
};

static u64 random_bits(void) {
  static u64 state = 1;
  state ^= state << 13;
  state ^= state >> 7;
  return state ^= state << 17;
}

static u64 random_integer(void) {
  u64 bits = random_bits(), count = random_bits() % 64;
  u64 choices[] = {bits,        bits, bits >> count, -(bits >> count), (u64)1 << count / 8 * 8 << 7,
                   bits % 3 - 1};
  return choices[random_bits() % COUNT_OF(choices)];
}

// Mostly moderate, but also special, or of any size that `largest_exponent` allows.
static f64 random_real(int largest_exponent) {
  static const f64 specials[] = {0, -0.0, 1, -1, 0.5, 2.5, INFINITY, -INFINITY, NAN};
  f64 fraction = (f64)(i64)random_bits() * 0x1p-63;
  int exponent = (int)(random_bits() % (2 * largest_exponent + 10)) - largest_exponent - 9;
  f64 choices[] = {fraction, fraction * 8, fraction * 100, ldexp(fraction, exponent),
                   specials[random_bits() % COUNT_OF(specials)]};
  return choices[random_bits() % COUNT_OF(choices)];
}

static void draw_operands(struct operands *in) {
  for (size_t i = 0; i < 3; i++) {
    in->integer[i].u64 = random_integer();
    in->f16[i].f16x2 = (f16x2){(f16)random_real(16), (f16)random_real(16)};
    in->f32[i].f32x2 = (f32x2){(f32)random_real(128), (f32)random_real(128)};
    in->f64[i].f64 = random_real(1024);
  }
}

// Any NaN is as good as another.
static bool agree(const struct expectation *expectation, u64 got, u64 wanted) {
  unsigned width = expectation->float_width;
  if (!width)
    return got == wanted;
  u64 mask = UINT64_MAX >> (64 - width);
  u64 infinity = width == 16 ? 0x7c00 : width == 32 ? 0x7f800000 : 0x7ff0000000000000;
  for (unsigned at = 0; at < 64; at += width) {
    u64 a = got >> at & mask, b = wanted >> at & mask;
    bool both_nan = (a & mask >> 1) > infinity && (b & mask >> 1) > infinity;
    if (!both_nan && MAX(a, b) - MIN(a, b) > expectation->ulps)
      return false;
  }
  return true;
}

static unsigned compare(const char *kernel, uint32_t groups, uint16_t group_size,
                        const struct expectation *expectations, size_t count, struct operands *in) {
  u64 *out = client_allocate(fine_pool, count * ITEMS * sizeof *out);
  run(gpus, kernel_packet(gpus, kernel, groups, group_size, out, in));
  unsigned wrong = 0;
  for (const struct expectation *e = expectations; e < expectations + count; e++, out += ITEMS) {
    for (u32 i = 0; i < groups * group_size; i++) {
      u64 wanted = e->alone ? e->alone(&in[i]) : e->together(in, i);
      if (agree(e, out[i], wanted))
        continue;
      printf("%s, %s: work-item %u has %#lx and not %#lx\n", kernel, e->name, i, out[i], wanted);
      wrong++;
      break;
    }
  }
  printf("%s: %zu cases, %u wrong\n", kernel, count, wrong);
  return wrong;
}

int main(int argc, char **argv) {
  int file = argc == 2 ? open(argv[1], O_RDONLY) : -1;
  if (file < 0) {
    fputs("usage: hsa-compare KERNELS\n", stderr);
    return 2;
  }
  size_t size = lseek(file, 0, SEEK_END);
  client_start(mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0), size);
  struct operands *in = client_allocate(fine_pool, ITEMS * sizeof *in);
  for (size_t i = 0; i < ITEMS; i++)
    draw_operands(&in[i]);

  // Constructors are run by a kernel, which takes no arguments but the hidden ones.
  run(gpus, kernel_packet(gpus, "amdgcn.device.init", 1, 1, NULL, NULL));
  unsigned wrong = compare("divergent", GROUPS, GROUP_SIZE, cases, COUNT_OF(cases), in) +
                   compare("uniform", UNIFORM_ITEMS, 1, cases, COUNT_OF(cases), in) +
                   compare("teamwork", GROUPS, GROUP_SIZE, teamwork, COUNT_OF(teamwork), in);
  client_stop();
  return wrong != 0;
}
