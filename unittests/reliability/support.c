#include "support.h"

#include "basic_kernels.h"

#include <fnmatch.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 300, EXIT_SKIPPED = 77 };

char failure_context[128];

void give_up(const char *file, int line, const char *what, const char *how) {
  fprintf(stderr, "%s:%d: %s %s\n%s\n", file, line, what, how, failure_context);
  _exit(EXIT_FAILURE);
}

void must_give(ol_errc_t code, ol_result_t result, const char *file, int line, const char *call) {
  if ((result ? result->Code : OL_ERRC_SUCCESS) != code)
    give_up(file, line, call, result ? result->Details : "succeeded");
}

static bool add_device(ol_device_handle_t device, void *argument) {
  struct devices *devices = argument;
  devices->host = devices->all[devices->count++] = device;
  return devices->count < sizeof devices->all / sizeof *devices->all;
}

ol_result_t list_devices(struct devices *out_devices) {
  out_devices->count = 0;
  return olIterateDevices(add_device, out_devices);
}

ol_result_t load_kernel(ol_device_handle_t device, const char *name,
                        ol_program_handle_t *out_program, ol_symbol_handle_t *out_kernel) {
  ol_result_t result = olCreateProgram(device, basic_kernels, basic_kernels_size, out_program);
  return result ? result : olGetSymbol(*out_program, name, OL_SYMBOL_KIND_KERNEL, out_kernel);
}

ol_result_t multiply_add(ol_queue_handle_t queue, ol_device_handle_t device,
                         ol_symbol_handle_t kernel, uint32_t *values, uint32_t count,
                         uint32_t factor, uint32_t addend) {
  struct {
    uint32_t *values, count, factor, addend;
  } arguments = {values, count, factor, addend};
  ol_kernel_launch_size_args_t grid = {
      1, {(count + 63) / 64, 1, 1}, {count < 64 ? count : 64, 1, 1}, 0};
  return olLaunchKernel(queue, device, kernel, &arguments, sizeof arguments, &grid);
}

void post(void *semaphore) { sem_post(semaphore); }

void take(void *semaphore) {
  while (sem_wait(semaphore) != 0)
    continue;
}

void skip_test(const char *why) {
  printf("skipped, since %s: ", why);
  exit(EXIT_SKIPPED);
}

int run_each_in_a_process(const struct named_test *tests, size_t count, const char *pattern) {
  int passed = 0, failed = 0;
  for (const struct named_test *test = tests; test < tests + count; test++) {
    if (pattern && fnmatch(pattern, test->name, 0) != 0)
      continue;
    fflush(NULL);
    pid_t child = fork();
    MUST(child >= 0);
    if (!child) {
      alarm(PATIENCE_SECONDS);
      test->run();
      exit(EXIT_SUCCESS);
    }
    int status = 0;
    MUST(waitpid(child, &status, 0) == child);
    if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SKIPPED) {
      puts(test->name);
      continue;
    }
    printf("%s %s\n", status ? "FAILED" : "ok    ", test->name);
    ++*(status ? &failed : &passed);
  }
  printf("%d passed, %d failed\n", passed, failed);
  return failed || !passed;
}
