// What the environment variables show and choose.
// RUN: %{omp-cc} %s -o %t
// RUN: %{run} %t 2>&1 | count 0
#include "check.h"

// RUN: %{run} LIBOMPTARGET_INFO=-1 %t 2>&1 | FileCheck --check-prefix=ALL %s
// RUN: %{run} LIBOMPTARGET_INFO=0x10 %t 2>&1 | FileCheck --check-prefix=LAUNCH %s
// RUN: %{run} OFFRAMP_PROFILE=%t.json %t
// RUN: FileCheck --check-prefix=PROFILE %s < %t.json
static void add_one(void) {
  int values[4] = {0}, step = 1;
#pragma omp target map(values)
  values[0] += step;
  // ALL: offramp: {{.*}}environment.c:[[@LINE-2]]:1: info: device 0: target region
  // ALL-DAG: tofrom: 'values', 16 bytes
  // ALL-DAG: firstprivate: 'step', 4 bytes, implicit
  // ALL: device 0: mapped 'values', 16 bytes {{.*}} count 1
  // ALL-NEXT: device 0: copying 'values', 16 bytes, to the device
  // ALL-NEXT: device 0: launching __omp_offloading_{{.*}}add_one
  // ALL-NEXT: device 0: copying 'values', 16 bytes, from the device
  // ALL-NEXT: device 0: unmapped 'values'
  // ALL-NEXT: device 0: nothing is mapped
  // LAUNCH-NOT: copying
  // LAUNCH: environment.c:[[@LINE-12]]:1: info: device 0: launching
  // LAUNCH-NOT: copying
  // PROFILE-DAG: olMemcpy{{.*}}add_one{{.*}}environment.c{{.*}}[[@LINE-14]]
  // PROFILE-DAG: olLaunchKernel{{.*}}add_one{{.*}}environment.c{{.*}}[[@LINE-15]]
  EXPECT(values[0] == 1);
}

// RUN: %{run} LIBOMPTARGET_INFO=lots LIBOMPTARGET_TREAT_ATTACH_AUTO_AS_ALWAYS=maybe %t 2>&1 \
// RUN:   | FileCheck --check-prefix=BAD %s
// BAD: warning: ignoring LIBOMPTARGET_INFO='lots': it must be a whole number
// BAD: warning: ignoring LIBOMPTARGET_TREAT_ATTACH_AUTO_AS_ALWAYS='maybe': it must be true or false

// RUN: %{run} LIBOMPTARGET_TREAT_ATTACH_AUTO_AS_ALWAYS=true %t attach
static void attach_what_is_already_there(void) {
  int value = 0, *pointer = &value;
#pragma omp target data map(value, pointer)
#pragma omp target data map(pointer[0 : 1])
  EXPECT(device_pointer(&pointer) == mapped(&value));
}

int main(int argc, char **argv) {
  (void)argv;
  require_offramp();
  add_one();
  if (argc > 1)
    attach_what_is_already_there();
}
