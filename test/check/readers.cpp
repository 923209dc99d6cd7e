// A copy that reads beside a kernel races only with the pointers that the kernel writes through,
// also where it keeps them in objects and arrays.
// RUN: %client %S/Inputs/read_beside.c -o %t
// RUN: offramp-cc --arch=host %s -o %t.bin
// RUN: env OFFRAMP_CHECK=1 %S/Inputs/run-cases %t %s %t.bin right | FileCheck %s
// RUN: %if amdgpu-sim %{ offramp-cc --arch=gfx90a %s -o %t.amd %}
// RUN: %if amdgpu-sim %{ env OFFRAMP_CHECK=1 amdgpu-sim %S/Inputs/run-cases %t %s %t.amd right | FileCheck %s %}
#include "Inputs/kernel.h"

template <class T> struct view {
  view(T *first, unsigned long count) : first(first), count(count) {}
  T &operator[](unsigned long i) const { return first[i % count]; }
  view tail() const { return {first + 1, count - 1}; }
  T *first;
  unsigned long count;
};

// CHECK: in_views: data is written, more is read
KERNEL(in_views) {
  view<unsigned> out(data, WORDS);
  view<const unsigned> in(more, WORDS);
  out[ITEM] = in[ITEM];
}

static void assign(view<unsigned> out, view<const unsigned> in) { out[ITEM] = in[ITEM]; }

// CHECK: in_copies_of_views: data is read, more is written
KERNEL(in_copies_of_views) {
  view<unsigned> whole(more, WORDS);
  assign(whole.tail(), view<const unsigned>(data, WORDS).tail());
}

// CHECK: in_arrays: data is written, more is read
KERNEL(in_arrays) {
  unsigned *out[] = {data, data + ITEMS}, *in[] = {more, more + ITEMS};
  out[is_wrong][ITEM] = in[is_wrong][ITEM];
}

// CHECK: in_lambdas: data is written, more is read
KERNEL(in_lambdas) {
  auto get = [&] { return more[ITEM]; };
  auto put = [&](unsigned value) { data[ITEM] = value; };
  put(get());
}

// Anything may happen to one that has left the kernel.
// CHECK: in_global_memory: data is written, more is written
KERNEL(in_global_memory) { ((unsigned **)data)[ITEM] = more; }
