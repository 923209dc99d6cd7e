// The CPU rows, each against the fastest of the OpenCL runtimes that are installed. Every side is a
// runner, and the sides' outputs must agree.
#include "../bench.h"
#include "base/macros.h"
#include "runner.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

//===-- The rows ----------------------------------------------------------------------------===//

enum kind { STREAMED, SYNCED, KERNEL, MEAN };

struct cpu_row {
  struct row row;
  char name[64];
  const struct workload *workload;
  enum kind kind;
  bool is_on_one_core;
};

// Each half has its launch rows, its kernels and their mean. False after the last row.
static bool describe_row(size_t index, struct cpu_row *out) {
  size_t half = workload_count + 2;
  bool is_on_one_core = index >= half;
  // On one core, nothing could run a launch while the next is made.
  size_t place = is_on_one_core ? index - half + 1 : index;
  if (place >= half)
    return false;
  enum kind kind = place < KERNEL ? (enum kind)place : place < half - 1 ? KERNEL : MEAN;
  const struct workload *workload = &workloads[kind == KERNEL ? place - 1 : 0];
  const char *names[] = {"launch, streamed", "launch + sync", workload->name, "geometric mean"};
  double goals[] = {0.1, is_on_one_core ? 0.3 : 0.1, 1.15, 0.5};
  *out = (struct cpu_row){.row = {.name = out->name, .peer = "the best peer", .goal = goals[kind]},
                          .workload = workload,
                          .kind = kind,
                          .is_on_one_core = is_on_one_core};
  snprintf(out->name, sizeof out->name, "%s: %s", is_on_one_core ? "one core" : "cpu", names[kind]);
  return true;
}

static const struct row *row_at(size_t index) {
  static struct cpu_row row;
  return describe_row(index, &row) ? &row.row : NULL;
}

//===-- Runners -----------------------------------------------------------------------------===//

struct runner {
  pid_t process;
  FILE *requests, *replies;
  struct runner_greeting greeting;
  uint32_t *output;
};

// `input` and `output` become the child's standard streams.
static pid_t spawn(char *const *arguments, int input, int output) {
  pid_t process = 0;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO) ||
      posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) ||
      posix_spawn(&process, arguments[0], &actions, NULL, arguments, environ))
    die("cannot run %s", arguments[0]);
  posix_spawn_file_actions_destroy(&actions);
  return process;
}

// Returns its status, as `waitpid` gives it.
static int runner_stop(const struct runner *runner) {
  int status = 0;
  fclose(runner->requests);
  fclose(runner->replies);
  waitpid(runner->process, &status, 0);
  free(runner->output);
  return status;
}

// If this fails, the runner must still be stopped.
static bool runner_start(struct runner *runner, const struct cpu_row *row, const char *runtime,
                         char *file) {
  char program[PATH_MAX];
  find_helper(program, runtime);
  int requests[2], replies[2];
  if (pipe2(requests, O_CLOEXEC) || pipe2(replies, O_CLOEXEC))
    die("cannot make a pipe");
  char *arguments[] = {program,
                       (char *)row->workload->name,
                       row->is_on_one_core ? "one" : "all",
                       row->kind == STREAMED ? "streamed" : "synced",
                       file,
                       NULL};
  size_t words = row->workload->arrays[0].words;
  *runner = (struct runner){.process = spawn(arguments, requests[0], replies[1]),
                            .requests = fdopen(requests[1], "wb"),
                            .replies = fdopen(replies[0], "rb"),
                            .output = must_allocate(words * sizeof(uint32_t))};
  close(requests[0]);
  close(replies[1]);
  if (!runner->requests || !runner->replies)
    die("out of memory");
  return fread(&runner->greeting, sizeof runner->greeting, 1, runner->replies) == 1 &&
         fread(runner->output, sizeof(uint32_t), words, runner->replies) == words;
}

static double runner_measure(void *state, size_t count) {
  struct runner *runner = state;
  double each;
  if (fwrite(&count, sizeof count, 1, runner->requests) != 1 || fflush(runner->requests) != 0 ||
      fread(&each, sizeof each, 1, runner->replies) != 1)
    die("%s failed", runner->greeting.runtime);
  return each;
}

static void find_source(char out_path[PATH_MAX], const struct workload *workload) {
  snprintf(out_path, PATH_MAX, "%s/libexec/offramp/offramp-bench-kernels/%s.c", settings.prefix,
           workload->name);
}

// With no `folder` of kernel files, it compiles the source now, for this CPU, as the peers do.
static void start_offramp(struct runner *runner, const struct cpu_row *row, const char *folder) {
  char file[PATH_MAX];
  int compiled = folder ? -1 : memfd_create("kernel", 0);
  if (folder) {
    snprintf(file, sizeof file, "%s/%s.bin", folder, row->workload->name);
  } else {
    char compiler[PATH_MAX], source[PATH_MAX];
    snprintf(compiler, sizeof compiler, "%s/bin/offramp-cc", settings.prefix);
    find_source(source, row->workload);
    char *arguments[] = {compiler, "--arch=host", source, "-o", "-", NULL};
    int status = 0;
    if (waitpid(spawn(arguments, STDIN_FILENO, compiled), &status, 0) < 0 || status)
      die("cannot compile %s", source);
    snprintf(file, sizeof file, "/proc/self/fd/%d", compiled);
  }
  if (!runner_start(runner, row, "offramp", file))
    die("Offramp cannot run %s", folder ? file : row->workload->name);
  if (!folder)
    close(compiled);
}

