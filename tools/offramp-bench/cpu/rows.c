// The CPU rows, each against the fastest of the OpenCL runtimes that are installed. Every side is a
// runner, and the sides' outputs must agree.
#include "../bench.h"
#include "base/macros.h"
#include "runners.h"

#include <glob.h>
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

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

static struct errand errand_of(const struct cpu_row *row) {
  return (struct errand){row->workload, row->is_on_one_core, row->kind == STREAMED, false};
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
    start_offramp(peers, errand_of(row), settings.rival_files);
    snprintf(peers->greeting.runtime, sizeof peers->greeting.runtime, "the other kernel file");
    return 1;
  }
  char source[PATH_MAX];
  find_source(source, row->workload);
  size_t count = 0;
  for (size_t i = 0; i < vendors.gl_pathc && count < MAX_SIDES - 1; i++) {
    setenv("OCL_ICD_VENDORS", vendors.gl_pathv[i], true);
    if (runner_start(&peers[count], errand_of(row), "opencl", source))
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
  start_offramp(runners, errand_of(row), settings.kernel_files);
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
