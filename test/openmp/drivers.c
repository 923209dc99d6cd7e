// A program opens only the drivers that it has images for. GPUs that it asks for later come last.
// REQUIRES: amdgpu-sim
// RUN: %{omp-cc} %s -o %t
// RUN: %{run} amdgpu-sim %t

// RUN: %{omp-amd} %s -o %t-amd
// RUN: %{run} LD_DEBUG=libs amdgpu-sim %t-amd only-amd 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=libcuda
// CHECK: find library=libhsa-runtime64.so.1
#include "check.h"

void __tgt_init_all_rtls(void);

static int is_driver_open(void) {
  return dlopen("libhsa-runtime64.so.1", RTLD_LAZY | RTLD_NOLOAD) != NULL;
}

static int number_in_region(void) {
  int number = -1;
#pragma omp target device(0) map(from : number)
  number = omp_get_device_num();
  return number;
}

int main(int argc, char **argv) {
  (void)argv;
  require_offramp();
  if (argc > 1)
    return number_in_region();
  EXPECT(omp_get_num_devices() == 1);
  EXPECT(number_in_region() == 0);
  EXPECT(!is_driver_open());

  __tgt_init_all_rtls();
  EXPECT(is_driver_open());
  EXPECT(omp_get_num_devices() == 3);
  EXPECT(number_in_region() == 0);
  EXPECT(strstr(omp_get_uid_from_device(1), "AMDGPU"));
  EXPECT(strstr(omp_get_uid_from_device(2), "AMDGPU"));
}
