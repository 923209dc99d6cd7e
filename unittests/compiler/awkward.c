// Kernels that are hard to cut into loops. They have no races, and `in` is 4,096 random words.
#include <gpuintrin.h>
#include <stdlib.h>

#ifndef ADD_REFERENCE
#define ADD_REFERENCE(name)
extern __gpu_local uint32_t dynamic_words[];
#endif
#define UNUSED __attribute__((unused))
#define NOINLINE __attribute__((noinline))
#define KERNEL(name)                                                                               \
  ADD_REFERENCE(name)                                                                              \
  __gpu_kernel void name(uint32_t *out, UNUSED const uint32_t *in, UNUSED uint32_t n)

static __gpu_local uint32_t tile[1024];

static void barrier(void) { __gpu_sync_threads(); }
static uint32_t x(void) { return __gpu_thread_id(0); }
static uint32_t width(void) { return __gpu_num_threads(0); }
static uint32_t size(void) { return width() * __gpu_num_threads(1) * __gpu_num_threads(2); }
static uint32_t item(void) {
  return (__gpu_thread_id(2) * __gpu_num_threads(1) + __gpu_thread_id(1)) * width() + x();
}
static uint32_t group(void) {
  return (__gpu_block_id(2) * __gpu_num_blocks(1) + __gpu_block_id(1)) * __gpu_num_blocks(0) +
         __gpu_block_id(0);
}
static uint32_t id(void) { return group() * size() + item(); }
static uint32_t total(void) {
  return size() * __gpu_num_blocks(0) * __gpu_num_blocks(1) * __gpu_num_blocks(2);
}

// Gives the value of the next item, or the last that it gave if it has ended.
static uint32_t pass(uint32_t value) {
  tile[item()] = value;
  barrier();
  value = tile[(item() + 1) % size()];
  barrier();
  return value;
}

//===-- Barriers ----------------------------------------------------------------------------===//

KERNEL(tree_reduction) {
  dynamic_words[item()] = id() < n ? in[id()] : 0;
  barrier();
  for (uint32_t step = 512; step; step /= 2) {
    if (item() < step && item() + step < size())
      dynamic_words[item()] += dynamic_words[item() + step];
    barrier();
  }
  if (item() == 0)
    out[group()] = dynamic_words[0];
}

KERNEL(scan_with_swapped_buffers) {
  __gpu_local uint32_t *from = tile, *to = dynamic_words;
  from[item()] = in[id()];
  for (uint32_t step = 1; step < size(); step *= 2) {
    barrier();
    to[item()] = from[item()] + (item() >= step ? from[item() - step] : 0);
    __gpu_local uint32_t *other = from;
    from = to;
    to = other;
  }
  out[id()] = from[item()];
}

KERNEL(nested_loops_with_break_and_continue) {
  uint32_t a = in[id()], b = 1;
  for (uint32_t i = 0; i < n % 4 + 1; i++) {
    for (uint32_t j = 0;; j++) {
      if (j == 1)
        continue;
      uint32_t swapped = a;
      a = pass(b) + j;
      b = swapped;
      if (j > i)
        break;
    }
    if ((group() + i) & 1)
      b ^= pass(a);
  }
  out[id()] = a * 3 + b;
}

KERNEL(barriers_in_a_switch) {
  uint32_t value = in[id()];
  for (uint32_t i = 0; i < n % 5; i++)
    switch (in[i + group()] % 4) {
    case 0:
      value = pass(value);
      __attribute__((fallthrough));
    case 1:
      value += 7;
      break;
    case 2:
      value ^= pass(value >> 1);
      break;
    default:
      break;
    }
  out[id()] = value;
}

KERNEL(loop_with_two_entries) {
  uint32_t value = in[id()], rounds = 0;
  if (n & 1)
    goto middle;
top:
  value = pass(value) + 1;
middle:
  value = pass(value * 3);
  if (++rounds < n % 3 + 2)
    goto top;
  out[id()] = value;
}

