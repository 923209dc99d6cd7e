// Kernels under both of Offramp's checks, against Oclgrind with its race detection. Oclgrind may
// use every core.
#include "../bench.h"
#include "runners.h"

#include <glob.h>
#include <stdlib.h>

static const struct row *row_at(size_t index) {
  static char name[64];
  static struct row row = {.name = name, .peer = "Oclgrind", .goal = 0.05};
  if (index >= small_workload_count)
    return NULL;
  snprintf(name, sizeof name, "checked: %s", small_workloads[index].name);
  return &row;
}

static void compare_with_oclgrind(const struct row *row, const struct workload *workload,
                                  const char *library) {
  struct errand errand = {.workload = workload, .is_checked = true};
  struct runner ours, theirs;
  char source[PATH_MAX];
  show_progress(row);
  find_source(source, workload);
  // Only the runners see these, since this process has read its own. Their arrays are ordinary
  // memory.
  setenv("OFFRAMP_CHECK", "1", true);
  setenv("OFFRAMP_CHECK_IGNORE", "portability", true);
  start_offramp(&ours, errand, NULL);
  unsetenv("OFFRAMP_CHECK");
  setenv("OCL_ICD_VENDORS", library, true);
  setenv("OCLGRIND_DATA_RACES", "1", true);
  if (!runner_start(&theirs, errand, "opencl", source))
    die("Oclgrind cannot run '%s'", row->name);
  EXPECT(outputs_agree(workload, ours.output, theirs.output));

  struct summary times[2];
  measure_in_turns(row, (struct contender[]){{runner_measure, &ours}, {runner_measure, &theirs}}, 2,
                   times);
  report_result(row, times[0], times[1]);
  clear_progress();
  runner_stop(&ours);
  runner_stop(&theirs);
}

static void run_rows(void) {
  glob_t found;
  glob("/usr/{,local/}lib/{oclgrind/,}liboclgrind-rt-icd.so", GLOB_BRACE, NULL, &found);
  for (size_t i = 0; row_at(i); i++) {
    if (!found.gl_pathc)
      skip(row_at(i), "Oclgrind is missing; install oclgrind and ocl-icd-libopencl1");
    else if (is_wanted(row_at(i)))
      compare_with_oclgrind(row_at(i), &small_workloads[i], found.gl_pathv[0]);
  }
  globfree(&found);
}

const struct suite checked_suite = {row_at, run_rows};
