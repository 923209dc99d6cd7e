// The trace has liboffload's format, and is on whenever its variable is set.
// RUN: %client %s -o %t
// RUN: env OFFLOAD_TRACE=0 %t 2>&1 | FileCheck --strict-whitespace %s
// RUN: env OFFLOAD_TRACE= %t 2>&1 | FileCheck --strict-whitespace %s
// RUN: %t 2>&1 | count 0
#include <offload/OffloadAPI.h>

int main(void) {
  // CHECK: ---> olInit()-> OL_SUCCESS
  olInit();
  ol_device_handle_t host;
  olGetDevices(NULL, OL_DEVICE_TYPE_HOST, 1, &host, NULL);

  // CHECK: ---> olGetDeviceInfo(.Device = 0x{{[0-9a-f]+}}, .PropName = OL_DEVICE_INFO_TYPE,
  // CHECK-SAME: .PropSize = 4, .PropValue = 0x{{[0-9a-f]+}} (OL_DEVICE_TYPE_HOST))-> OL_SUCCESS
  ol_device_type_t type;
  olGetDeviceInfo(host, OL_DEVICE_INFO_TYPE, sizeof type, &type);

  // CHECK-NEXT: ---> olLaunchKernel(.Queue = nullptr, {{.*}} .ArgumentsSize = 0,
  // CHECK-SAME: ((struct ol_kernel_launch_size_args_t){.Dimensions = 1,
  // CHECK-SAME: .NumGroups = (struct ol_dimensions_t){.x = 1, .y = 2, .z = 3},
  // CHECK-SAME: .DynSharedMemory = 7}))-> OL_ERRC_INVALID_NULL_HANDLE
  // CHECK-NEXT: {{^}}     *Error Details* validation failure: NULL == Kernel {{$}}
  olLaunchKernel(NULL, host, NULL, NULL, 0,
                 &(ol_kernel_launch_size_args_t){1, {1, 2, 3}, {4, 5, 6}, 7});

  // CHECK-NEXT: .Name = 0x{{[0-9a-f]+}} (two\x0alines %s), .Kind = unknown enumerator,
  olGetSymbol(NULL, "two\nlines %s", 9, NULL);

  // CHECK: ---> olShutDown()-> OL_SUCCESS
  return olShutDown() != OL_SUCCESS;
}
