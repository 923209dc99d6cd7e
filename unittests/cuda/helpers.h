// What the CUDA tests share. They call the driver as an application would, beside Offramp.
#pragma once

#include "basic.h"
#include "stand_in/stand_in.h"

#include <cudaTypedefs.h>
#include <stdbool.h>

// A test that is skipped on the other backends' devices.
#define CUDA_TEST(name)                                                                            \
  static void run_##name(void);                                                                    \
  TEST(name) {                                                                                     \
    if (backend != OL_PLATFORM_BACKEND_CUDA)                                                       \
      SKIP("this is not a CUDA device");                                                           \
    driver_use(NULL);                                                                              \
    run_##name();                                                                                  \
  }                                                                                                \
  static void run_##name(void)

// Calls cuNAME as it was in a release. DRIVER also expects success.
#define DRIVER_STATUS(name, release, ...)                                                          \
  ((PFN_cu##name##_v##release)driver_function("cu" #name, release))(__VA_ARGS__)
#define DRIVER(...) assert_int_equal(DRIVER_STATUS(__VA_ARGS__), CUDA_SUCCESS)
void *driver_function(const char *name, int release);
// A symbol of libcuda.so.1, or NULL.
void *driver_symbol(const char *name);

// Makes a device's primary context current, or with NULL none.
CUcontext driver_use(ol_device_handle_t used);

bool is_stand_in(void);
// Calls one of stand_in.h's functions.
#define STAND_IN(name) ((__typeof__(&stand_in_##name))driver_symbol("stand_in_" #name))
void need_stand_in(void);
// Skips the test on the stand-in, which cannot do `what`.
void need_real_gpu(const char *what);

// Loads offramp-cuda-tests.FORMAT. Skips the test if that is not built or is not for the device.
ol_program_handle_t load_image(const char *format);
const void *read_image(const char *format, size_t *out_size);
ol_symbol_handle_t kernel_of(ol_program_handle_t program, const char *name);
void *variable_of(ol_program_handle_t program, const char *name);
ol_result_t count_symbols(ol_program_handle_t program, ol_symbol_kind_t kind, size_t *out_count);
// The same, and expects success.
size_t symbol_count(ol_program_handle_t program, ol_symbol_kind_t kind);

// Keeps a queue's stream busy with a kernel, until `*flag` is set.
uint32_t *keep_busy(ol_queue_handle_t busy);
static inline void set_flag(uint32_t *flag) { __atomic_store_n(flag, 1, __ATOMIC_RELEASE); }

// Runs `scenario` in a new process, with `settings` such as "NAME=value" in its environment.
// Offramp has started there, with the same device under test, and is shut down afterwards. The test
// fails if the scenario does. Returns what the process printed.
#define IN_NEW_PROCESS(settings, scenario) in_new_process(__func__, settings, scenario)
const char *in_new_process(const char *function, const char *settings, void (*scenario)(void));
