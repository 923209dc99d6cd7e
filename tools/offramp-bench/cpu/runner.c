#include "runner.h"
#include "base/arithmetic.h"

#include <errno.h>
#include <libgen.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

// Every runner chooses the same one.
static void bind_to_one_cpu(void) {
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof cpus, &cpus) != 0)
    errx(EXIT_FAILURE, "sched_getaffinity: %s", strerror(errno));
  for (int cpu = 0; CPU_COUNT(&cpus) > 1; cpu++)
    CPU_CLR(cpu, &cpus);
  if (sched_setaffinity(0, sizeof cpus, &cpus) != 0)
    errx(EXIT_FAILURE, "sched_setaffinity: %s", strerror(errno));
}

static void read_file(char *path, struct job *job) {
  struct stat status;
  FILE *file = fopen(path, "rb");
  char *bytes = file && fstat(fileno(file), &status) == 0 ? calloc(status.st_size + 1, 1) : NULL;
  if (!bytes ||
      (job->file_size = fread(bytes, 1, status.st_size, file)) != (size_t)status.st_size ||
      chdir(dirname(path)) != 0)
    errx(EXIT_FAILURE, "cannot read %s: %s", path, strerror(errno));
  fclose(file);
  job->file = bytes;
}

static void make_inputs(struct job *job) {
  enum { PAGE = 4096 };
  const struct workload *workload = job->workload;
  uint64_t state = 1; // of Knuth's linear congruential generator
  for (; job->array_count < MAX_ARRAYS && workload->arrays[job->array_count].words;) {
    const struct array *array = &workload->arrays[job->array_count];
    uint32_t *words = aligned_alloc(PAGE, round_up(array->words * sizeof *words, PAGE));
    if (!words)
      errx(EXIT_FAILURE, "out of memory");
    for (uint32_t i = 0; i < array->words; i++) {
      state = state * 6364136223846793005U + 1442695040888963407U;
      words[i] = array->fill ? array->fill(i, (uint32_t)(state >> 32), array->limit) : 0;
    }
    job->arrays[job->array_count++] = words;
  }
  while (job->number_count < MAX_NUMBERS && workload->numbers[job->number_count])
    job->number_count++;
  for (size_t side = 0; side < 2; side++)
    job->groups[side] = (uint32_t)divide_up(workload->grid[side], workload->group[side]);
}

// On one core this is the process's CPU time, which other processes cannot add to.
static double now(const struct job *job) {
  struct timespec time;
  clock_gettime(job->is_on_one_core ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double time_launches(const struct job *job, size_t count, bool is_streamed) {
  uint32_t before = *job->arrays[0];
  double start = now(job);
  for (size_t i = 1; i <= count; i++) {
    runtime_launch();
    if (!is_streamed || i == count)
      runtime_sync();
  }
  double each = (now(job) - start) / (double)count;
  if (job->workload == workloads && *job->arrays[0] - before != count)
    errx(EXIT_FAILURE, "%u of %zu launches ran", *job->arrays[0] - before, count);
  return each;
}

int main(int argc, char **argv) {
  static struct job job;
  job.is_small = argc == 6;
  const struct workload *table = job.is_small ? small_workloads : workloads;
  size_t known = job.is_small ? small_workload_count : argc == 5 ? workload_count : 0;
  for (size_t i = 0; i < known; i++) {
    if (strcmp(argv[1], table[i].name) == 0)
      job.workload = &table[i];
  }
  if (!job.workload)
    errx(EXIT_FAILURE, "this is a part of offramp-bench");
  // What a runtime prints must not mix with the replies.
  int output = dup(STDOUT_FILENO);
  FILE *replies = output < 0 ? NULL : fdopen(output, "wb");
  if (!replies || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
    errx(EXIT_FAILURE, "cannot reply: %s", strerror(errno));
  job.is_on_one_core = strcmp(argv[2], "one") == 0;
  if (job.is_on_one_core)
    bind_to_one_cpu();
  read_file(argv[4], &job);
  make_inputs(&job);

  struct runner_greeting greeting = {0};
  runtime_open(&job, &greeting);
  time_launches(&job, 1, false);
  fwrite(&greeting, sizeof greeting, 1, replies);
  fwrite(job.arrays[0], sizeof(uint32_t), job.workload->arrays[0].words, replies);
  for (size_t count; fflush(replies) == 0 && fread(&count, sizeof count, 1, stdin) == 1;) {
    double each = time_launches(&job, count, strcmp(argv[3], "streamed") == 0);
    fwrite(&each, sizeof each, 1, replies);
  }
  _exit(EXIT_SUCCESS); // the runtime's threads are still running
}