KERNEL(loop_until_a_flag_in_local_memory) {
  uint32_t value = in[id()] % 16, rounds = 0;
  for (uint32_t goes_on = 1; goes_on; rounds++) {
    if (item() == 0)
      dynamic_words[0] = 0;
    barrier();
    if ((value /= 2))
      __atomic_store_n(&dynamic_words[0], 1, __ATOMIC_RELAXED);
    barrier();
    goes_on = dynamic_words[0];
    barrier();
  }
  out[id()] = rounds;
}

KERNEL(different_barriers_by_item) {
  uint32_t value = in[id()];
  tile[item()] = value;
  if (value & 1) {
    barrier();
    value += tile[0];
  } else {
    value *= 5;
    barrier();
    value -= tile[size() - 1];
  }
  barrier();
  out[id()] = pass(value);
}

KERNEL(different_counts_of_barriers_by_item) {
  uint32_t count = 0;
  for (; count < in[id()] % 4; count++)
    barrier();
  barrier();
  out[id()] = count + 1;
}

//===-- Values that only seem to be shared --------------------------------------------------===//

KERNEL(constants_chosen_by_item) {
  uint32_t chosen = 3, count = 0;
  if (in[id()] & 1) {
    chosen = n;
    out[2048 + id()] = 1;
  }
  while (in[id() + count] % 3)
    count++;
  _Bool is_odd = in[id()] & 2;
  uint32_t passed = pass(chosen);
  out[id()] = passed + chosen * 1000 + count * 100000 + is_odd;
}

KERNEL(a_counter_read_under_a_lock) {
  if (item() == 0)
    dynamic_words[0] = tile[1023] = 0;
  barrier();
  while (__atomic_exchange_n(&tile[1023], 1, __ATOMIC_ACQUIRE))
    continue;
  uint32_t ticket = dynamic_words[0];
  for (uint32_t i = 0; i < n % 3; i++)
    out[2048 + id()] += in[i];
  dynamic_words[0] = ticket + 1;
  __atomic_store_n(&tile[1023], 0, __ATOMIC_RELEASE);
  barrier();
  out[group() * size() + ticket] = ticket + 1;
}

KERNEL(atomic_updates_of_local_memory) {
  for (uint32_t i = item(); i < 16; i += size())
    tile[i] = in[i];
  barrier();
  for (uint32_t i = 0; i < n % 3 + 1; i++) {
    uint32_t value = in[id() + i];
    __atomic_fetch_add(&tile[value % 4], 1, __ATOMIC_RELAXED);
    __atomic_fetch_sub(&tile[4 + x() / 16], value, __ATOMIC_RELAXED);
    __atomic_fetch_xor(&tile[8], value, __ATOMIC_RELAXED);
    __atomic_fetch_or(&tile[9], value & n, __ATOMIC_RELAXED);
    __atomic_fetch_and(&tile[10], value | ~n, __ATOMIC_RELAXED);
  }
  barrier();
  out[group() * size() + __atomic_fetch_add(&tile[11], 1, __ATOMIC_RELAXED) - in[11]] += 1;
  if (item() < 11)
    out[2048 + id()] = tile[item()];
}

KERNEL(a_shared_value_replaced_after_it_is_read) {
  if (item() == 0)
    dynamic_words[0] = in[group()];
  barrier();
  uint32_t before = dynamic_words[0], previous = 0, sum = 0;
  for (uint32_t i = 0; i < n % 4; i++) {
    barrier();
    if (item() == size() - 1)
      dynamic_words[0] = before + i;
    barrier();
    sum += previous * item();
    previous = before;
    before = dynamic_words[0] * 3;
  }
  out[id()] = sum + before + previous;
}

//===-- Items that end early ----------------------------------------------------------------===//

KERNEL(return_before_the_barriers) {
  tile[item()] = 9;
  if (id() >= n)
    return;
  uint32_t value = in[id()];
  for (uint32_t i = 0; i < n % 4; i++)
    value += pass(value);
  out[id()] += value + 1;
}

