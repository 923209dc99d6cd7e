// Mapping and bare kernels on two simulated AMD GPUs, which are numbered before the CPU.
// REQUIRES: amdgpu-sim
// DEFINE: %{gpu} = -nogpulib -mcode-object-version=5 \
// DEFINE:   -Xopenmp-target=amdgcn-amd-amdhsa -march=gfx90a
// RUN: clang %{omp-flags} -fopenmp-targets=x86_64-pc-linux-gnu,amdgcn-amd-amdhsa %{gpu} %s \
// RUN:   %{omp-link} -o %t
// RUN: %{run} LIBOMPTARGET_INFO=16 amdgpu-sim %t 2>&1 | FileCheck %s
// CHECK: device 0: launching {{.*}} with 6 teams of 8 threads in bare mode
// CHECK: device 1: launching {{.*}} with 6 teams of 8 threads in bare mode
// CHECK: done

// In the checking mode the first kernel would be a fill with poison.
// RUN: not --crash %{run} OFFRAMP_CHECK=0 amdgpu-sim --memory-fault=1 %t 2>&1 \
// RUN:   | FileCheck --check-prefix=FAULT %s
// Whichever of the construct's commands comes next may be the one to learn of it.
// FAULT: amdgpu.c:{{[0-9]+}}:1: error: {{.*}} device 0
// FAULT: the GPU had a memory fault

// RUN: not --crash %{run} OMP_TARGET_OFFLOAD=mandatory ONEAPI_DEVICE_SELECTOR='*:gpu' \
// RUN:   amdgpu-sim %t unified 2>&1 | FileCheck --check-prefix=UNIFIED %s
// UNIFIED: warning: leaving out gfx90a: the program requires unified_shared_memory, and the device
// UNIFIED: error: OMP_TARGET_OFFLOAD is mandatory, but there is no device to offload to
// UNIFIED: The program has an image for an AMD GPU.

// RUN: not --crash %{run} amdgpu-sim %t unified late 2>&1 | FileCheck --check-prefix=LATE %s
// LATE: error: device 0 (gfx90a) is already in use, but now the program requires unified_shared

// RUN: %{run} LIBOMPTARGET_STACK_SIZE=0x10000000000 amdgpu-sim %t 2>&1 \
// RUN:   | FileCheck --check-prefix=STACK %s
// STACK: warning: ignoring LIBOMPTARGET_STACK_SIZE on device 0:
// STACK: done
#include <omp.h>

#ifdef __AMDGCN__
#define ID(kind, axis) __builtin_amdgcn_##kind##_id_##axis()
#else
#define ID(kind, axis) 0
#include "check.h"
void __tgt_register_requires(long flags);
#endif

struct span {
  int length, *data;
};

int offset = 1000;
#pragma omp declare target enter(offset)

// Each of 3 x 2 teams of 4 x 2 threads changes one element.
void add_indexes(int device, struct span *s) {
  int scale[2] = {0, 2};
#pragma omp target teams ompx_bare num_teams(3, 2) thread_limit(4, 2) device(device)               \
    map(s[0 : 1], s->data[0 : 48]) firstprivate(scale)
  {
    int i = (ID(workgroup, y) * 3 + ID(workgroup, x)) * 8 + ID(workitem, y) * 4 + ID(workitem, x);
    s->data[i] += i * scale[1] + offset + s->length;
  }
}

#ifndef __AMDGCN__
int main(int argc, char **argv) {
  (void)argv;
  int data[48] = {0};
  struct span s = {48, data};
  if (argc > 2)
    require_offramp();
  if (argc > 1)
    __tgt_register_requires(8);
  add_indexes(omp_get_default_device() - (argc > 1), &s);
  require_offramp();
  EXPECT(omp_get_num_devices() == 3 && !strcmp(omp_get_uid_from_device(2), "HOST"));
  for (int i = 0; i < 48; i++)
    EXPECT(data[i] == 2 * i + 1048 && s.data == data);

  // Each GPU has its own variables and mappings.
  offset = 0;
#pragma omp target update to(offset) device(1)
#pragma omp target data map(data) device(1)
  {
    EXPECT(omp_target_is_present(data, 1) && !omp_target_is_present(data, 0));
    add_indexes(1, &s);
    EXPECT(data[47] == 1142);
#pragma omp target update from(data[1 : 24 : 2]) device(1)
    EXPECT(data[46] == 1140 && data[47] == 1284);
    EXPECT(!omp_target_memcpy(omp_get_mapped_ptr(data, 1), omp_get_mapped_ptr(&offset, 0),
                              sizeof(int), 0, 0, 1, 0));
  }
  EXPECT(data[0] == 1000 && data[46] == 1280);
  EXPECT(!omp_target_is_accessible(data, sizeof data, 0));

  omp_interop_t object = omp_interop_none;
#pragma omp interop init(target : object) device(1)
  EXPECT(!strcmp(omp_get_interop_str(object, omp_ipr_fr_name, NULL), "hsa"));
  EXPECT(omp_get_interop_ptr(object, omp_ipr_device, NULL));
#pragma omp interop destroy(object)
  fputs("done\n", stderr);
}
#endif
