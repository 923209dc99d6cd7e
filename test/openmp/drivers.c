// A program with only CPU images opens no GPU's driver. GPUs that it asks for later come last.
// REQUIRES: amdgpu-sim
// RUN: %{omp-cc} %s -o %t
// RUN: %{run} amdgpu-sim %t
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

int main(void) {
  require_offramp();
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