KERNEL(return_inside_the_loop) {
  uint32_t value = in[id()];
  tile[item()] = 0;
  for (uint32_t i = 0; i < in[id()] % 5; i++) {
    value = pass(value) + i;
    if (value % 7 == 0) {
      out[id()] += 77;
      return;
    }
  }
  out[id()] += value;
}

KERNEL(shared_condition_returns_some_items) {
  tile[item()] = 0;
  if (in[id()] & 1) {
    out[id()] += 1;
    if (n & 1)
      return;
    out[2048 + id()] = 2;
  }
  out[id()] += pass(in[id()]);
}

NOINLINE static uint32_t exit_if_odd(uint32_t value, uint32_t depth) {
  if (depth)
    return exit_if_odd(value >> 1, depth - 1) * 3 + exit_if_odd(0, depth - 1);
  if (value & 1)
    __gpu_exit();
  return value + item();
}

KERNEL(exit_from_kernel_and_callee) {
  tile[item()] = 0;
  if (item() == 2)
    __gpu_exit();
  out[id()] += exit_if_odd(in[id()], n % 3);
  out[id()] += pass(in[id()]);
}

//===-- Private memory ----------------------------------------------------------------------===//

KERNEL(private_array_across_barriers) {
  uint32_t mine[13];
  for (uint32_t i = 0; i < 13; i++)
    mine[i] = in[id() + i];
  mine[in[id()] % 13] = pass(mine[n % 13]);
  out[id()] = mine[in[id() + 1] % 13];
}

KERNEL(array_between_barriers) {
  uint32_t value = pass(in[id()]);
  {
    uint32_t counts[4] = {0};
    for (uint32_t i = 0; i < 6; i++)
      counts[in[id() + i] % 4] += value;
    value = counts[value % 4];
  }
  out[id()] = pass(value);
}

struct link {
  _Alignas(64) uint32_t *target;
};
NOINLINE static void aim(struct link *link, uint32_t *target) { link->target = target; }

KERNEL(pointers_to_variables_across_barriers) {
  uint32_t one = 1, other = 2;
  struct link link;
  aim(&link, in[id()] & 1 ? &one : &other);
  *link.target += pass(item());
  out[id()] = one * 10000 + other + (uint32_t)((uintptr_t)&link % 64);
}

static uint32_t reversed_pick(const uint32_t *from, uint32_t count) {
  uint32_t copy[count];
  for (uint32_t i = 0; i < count; i++)
    copy[count - 1 - i] = from[i];
  return copy[from[0] % count] + item();
}

KERNEL(variable_length_array_in_a_callee) { out[id()] = pass(reversed_pick(in + id(), n % 9 + 1)); }

//===-- Calls -------------------------------------------------------------------------------===//

static uint32_t recurse(uint32_t depth) {
  return depth ? recurse(depth - 1) * 3 + recurse(depth / 2) : id() + tile[0] + dynamic_words[0];
}

KERNEL(ids_and_local_memory_in_recursion) {
  tile[item()] = dynamic_words[item()] = in[id()];
  barrier();
  out[id()] = recurse(in[id()] % 4);
}

static uint32_t add_id(uint32_t value) { return value + id(); }
static uint32_t add_group(uint32_t value) { return value + group(); }
static uint32_t pass_twice(uint32_t value) { return pass(pass(value)); }
static uint32_t (*const steps[])(uint32_t) = {add_id, add_group, pass, pass_twice};

KERNEL(calls_through_pointers) {
  out[id()] = steps[(n + group()) % 4](steps[in[id()] % 2](in[id()]));
}

static int by_distance_from_item(const void *one, const void *other) {
  uint32_t a = *(const uint32_t *)one ^ item(), b = *(const uint32_t *)other ^ item();
  return (a > b) - (a < b);
}

