// The runner for Offramp. Its file is a kernel file.
#include "runner.h"

#include <offload/OffloadAPI.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static ol_device_handle_t host;
static ol_queue_handle_t queue;
static ol_symbol_handle_t kernel;
static ol_kernel_launch_size_args_t shape;
static char arguments[MAX_ARRAYS * sizeof(void *) + MAX_NUMBERS * sizeof(uint32_t)];
static size_t argument_size;

static void check(ol_result_t result) {
  if (result)
    errx(EXIT_FAILURE, "%s", result->Details);
}

void runtime_open(const struct job *job, struct runner_greeting *out_greeting) {
  const struct workload *workload = job->workload;
  ol_program_handle_t program;
  check(olInit());
  check(olGetDevices(NULL, OL_DEVICE_TYPE_HOST, 1, &host, NULL));
  check(olCreateQueue(host, &queue));
  check(olCreateProgram(host, job->file, job->file_size, &program));
  check(olGetSymbol(program, workload->name, OL_SYMBOL_KIND_KERNEL, &kernel));
  shape = (ol_kernel_launch_size_args_t){
      2, {job->groups[0], job->groups[1], 1}, {workload->group[0], workload->group[1], 1}, 0};
  char *end = mempcpy(arguments, (const void *)job->arrays, job->array_count * sizeof(void *));
  end = mempcpy(end, workload->numbers, job->number_count * sizeof(uint32_t));
  argument_size = (size_t)(end - arguments);
  snprintf(out_greeting->runtime, sizeof out_greeting->runtime, "Offramp");
}

void runtime_launch(void) {
  check(olLaunchKernel(queue, host, kernel, arguments, argument_size, &shape));
}

void runtime_sync(void) { check(olSyncQueue(queue)); }
