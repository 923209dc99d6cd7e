// --check finds accesses outside their object, and misaligned ones, with or without OFFRAMP_CHECK.
// RUN: %{build-checked}
// RUN: %{run-wrong}
// RUN: %{run-right}
// RUN: env OFFRAMP_CHECK=1 %{run-wrong}
// RUN: env OFFRAMP_CHECK=1 %{run-right}
// RUN: %{build-checked} -O0 -g
// RUN: %{run-wrong}
// RUN: %{run-right}
#include "Inputs/kernel.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

unsigned table[ITEMS];
extern __gpu_local unsigned dynamic[];

// CHECK-LABEL: case past_the_end
KERNEL(past_the_end) {
  // CHECK-NEXT: offramp: bounds: {{.*}}accesses.c:[[@LINE+2]]: kernel 'past_the_end', group (1, 0, 0), item (63, 0, 0) writes 4 bytes at offset 512 of {{an|a DEVICE}} allocation of 512 bytes
  // CHECK-NEXT: fails: bounds
  data[ID + (is_wrong && ID == WORDS - 1)] = 1;
}

// CHECK-LABEL: case before_the_start
KERNEL(before_the_start) {
  // CHECK-NEXT: offramp: bounds: {{.*}}:[[@LINE+2]]: {{.*}} item (0, 0, 0) reads 4 bytes at offset -4 of
  // CHECK-NEXT: fails: bounds
  more[ID] = data[(int)ID - is_wrong];
}

// Its 128 items make one report.
// CHECK-LABEL: case into_a_neighbour
KERNEL(into_a_neighbour) {
  // CHECK-NEXT: offramp: bounds: {{.*}}:[[@LINE+2]]: {{.*}} writes 4 bytes at offset {{512|768}} of
  // CHECK-NEXT: fails: bounds
  data[ID + (is_wrong ? (int)(more - data) : 0)] = 1;
}

// CHECK-LABEL: case stale_pointer
KERNEL(stale_pointer) {
  // CHECK-NEXT: offramp: freed: {{.*}}:[[@LINE+2]]: {{.*}} writes 4 bytes at {{.*}}was freed
  // CHECK-NEXT: fails: freed
  (*(unsigned **)more)[ID] = 1;
}

// CHECK-LABEL: case null_pointer
KERNEL(null_pointer) {
  // CHECK-NEXT: offramp: fault: {{.*}}:[[@LINE+2]]: {{.*}} item (0, 0, 0) used a NULL pointer, at offset 8
  // CHECK-NEXT: fails: fault
  data[ID] = (is_wrong ? *(unsigned **)more : more)[2];
}

// CHECK-LABEL: case local_array
KERNEL(local_array) {
  static __gpu_local unsigned tile[ITEMS];
  tile[ITEM] = 1;
  __gpu_sync_threads();
  // CHECK-NEXT: offramp: bounds: {{.*}}:[[@LINE+2]]: {{.*}} reads 4 bytes at offset 256 of local variable 'tile' (256 bytes)
  // CHECK-NEXT: fails: bounds
  data[ID] = tile[is_wrong ? ITEM + 1 : (ITEM + 1) % ITEMS];
}

// CHECK-LABEL: case dynamic_memory
KERNEL(dynamic_memory) {
  // CHECK-NEXT: offramp: bounds: {{.*}}:[[@LINE+2]]: {{.*}} offset 256 of dynamic local memory (DynSharedMemory is 256)
  // CHECK-NEXT: fails: bounds
  dynamic[is_wrong ? ID : ITEM] = 1;
}

// CHECK-LABEL: case global_array
KERNEL(global_array) {
  // CHECK-NEXT: offramp: bounds: {{.*}}:[[@LINE+2]]: {{.*}} offset 256 of variable 'table' (256 bytes)
  // CHECK-NEXT: fails: bounds
  data[ID] = table[is_wrong ? ID : ITEM];
}

// CHECK-LABEL: case private_array
KERNEL(private_array) {
  unsigned sums[4] = {0};
  // CHECK-NEXT: offramp: bounds: {{.*}}:[[@LINE+2]]: {{.*}} item (4, 0, 0) reads 4 bytes at offset 16 of private variable 'sums' (16 bytes)
  // CHECK-NEXT: fails: bounds
  data[ID] = sums[ITEM % (4 + is_wrong)];
}

__attribute__((noinline)) static void clear(unsigned *words, const unsigned *end) {
  while (end != words)
    ((unsigned *)end--)[-1] = 0;
}