KERNEL(ids_in_a_callback_from_the_library) {
  uint32_t values[] = {0, 1, 2, 3, 4};
  qsort(values, 5, sizeof *values, by_distance_from_item);
  out[id()] = values[0] + 10 * values[4];
}

NOINLINE __attribute__((const)) static uint32_t constant_for_an_item(void) { return id(); }

KERNEL(a_const_function_of_the_id) { out[id()] = constant_for_an_item(); }

KERNEL(a_kernel_calls_kernels) {
  tree_reduction(out + 2048, in, n);
  a_const_function_of_the_id(out, in, n);
}

//===-- Loops and guards that are rearranged for speed --------------------------------------===//

KERNEL(grid_stride_loops) {
  for (uint32_t i = id(); i < 5 * n; i += total())
    out[i] += in[i];
  uint32_t sum = 0;
  for (const uint32_t *at = in + id(); at < in + 7 * n; at += total())
    sum = sum * 3 + *at;
  out[2048 + id()] = sum;
}

KERNEL(grid_stride_loop_with_a_sum) {
  uint32_t sum = 0;
  for (int i = (int)id(); i < (int)n * 9; i += (int)total())
    out[i] = sum += in[i];
  out[2048 + id()] += sum;
}

// Items leave these loops at different rounds, and meet again at a barrier.
KERNEL(grid_stride_loops_before_barriers) {
  uint32_t sum = 0, rounds = 0;
  for (uint32_t i = id(); i < 9 * n; i += total(), rounds++)
    sum = sum * 3 + in[i];
  tile[item()] = 0;
  if (in[id()] % 8 == 0)
    return;
  for (uint32_t pair = 0; pair < 2; pair++) {
    for (uint32_t i = item(); i <= 3 * n; i += size())
      sum += in[i + pair] * rounds;
    sum = pass(sum);
  }
  out[id()] = sum + rounds;
}

KERNEL(a_chain_of_bounds_checks) {
  out[2048 + id()] = in[id()];
  if (x() == 0 || x() + 2 >= width() || __gpu_thread_id(1) == 1 || id() * 3 > 5 * n)
    return;
  out[id()] = in[id() - 1] + in[id() + 1];
}

KERNEL(loops_under_a_bounds_check) {
  if (id() >= n)
    return;
  uint32_t sum = 0;
  for (uint32_t i = 0; i < n % 7; i++)
    for (uint32_t j = i; j < n % 5; j++)
      sum = sum * in[j] + in[i * 64 + id()];
  for (uint32_t i = 0; i < x(); i++)
    sum += in[i];
  out[id()] += sum;
}

// Each comparison guards a region, with sums that wrap around in the middle of a row.
#define GUARDED(condition)                                                                         \
  do {                                                                                             \
    if (condition)                                                                                 \
      out[id()] += in[__LINE__];                                                                   \
    barrier();                                                                                     \
  } while (0)

KERNEL(guards_of_every_kind) {
  uint32_t k = n % 13, high = 0x7ffffffc + n % 2;
  GUARDED(x() < k);
  GUARDED(x() <= k);
  GUARDED(k < x());
  GUARDED(k <= x());
  GUARDED(x() == k);
  GUARDED(x() != k);
  GUARDED(x() - k < 3);
  GUARDED(x() - 2 <= n - 1);
  GUARDED((int)x() - (int)k > -3);
  GUARDED((int)(x() + high) >= (int)k);
  GUARDED((uint64_t)(x() - k) + n < 60);
  GUARDED((int64_t)(int)(x() + high) <= (int64_t)n * n);
  GUARDED(x() * k < 20);
  GUARDED((int)((x() << (n % 4)) - 9) <= (int)k);
  GUARDED(x() * k + 1 == 23);
  GUARDED(x() * (high / 4) > high);
  GUARDED(n - x() > 40);
  GUARDED((uint8_t)(x() + 250 + k) < n);
  GUARDED((x() > 1 && x() < width() - k && __gpu_thread_id(1) != 1) || id() == n);
}

