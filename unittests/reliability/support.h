// What the reliability tests share. They start and stop the runtime themselves.
#pragma once

#include <offload/OffloadAPI.h>
#include <stdio.h>
#include <stdlib.h>

// Ends the test at once, from any thread.
#define MUST(condition)                                                                            \
  ((condition) ? (void)0 : give_up(__FILE__, __LINE__, #condition, "is false"))
#define OK(call) must_give(OL_ERRC_SUCCESS, call, __FILE__, __LINE__, #call)
#define FAILS(code, call) must_give(OL_ERRC_##code, call, __FILE__, __LINE__, #call)
_Noreturn void give_up(const char *file, int line, const char *what, const char *how);
void must_give(ol_errc_t code, ol_result_t result, const char *file, int line, const char *call);
// Printed with a failure, such as the seed.
extern char failure_context[128];

struct devices {
  ol_device_handle_t all[16], host;
  size_t count;
};
ol_result_t list_devices(struct devices *out_devices);

// Loads conformance/kernels/basic.c and count_groups.c, and finds one of their kernels.
ol_result_t load_kernel(ol_device_handle_t device, const char *name,
                        ol_program_handle_t *out_program, ol_symbol_handle_t *out_kernel);
// values[i] = values[i] * factor + addend
ol_result_t multiply_add(ol_queue_handle_t queue, ol_device_handle_t device,
                         ol_symbol_handle_t kernel, uint32_t *values, uint32_t count,
                         uint32_t factor, uint32_t addend);

// Host functions over a semaphore.
void post(void *semaphore);
void take(void *semaphore);

struct named_test {
  const char *name;
  void (*run)(void);
};
#define NAMED(test) {#test, test}
_Noreturn void skip_test(const char *why);
// Runs each test whose name matches `pattern` in a process of its own, which must exit with 0 in
// time.
int run_each_in_a_process(const struct named_test *tests, size_t count, const char *pattern);
