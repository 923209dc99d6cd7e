// A client in the manner of those for LLVM 23: it takes the host's device only as a tag for copies.
// RUN: offramp-cc --arch=x86-64-v2,gfx90a -DKERNELS %s -o %t.bin
// RUN: %client -Wno-comment -DOFFRAMP_LLVM_API=23 -I %{build}/include/offramp/offload %s -lstdc++ -o %t
// RUN: %{everywhere} %t host < %t.bin | FileCheck %s --check-prefix=PRINT --implicit-check-not=BACKEND
// RUN: env OFFRAMP_CPU_BACKEND=level_zero %t < %t.bin | FileCheck %s --check-prefixes=CPU,PRINT
// RUN: not env OFFRAMP_CPU_BACKEND=host %t < %t.bin | FileCheck %s --check-prefix=BAD
// RUN: %if amdgpu-sim %{ %{everywhere} %t < %t.bin | FileCheck %s --check-prefixes=AMD,PRINT %}
// RUN: clang -fsyntax-only -Wall -Wextra -Wno-comment -Werror -DOFFRAMP_LLVM_API=23 -DSTREAM='llvm::outs()' \
// RUN:   -I %{build}/include/offramp/offload -isystem %{llvm-include} %s
// RUN: echo '#include <offload/OffloadPrint.hpp>' | clang -x c++ -std=c++11 -pedantic -Wall -Werror \
// RUN:   -fsyntax-only -I %{build}/include/offramp -
// CPU: OL_PLATFORM_BACKEND_LEVEL_ZERO OL_DEVICE_TYPE_CPU 49
// AMD: OL_PLATFORM_BACKEND_AMDGPU OL_DEVICE_TYPE_GPU 49
// BAD: OL_ERRC_INVALID_VALUE: OFFRAMP_CPU_BACKEND is 'host'; it must be level_zero, cuda or amdgpu
// PRINT: OL_SUCCESS (struct ol_dimensions_t){.x = 1, .y = 2, .z = 3} .InitArgs = nullptr
#ifdef KERNELS
#include <gpuintrin.h>
extern "C" __gpu_kernel void square(int *value) { *value *= *value; }
#else

#include <OffloadAPI.h>
#include <OffloadPrint.hpp>
#include <cstdio>
#include <cstdlib>
#include <iostream>

#ifndef STREAM
#define STREAM std::cout
#endif

static char file[1 << 20];
static size_t size, count;
static ol_device_handle_t host, devices[8];

static void check(ol_result_t result) {
  if (result) {
    STREAM << result << ": " << result->Details << "\n";
    exit(1);
  }
}

static ol_platform_backend_t backend_of(ol_device_handle_t device) {
  ol_platform_handle_t platform;
  ol_platform_backend_t backend;
  check(olGetDeviceInfo(device, OL_DEVICE_INFO_PLATFORM, sizeof platform, &platform));
  check(olGetPlatformInfo(platform, OL_PLATFORM_INFO_BACKEND, sizeof backend, &backend));
  return backend;
}

static void run(ol_device_handle_t device) {
  ol_device_type_t type;
  ol_program_handle_t program;
  ol_symbol_handle_t kernel;
  ol_queue_handle_t queue;
  ol_event_handle_t event;
  void *memory;
  int value = 7;
  const size_t sizes[] = {sizeof memory};
  void *arguments[] = {&memory};
  ol_kernel_launch_size_args_t one = {1, {1, 1, 1}, {1, 1, 1}, 0};
  check(olGetDeviceInfo(device, OL_DEVICE_INFO_TYPE, sizeof type, &type));
  check(olCreateProgram(device, file, size, &program));
  check(olGetSymbol(program, "square", OL_SYMBOL_KIND_KERNEL, &kernel));
  check(olCreateQueue(device, &queue));
  check(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, sizeof value, &memory));
  check(olMemcpy(queue, memory, device, &value, host, sizeof value));
  check(olLaunchKernel(queue, device, kernel, &one, nullptr, 1, arguments, sizes));
  check(olMemcpy(queue, &value, host, memory, device, sizeof value));
  check(olCreateEvent(queue, OL_EVENT_FLAGS_NONE, &event));
  check(olSyncEvent(event));
  STREAM << backend_of(device) << " " << type << " " << value << "\n";
}

int main(int argc, char **) {
  size = fread(file, 1, sizeof file, stdin);
  const ol_platform_backend_t only = OL_PLATFORM_BACKEND_HOST;
  ol_init_args_t arguments = OL_INIT_ARGS_INIT;
  arguments.NumPlatforms = argc > 1;
  arguments.Platforms = &only;
  check(olInit(&arguments));
  check(olIterateDevices(
      [](ol_device_handle_t device, void *) {
        (backend_of(device) == OL_PLATFORM_BACKEND_HOST ? host : devices[count++]) = device;
        return true;
      },
      nullptr));
  for (size_t i = 0; i < count; i++)
    run(devices[i]);
  const ol_init_args_t *none = nullptr;
  ol_init_params_t params = {&none};
  STREAM << olShutDown() << " " << ol_dimensions_t{1, 2, 3} << " " << &params << "\n";
}
#endif