//===-- Vectors -----------------------------------------------------------------------------===//

KERNEL(indices_that_are_nearly_linear) {
  int i = (int)id(), last = (int)n, w = (int)n % 41 + 1;
  uint32_t sum = in[i - 9 < 0 ? 0 : i - 9] + 3 * in[i + 2 < last ? i + 2 : last];
  sum += in[(i + w - 1) % w] + 5 * in[i / w] + in[i ^ (last & 48)] + 7 * in[i & (w - 1)];
  sum += in[(uint8_t)(i + 200)] + in[100 + (i - 20) / 32] + in[1000 - i] + in[(i - 7) % w + 50];
  // The first lanes' index has wrapped around, and they do not use it.
  if (id() >= 3)
    sum += in[id() - 3];
  out[id()] = sum;
}

KERNEL(records_of_several_members) {
  const uint32_t *from = in + (size_t)3 * id();
  uint32_t a = from[0], c = from[2], lone = in[(size_t)2 * id() + 1], *to = out + (size_t)4 * id();
  if (id() == n)
    return;
  to[2] = a;
  to[0] = c + lone;
  to[3] = a ^ c;
  to[1] = n;
  ((uint16_t *)(out + 2048))[total() - id()] = (uint16_t)lone;
}

KERNEL(divisions_and_short_vectors) {
  typedef uint8_t bytes __attribute__((vector_size(4)));
  uint32_t a = in[id()] * 251, b = in[id() + 1] % 5, product;
  bytes parts = (bytes)a;
  parts += parts >> 1;
  uint32_t sum = (uint32_t)parts + __builtin_umul_overflow(a, b, &product);
  if (b)
    sum += a / b + (uint32_t)((int)a % -(int)b) + (uint32_t)(((int64_t)a << 20) / b);
  out[id()] = sum + product;
}

// Data keeps the other items from reading beyond either end of the input.
KERNEL(loads_beside_unreadable_pages) {
  int ahead = (int)x() - 5 + (int)(n / 1024);
  if (x() >= 5 + in[id()] % 2)
    out[id()] = in[2 * ahead];
  if (x() < 9 + in[id()] % 2)
    out[id()] += ((const uint8_t *)in)[4 * 4096 - 5 + ahead];
}

KERNEL(long_vectors_divided_in_some_rows) {
  typedef uint32_t eight __attribute__((vector_size(32)));
  uint32_t row = __gpu_thread_id(1);
  eight steps = {1, 2, 3, 4, 5, 6, 7, 8};
  if (row != 1)
    out[id()] = (steps * in[row] % (steps * (row - 1)))[x() % 8];
}

// Both ways out of the last branch lead to entries of the loop.
KERNEL(loop_with_three_entries) {
  uint32_t sum = x(), left = in[id()] & 7, step = 0;
  if (__gpu_thread_id(1) & 1)
    goto second;
  if (x() & 2)
    goto third;
first:
  sum += in[step++];
  if (!left--)
    goto done;
second:
  sum *= 3;
  if (sum & 4)
    goto first;
third:
  sum ^= step;
  if (left--) {
    if (sum & 8)
      goto second;
    goto first;
  }
done:
  out[id()] = sum + step;
}

KERNEL(a_block_of_sums) {
  uint32_t sums[20] = {0};
  for (uint32_t k = 0; k < n % 11; k++)
    for (uint32_t i = 0; i < 20; i++)
      sums[i] += in[(size_t)k * 20 + i] ^ in[(size_t)k + x()];
  for (uint32_t i = 0; i < 20; i++)
    out[id()] = out[id()] * 3 + sums[i];
}

KERNEL(a_tree_with_a_growing_stride) {
  tile[item()] = in[id()];
  for (uint32_t step = 1; step < size(); step *= 2) {
    barrier();
    if (2 * step * item() + step < size())
      tile[2 * step * item()] += 3 * tile[2 * step * item() + step];
  }
  barrier();
  out[id()] = tile[item()];
}

