// A function that is called through a pointer may trap. It returns its result if it does not, and
// fails the command if it does.
// RUN: %client %{launcher} -o %t.launch
// RUN: offramp-cc --arch=host %s -o %t
// RUN: offramp-cc --arch=host -O0 %s -o %t.O0
// RUN: %t.launch %t scale 1 4 | grep -x 'values: 0 3 4 9'
// RUN: %t.launch %t.O0 scale 1 4 | grep -x 'values: 0 3 4 9'
// RUN: not %t.launch %t scale 1 5 2>&1 | FileCheck %s
// RUN: not %t.launch %t.O0 scale 1 5 2>&1 | FileCheck %s
// CHECK: item (4, 0, 0): assertion failed: value < 4
// CHECK: error: {{.*}}trap
#include <assert.h>
#include <gpuintrin.h>

struct Doubler {
  virtual int apply(int value) const {
    assert(value < 4);
    return 2 * value;
  }
};
struct Tripler : Doubler {
  int apply(int value) const override { return 3 * value; }
};
static const Doubler doubler;
static const Tripler tripler;
const Doubler *scalers[] = {&doubler, &tripler};

// It has the type of the function through which an image finds its thread's state.
static void *wait_for_others() {
  __gpu_sync_threads();
  return nullptr;
}
void *(*waiter)() = wait_for_others;

extern "C" __gpu_kernel void scale(int *values) {
  unsigned item = __gpu_thread_id(0);
  values[item] = scalers[item % 2]->apply(values[item]);
  waiter();
}
