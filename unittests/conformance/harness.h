// The conformance suite: tests of the public API that run once on every device found.
#pragma once

// clang-format off
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <cmocka.h>
// clang-format on

#include <offload/OffloadAPI.h>
#include <semaphore.h>

// Defines a test, named for the promise that it checks.
#define TEST(name)                                                                                 \
  static void name(void **state);                                                                  \
  __attribute__((constructor)) static void add_##name(void) { add_test(#name, name); }             \
  static void name(__attribute__((unused)) void **state)
void add_test(const char *name, CMUnitTestFunction test);

// The device under test, and a queue on it that is new for each test and must end without a
// failure.
extern ol_device_handle_t device;
extern ol_platform_backend_t backend;
extern ol_queue_handle_t queue;
// Every device, the host last.
extern ol_device_handle_t devices[], host;
extern size_t device_count;

#define OK(call) check_result(call, OL_ERRC_SUCCESS, NULL, #call, __FILE__, __LINE__)
// The call fails with this code, and its details have this text in them.
#define FAILS(code, text, call) check_result(call, OL_ERRC_##code, text, #call, __FILE__, __LINE__)
void check_result(ol_result_t result, ol_errc_t code, const char *text, const char *call,
                  const char *file, int line);

#define SKIP(...)                                                                                  \
  do {                                                                                             \
    print_message("skipped: " __VA_ARGS__);                                                        \
    print_message("\n");                                                                           \
    skip();                                                                                        \
  } while (0)

// For a test of when blocks are reused, or of a pool's exact size.
void skip_in_checking_mode(void);

// The value of a query: INFO(uint32_t, olGetDeviceInfo, device, OL_DEVICE_INFO_VENDOR_ID).
#define INFO(type, query, subject, name)                                                           \
  __extension__({                                                                                  \
    type info_value;                                                                               \
    OK(query(subject, name, sizeof(type), (void *)&info_value));                                   \
    info_value;                                                                                    \
  })

// Allocates on the device under test, until the end of the test.
void *allocate(ol_alloc_type_t type, size_t size);

// Reads a file that lies beside the test program, until the end of the test.
const void *read_test_file(const char *name, size_t *out_size);
// Loads the suite's kernel file anew. The caller destroys the program.
ol_program_handle_t load_kernels(ol_device_handle_t on);
static inline ol_symbol_handle_t symbol_of(ol_program_handle_t program, const char *name,
                                           ol_symbol_kind_t kind) {
  ol_symbol_handle_t symbol = NULL;
  OK(olGetSymbol(program, name, kind, &symbol));
  return symbol;
}
// A kernel of the suite's file, which is loaded once for each device.
ol_symbol_handle_t kernel_on(ol_device_handle_t on, const char *name);
static inline ol_symbol_handle_t kernel(const char *name) { return kernel_on(device, name); }
static inline ol_kernel_launch_size_args_t grid(uint32_t groups, uint32_t items) {
  return (ol_kernel_launch_size_args_t){1, {groups, 1, 1}, {items, 1, 1}, 0};
}

// Blocks a queue with a host function, until the gate is opened or the test ends.
struct gate {
  sem_t entered, opened;
};
struct gate *block_queue(ol_queue_handle_t blocked);
void open_gate(struct gate *gate);

// Waits for a semaphore, and fails the test if that takes far too long.
void await(sem_t *semaphore);

// Runs `body` on `count` threads at once. cmocka cannot fail on other threads, so a body returns
// NULL or what went wrong.
void on_threads(size_t count, const char *(*body)(size_t index, void *argument), void *argument);
#define REQUIRE(condition)                                                                         \
  do {                                                                                             \
    if (!(condition))                                                                              \
      return #condition;                                                                           \
  } while (0)
#define REQUIRE_OK(call)                                                                           \
  do {                                                                                             \
    ol_result_t required = (call);                                                                 \
    if (required)                                                                                  \
      return required->Details;                                                                    \
  } while (0)