KERNEL(private_array_with_a_shared_index) {
  uint32_t sums[70] = {0};
  for (uint32_t i = 0; i < n % 9 + 3; i++)
    if (in[id() + i] % 3)
      sums[in[i] % 70] += in[id()] + i;
  out[id()] = sums[in[1] % 70] + sums[in[id()] % 70];
}

//===-- One item among many -----------------------------------------------------------------===//

// The first item of a vector may skip the division, whose result the others need.
KERNEL(shared_remainder_in_a_conditional_address) {
  if (in[id()] & 1)
    out[(n + 1) % (n / 2 + 3) * 8 + id()] = 7;
}

KERNEL(shared_quotient_in_a_conditional_address) {
  if (in[id()] & 1)
    out[id()] = in[1000 / (n + 1) + id()];
}

// No item divides when `n` is zero.
KERNEL(division_by_zero_that_no_item_reaches) {
  if (in[id()] < n << 17)
    out[1000 / n + id()] = 7;
}

KERNEL(member_read_again_after_a_store_that_may_alias) {
  struct pair {
    uint32_t first, second;
  } *pair = (struct pair *)out + (int)id();
  uint32_t *marks = out + 2048 + n;
  pair->first += 3;
  marks[(int)id()] = 1;
  pair->second += pair->first;
}

// The other items read the counter too, and drop what they read.
KERNEL(value_read_before_the_first_item_changes_it) {
  uint32_t *counter = &out[2048 + group()], old = *counter;
  if (item() == 0)
    *counter = old + 5;
  barrier();
  out[id()] = item() == 0 ? old + 1 : 0;
}

KERNEL(value_read_between_two_changes_by_a_middle_item) {
  int is_writer = item() == size() / 2;
  if (is_writer)
    tile[0] = 3;
  uint32_t seen = tile[0] * 2;
  if (is_writer)
    tile[0] = 4;
  barrier();
  out[id()] = is_writer ? seen + tile[0] : 0;
}

static uint32_t halve_if_small(uint32_t value) {
  if (value >> 24)
    abort();
  return value / 2;
}
// NOLINTNEXTLINE(misc-use-internal-linkage): the optimiser must not know where it points
uint32_t (*checked_operation)(uint32_t) = halve_if_small;

KERNEL(function_behind_a_pointer_that_could_trap) { out[id()] = checked_operation(in[id()]); }

static uint32_t digest(double value) {
  uint64_t bits;
  __builtin_memcpy(&bits, &value, sizeof bits);
  return (uint32_t)(bits >> 32) * 31 + (uint32_t)bits;
}

// Of every length and sign, and with runs of equal low bits, so that some are ties.
KERNEL(long_integers_to_doubles) {
  uint64_t bits = (uint64_t)in[id()] << 32 | in[id() + 1024];
  bits = bits >> in[id() + 2048] % 64 << in[id() + 3072] % 16;
  out[id()] = digest((double)bits) + 3 * digest((double)(int64_t)bits) +
              5 * digest((double)(int64_t)-bits) + 7 * digest((double)~bits);
}

// Rows of every length, so that a vector's lanes are neighbours in runs of every length.
KERNEL(flat_index_taken_apart) {
  uint32_t sum = 0;
  for (int side = 1; side < 70; side++) {
    int column = (int)id() % side, row = (int)id() / side;
    const uint32_t *from = in + row % 16 * (side + 3) + column;
    for (uint32_t i = 0; i <= n % 3; i++)
      for (uint32_t j = 0; j <= n % 2; j++, from += 5)
        sum = sum * 3 + (in[id() + side] % 16 ? *from : 1);
    sum += ((const uint8_t *)in)[row * 2 + column];
  }
  int side = (int)n % 32 + 11, at = (int)id() / side * (side + 1) + (int)id() % side;
  out[at] = sum;
  if (sum % 32)
    ((uint16_t *)out)[at + 2048] = (uint16_t)sum;
}
