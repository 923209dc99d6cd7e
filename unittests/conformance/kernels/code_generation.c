// Kernels that a back end or a vendor's compiler would get wrong if it were left to itself.
#include "../code_generation.h"

#include <gpuintrin.h>
#include <string.h>

#define BITS(type, value) __builtin_bit_cast(type, value)

__gpu_kernel void store_narrowly(struct narrow_stores *all, const double *in) {
  unsigned item = __gpu_thread_id_x();
  struct narrow_stores *out = &all[item];
  double wide = item & 1 ? in[item] / 3 : 0.0 - in[item] / 3;
  float single = (float)in[item] / 7;
  _Float16 half = (_Float16)item + (_Float16)0.75;
  memcpy((char *)&out->copied, (char *)&wide, sizeof wide);
  out->packed.wide = wide;
  out->packed.single = single;
  out->packed.half = half;
  out->word_of_wide = (uint32_t)BITS(uint64_t, wide);
  out->half_of_wide = (uint16_t)BITS(uint64_t, wide);
  out->half_of_single = (uint16_t)BITS(uint32_t, single);
  out->byte_of_wide = (uint8_t)BITS(uint64_t, wide);
  out->byte_of_single = (uint8_t)BITS(uint32_t, single);
  out->byte_of_half = (uint8_t)BITS(uint16_t, half);
}

__gpu_kernel void take_odd_arguments(char a, struct packed_word word, struct packed_pair pair,
                                     loose_integer loose, char b, strict_integer strict,
                                     __int128 huge, char c, struct cache_line line, char d,
                                     int64_t *out) {
  const int64_t values[ODD_ARGUMENT_VALUES] = {a,
                                               word.value,
                                               (int64_t)pair.first,
                                               (int64_t)pair.second,
                                               loose,
                                               b,
                                               strict,
                                               (int64_t)huge,
                                               (int64_t)(huge >> 64),
                                               c,
                                               line.first,
                                               line.second,
                                               d,
                                               (int64_t)sizeof line};
  memcpy(out, values, sizeof values);
}

__gpu_kernel void take_aligned_typedefs(int64_t *out, const strict_pair strict, char a,
                                        strict_word word, char b, loose_pair loose) {
  const int64_t values[] = {strict.first, strict.second, a, word.value, b,
                            loose.first,  loose.second};
  memcpy(out, values, sizeof values);
}

struct empty {};

// They follow a pointer, so that each lies where a wrong alignment would move it.
__gpu_kernel void take_odd_integers(int64_t *out, _BitInt(100) wide, char a, struct empty nothing,
                                    _BitInt(24) narrow, __int128 huge, int64_t b, __int128 last) {
  out[0] = (int64_t)(wide >> 64);
  out[1] = (int64_t)a;
  out[2] = narrow;
  out[3] = (int64_t)huge;
  out[4] = b;
  out[5] = (int64_t)last;
}

// The sum of 1 to `count`, by way of an array of that size in each of `depth` nested calls.
__attribute__((noinline)) static uint32_t sum_in_arrays(uint32_t count, uint32_t depth) {
  volatile uint32_t *values = __builtin_alloca(count * sizeof *values);
  for (uint32_t i = 0; i < count; i++)
    values[i] = i + 1;
  uint32_t sum = depth ? sum_in_arrays(count + 1, depth - 1) : 0;
  for (uint32_t i = 0; i < count; i++)
    sum += values[i];
  return sum;
}

__gpu_kernel void use_dynamic_arrays(uint32_t *out, uint32_t rounds) {
  uint32_t item = __gpu_thread_id_x();
  out[item] = 0;
  for (uint32_t round = 0; round < rounds; round++)
    out[item] += sum_in_arrays(1 + item % 8, item % 3);
}