__attribute__((noinline)) static void set(unsigned *words, unsigned count) {
  for (unsigned i = 0; i < count; i++)
    // CHECK-LABEL: case private_array_in_a_callee
    // CHECK-NEXT: offramp: bounds: {{.*}}:[[@LINE+2]]: {{.*}} offset 12 of private variable 'first' (12 bytes)
    // CHECK-NEXT: fails: bounds
    words[i] = i;
}

// A pointer just past one array is no mistake, though another starts there.
KERNEL(private_array_in_a_callee) {
  unsigned first[3], second[3];
  clear(first, first + 3);
  clear(second, second + 3);
  clear(data + ID, data + ID + 1);
  set(first, 3 + is_wrong);
}

// CHECK-LABEL: case variable_length_array
KERNEL(variable_length_array) {
  for (unsigned length = 3; length; length--) {
    unsigned words[length + more[0]];
    // CHECK-NEXT: offramp: bounds: {{.*}}:[[@LINE+2]]: {{.*}} writes 13 bytes at offset 0 of private variable {{.*}} (12 bytes)
    // CHECK-NEXT: fails: bounds
    memset(words, 0, sizeof words + is_wrong);
  }
}

// CHECK-LABEL: case misaligned
KERNEL(misaligned) {
  unsigned word;
  memcpy(&word, (char *)more + 1, sizeof word);
  // CHECK-NEXT: offramp: alignment: {{.*}}:[[@LINE+2]]: {{.*}} reads 8 bytes at offset 4 of {{.*}}, but needs a multiple of 8
  // CHECK-NEXT: fails: alignment
  data[ID] = word + (unsigned)*(uint64_t *)(more + (is_wrong ? 1 : 2));
}

// Each group has its own, so what the first wrote does not count for the second.
// CHECK-LABEL: case unwritten_local_memory
KERNEL(unwritten_local_memory) {
  static __gpu_local unsigned tile[ITEMS];
  if (!is_wrong || ID < WORDS - 1)
    tile[ITEM] = 1;
  __gpu_sync_threads();
  // CHECK-NEXT: offramp: uninitialized: {{.*}}:[[@LINE+2]]: kernel 'unwritten_local_memory', group (1, 0, 0), item (0, 0, 0) reads 4 bytes at offset 252 of local variable 'tile' (256 bytes), which nothing
  // CHECK-NEXT: fails: uninitialized
  data[ID] = tile[ITEMS - 1 - ITEM];
}

// CHECK-LABEL: case unwritten_counter
KERNEL(unwritten_counter) {
  static __gpu_local unsigned counter;
  if (!is_wrong && !ITEM)
    counter = 0;
  __gpu_sync_threads();
  // CHECK-NEXT: offramp: uninitialized: {{.*}}:[[@LINE+2]]: {{.*}} local variable 'counter'
  // CHECK-NEXT: fails: uninitialized
  __atomic_fetch_add(&counter, 1, __ATOMIC_RELAXED);
}

__attribute__((noinline)) static unsigned descend(const volatile unsigned *word, unsigned depth) {
  return depth ? descend(word, depth - 1) ^ *word : 0;
}

// CHECK-LABEL: case endless_recursion
KERNEL(endless_recursion) {
  // CHECK-NEXT: offramp: fault: {{.*}} item (0, 0, 0) {{.*}} overflowed its stack
  // CHECK-NEXT: fails: fault
  data[ID] = descend(more, is_wrong ? ~0U : ID ? 1 : 50000);
}

// CHECK-LABEL: case trap
KERNEL(trap) {
  // CHECK-NEXT: fails: kernel 'trap' trapped in group (1, 0, 0), item (2, 0, 0), at {{.*}}accesses.c
  if (is_wrong && ID == ITEMS + 2)
    abort();
}

// Padding, bit-fields, what the C library writes, and its heap.
// CHECK-LABEL: case nothing_wrong
KERNEL(nothing_wrong) {
  static __gpu_local struct padded {
    char tag;
    unsigned low : 3;
    double value;
  } records[ITEMS];
  static __gpu_local int exponents[ITEMS];
  struct padded *own = (struct padded *)&records[ITEM];
  own->tag = 1;
  own->low = 2;
  struct padded copy = *own;
  frexp(ITEM + 1, (int *)&exponents[ITEM]);
  unsigned *block = malloc(sizeof *block);
  *block = ID;
  assert(copy.low == 2 && exponents[ITEM] > 0 && *block == ID);
  assert(__gpu_is_ptr_local(own) && __gpu_is_ptr_private(&copy) && !__gpu_is_ptr_local(data));
  free(block);
}

// CHECK-LABEL: the end
// CHECK: offramp: 127 more like: bounds: {{.*}} 'into_a_neighbour'
