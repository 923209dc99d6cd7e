// RUN: %client %{launcher} -o %t.launch
// RUN: offramp-cc --arch=x86-64 %s -o %t
#include <array>
#include <gpuintrin.h>

// Where the C++ library would throw, the kernel traps and the process lives on.
// RUN: %t.launch %t look_up 1 3 | grep -x 'values: 7 8 9'
// RUN: not %t.launch %t look_up 1 4 | grep "'look_up' trapped in group (0, 0, 0), item (3, 0, 0)"
extern "C" __gpu_kernel void look_up(int *values) {
  std::array<int, 3> table = {7, 8, 9};
  values[__gpu_thread_id(0)] = table.at(values[__gpu_thread_id(0)]);
}

// __bf16 has eight bits. A tie goes to the even neighbour, but what is just past a tie does not.
// RUN: %t.launch %t round_floats 1 4 | grep -x 'values: 256 256 258 260'
// RUN: %t.launch %t round_doubles 1 4 | grep -x 'values: 256 258 258 260'
extern "C" __gpu_kernel void round_floats(int *values) {
  values[__gpu_thread_id(0)] = (int)(__bf16)(256.0F + (float)values[__gpu_thread_id(0)]);
}
extern "C" __gpu_kernel void round_doubles(int *values) {
  values[__gpu_thread_id(0)] = (int)(__bf16)(256 + 1e-10 + values[__gpu_thread_id(0)]);
}

// Subnormal numbers stay, also where the CPU has a conversion that would flush them.
// RUN: offramp-cc --arch=host %s -o %t.host
// RUN: %t.launch %t.host round_subnormals 1 4 | grep -x 'values: 0 2 3 4'
extern "C" __gpu_kernel void round_subnormals(int *values) {
  int value = values[__gpu_thread_id(0)];
  __bf16 scaled = (__bf16)((float)value * 0x1.6p-133F);
  __atomic_fetch_add(&scaled, (__bf16)(value == 1 ? 0x1p-133F : 0), __ATOMIC_RELAXED);
  values[__gpu_thread_id(0)] = __builtin_bit_cast(unsigned short, scaled);
}
