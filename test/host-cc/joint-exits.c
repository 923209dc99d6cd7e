// Loops that end only where two tests agree do at every level what they do at -O0. LLVM 22 alone
// gets most of these wrong; see frontend/loop_exits.c. The random kernels run such loops on GPUs.
// RUN: %client %{launcher} -o %t.launch
// RUN: offramp-cc --arch=host -O0 %s -o %t && %t.launch %t sums 1 32 >%t.expected
// RUN: for options in -O1 -O2 -Os -Oz -fno-vectorize --check; do \
// RUN:   offramp-cc --arch=host $options %s -o %t && \
// RUN:   timeout 20 %t.launch %t sums 1 32 | diff - %t.expected || exit 1; \
// RUN: done
// RUN: offramp-cc --no-cuda-toolkit --arch=sm_80 %s -o %t && grep -a 'ld.global.*zero32' %t
#include <gpuintrin.h>
#include <stdbool.h>

static bool goes_on(uint32_t s, uint32_t n) { return s < n || s % 64; }

#define LOOP(name, ...)                                                                            \
  static __attribute__((noinline)) uint32_t name(uint32_t n, uint32_t k) {                         \
    uint32_t sum = 0, s = 0;                                                                       \
    uint8_t byte = 0;                                                                              \
    __VA_ARGS__                                                                                    \
    return sum + s + byte;                                                                         \
  }
#define WORK sum = sum * 3 + table[s % 64] + table[byte]

uint32_t table[256] = {5, 7, 11, [63] = 13, [64] = 17, [255] = 19};

LOOP(either, for (; s < n || s % 64; s++) WORK;)
// NOLINTNEXTLINE(bugprone-inc-dec-in-conditions): `||` orders the two
LOOP(at_the_end, do WORK; while (s++ < n || (s - 1) % 64);)
LOOP(in_memory, for (; s < n || s % 64 != k; s++) WORK; ++*(k < 99 ? &s : &table[99]);)
LOOP(
    with_a_fixed_exit, for (; s < n || s % 64 != k; s++) {
      WORK;
      if (table[k + 100])
        break;
    })
LOOP(in_a_callee, for (; goes_on(s, n); s++) WORK;)
LOOP(below, for (; s < n || s % 64 < (k & 31); s++) WORK;)
LOOP(narrow, for (; s < n || byte != k; s++, byte++) WORK;)
LOOP(bitwise, for (; (s < n) | (byte < (k & 127)); s++, byte++) WORK;)
LOOP(by_a_flag, for (int is_done = 0; !is_done; s++) WORK, is_done = s >= n && s % 64 == k;)
LOOP(
    nested, for (;; s++) {
      if (s >= n)
        if (s % 64 == k)
          break;
      WORK;
    })

__gpu_kernel void sums(uint32_t *values) {
  static uint32_t (*const loops[])(uint32_t, uint32_t) = {
      in_memory, with_a_fixed_exit, either,    at_the_end, in_a_callee, below,
      narrow,    bitwise,           by_a_flag, nested};
  uint32_t k = values[__gpu_thread_id_x()], sum = loops[k % 10](300 + k, k);
  for (uint32_t s = 0; s < 70 + k || s % 64; s++)
    sum = sum * 3 + table[s % 64];
  values[k] = sum;
}