//===-- Peers -------------------------------------------------------------------------------===//

// The files by which OpenCL's loader finds runtimes.
static glob_t vendors;

static void find_vendors(void) {
  const char *folder = getenv("OCL_ICD_VENDORS");
  char pattern[PATH_MAX];
  char *absolute = realpath(folder ? folder : "/etc/OpenCL/vendors", NULL);
  snprintf(pattern, sizeof pattern, "%s/*.icd", absolute ? absolute : "/dev/null");
  glob(pattern, 0, NULL, &vendors);
  free(absolute);
}

// Starts those that can run the row, and returns their number.
static size_t start_peers(struct runner *peers, const struct cpu_row *row) {
  if (settings.rival_files) {
    start_offramp(peers, row, settings.rival_files);
    snprintf(peers->greeting.runtime, sizeof peers->greeting.runtime, "the other kernel file");
    return 1;
  }
  char source[PATH_MAX];
  find_source(source, row->workload);
  size_t count = 0;
  for (size_t i = 0; i < vendors.gl_pathc && count < MAX_SIDES - 1; i++) {
    setenv("OCL_ICD_VENDORS", vendors.gl_pathv[i], true);
    if (runner_start(&peers[count], row, "opencl", source))
      count++;
    else if (runner_stop(&peers[count]) != W_EXITCODE(RUNNER_HAS_NO_DEVICE, 0))
      complain("%s is left out of '%s', which it cannot run", vendors.gl_pathv[i], row->name);
  }
  return count;
}

// A peer is taken to be the wrong one only if another agrees with us.
static size_t keep_right_peers(struct runner *runners, size_t count, const struct cpu_row *row) {
  size_t kept = 1;
  for (size_t i = 1; i < count; i++) {
    if (outputs_agree(row->workload, runners[0].output, runners[i].output)) {
      runners[kept++] = runners[i];
    } else {
      complain("%s gives another result in '%s'", runners[i].greeting.runtime, row->name);
      runner_stop(&runners[i]);
    }
  }
  if (kept == 1)
    die("wrong result: no peer agrees with ours");
  return kept;
}

//===-- Measuring ---------------------------------------------------------------------------===//

// Returns the ratio, or 0 if there is no peer.
static double compare_with_best(struct cpu_row *row) {
  struct runner runners[MAX_SIDES];
  size_t count = 1 + start_peers(runners + 1, row);
  if (count == 1) {
    skip(&row->row, "there is no OpenCL runtime for the CPU; see OCL_ICD_VENDORS in --help");
    return 0;
  }
  show_progress(&row->row);
  start_offramp(runners, row, settings.kernel_files);
  count = keep_right_peers(runners, count, row);
  struct contender sides[MAX_SIDES];
  struct summary times[MAX_SIDES];
  for (size_t i = 0; i < count; i++)
    sides[i] = (struct contender){runner_measure, &runners[i]};
  measure_in_turns(&row->row, sides, count, times);

  size_t best = 1;
  for (size_t i = 2; i < count; i++)
    best = times[i].median < times[best].median ? i : best;
  char peers[MAX_SIDES * (sizeof runners->greeting + 32)];
  int length = snprintf(peers, sizeof peers, "%s", runners[best].greeting.runtime);
  for (size_t i = 1; i < count; i++) {
    if (i != best)
      length += snprintf(peers + length, sizeof peers - length, "; %.3g against %s",
                         times[0].median / times[i].median, runners[i].greeting.runtime);
  }
  struct row result = row->row;
  result.peer = peers;
  report_result(&result, times[0], times[best]);
  clear_progress();
  for (size_t i = 0; i < count; i++)
    runner_stop(&runners[i]);
  return times[0].median / times[best].median;
}

// Of the kernels that have been measured since the last mean.
struct tally {
  size_t count;
  double sum_of_logs, worst;
  const char *worst_name;
};

static void report_mean(struct cpu_row *row, const struct tally *tally) {
  if (!tally->count) {
    skip(&row->row, "no kernel was measured");
    return;
  }
  char remark[128];
  snprintf(remark, sizeof remark, "%zu kernels; the worst is %s, at %.3g", tally->count,
           tally->worst_name, tally->worst);
  struct row result = row->row;
  result.peer = remark;
  report_ratio(&result, exp(tally->sum_of_logs / (double)tally->count));
}

static void run_rows(void) {
  // A runner that has died is then a failed write.
  void (*on_broken_pipe)(int) = signal(SIGPIPE, SIG_IGN);
  find_vendors();
  struct tally tally = {0};
  struct cpu_row row;
  for (size_t i = 0; describe_row(i, &row); i++) {
    if (row.kind == MEAN) {
      if (is_wanted(&row.row))
        report_mean(&row, &tally);
      tally = (struct tally){0};
      continue;
    }
    double ratio = is_wanted(&row.row) ? compare_with_best(&row) : 0;
    if (row.kind != KERNEL || ratio <= 0)
      continue;
    tally.count++;
    tally.sum_of_logs += log(ratio);
    if (ratio > tally.worst)
      tally.worst = ratio, tally.worst_name = row.workload->name;
  }
  globfree(&vendors);
  signal(SIGPIPE, on_broken_pipe);
}

const struct suite cpu_suite = {row_at, run_rows};
