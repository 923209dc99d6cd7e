// The command line, and the order of the suites.
#include "base/macros.h"
#include "bench.h"

#include <errno.h>
#include <fnmatch.h>
#include <getopt.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_USAGE = 2 };

static const char usage[] =
    "Usage: offramp-bench [OPTION...] [PATTERN...]\n"
    "\n"
    "Measures Offramp beside the CUDA driver, nvcc, OpenCL, Oclgrind and LLVM's libraries, and\n"
    "prints our cost over theirs.\n"
    "Only rows whose names match a shell PATTERN run; with none, all do.\n"
    "\n"
    "  --list                 print the names of the rows, and measure nothing\n"
    "  --json                 print the results as JSON\n"
    "  --batches=N            take the median of N turns (default 11)\n"
    "  --llvm-lib=DIR         where libLLVMOffload and libomptarget of LLVM 22.1 are\n"
    "  --openmp-gpu=PROGRAM   tools/offramp-bench/openmp/rows.c, with LLVM's device runtime\n"
    "  --kernel-files=DIR     for the CPU rows, run DIR/NAME.bin and compile nothing\n"
    "  --against=DIR          for the CPU rows, take such files as the peer\n"
    "  --help, --version\n"
    "\n"
    "The CPU rows' peer is the fastest of the OpenCL runtimes whose .icd files are in the folder\n"
    "that OCL_ICD_VENDORS names, by default /etc/OpenCL/vendors.\n"
    "\n"
    "The exit status is 1 if a row fails or computes a wrong result, and 2 for wrong usage.\n"
    "A missed goal or a skipped row leaves it 0.\n"
    "\n"
    "Example:\n"
    "  offramp-bench 'cpu: launch*' 'gpu: *'\n";

static const struct suite *const suites[] = {
    &process_suite,      &cuda_start_suite, &cuda_launch_suite, &cuda_suite,
    &cuda_program_suite, &cuda_queue_suite, &cuda_memory_suite, &nvcc_suite,
    &cpu_suite,          &checked_suite,    &scaling_suite,     &cuda_timeline_suite};

#define USAGE_ERROR(format, ...)                                                                   \
  (fprintf(stderr, "offramp-bench: " format "\n", __VA_ARGS__), exit(EXIT_USAGE))

// The rows of all the suites, in order; NULL after the last.
static const struct row *row_at(size_t index) {
  for (size_t i = 0; i < COUNT_OF(suites); i++) {
    for (size_t j = 0; suites[i]->row_at(j); j++) {
      if (index-- == 0)
        return suites[i]->row_at(j);
    }
  }
  return NULL;
}

static void check_pattern(const char *pattern) {
  for (size_t i = 0; row_at(i); i++) {
    if (fnmatch(pattern, row_at(i)->name, 0) == 0)
      return;
  }
  USAGE_ERROR("no row matches '%s'; --list names them", pattern);
}

static size_t parse_batches(const char *text) {
  char *end;
  size_t count = strtoul(text, &end, 10);
  if (*end || count < 1 || count > MAX_BATCHES)
    USAGE_ERROR("--batches takes a number from 1 to %d, not '%s'", MAX_BATCHES, text);
  return count;
}

static const char *check_folder(const char *path) {
  if (access(path, X_OK) != 0)
    USAGE_ERROR("cannot enter '%s': %s", path, strerror(errno));
  return path;
}

enum output { OUTPUT_TABLE, OUTPUT_JSON, OUTPUT_NAMES };

// Fills in `settings`. Exits after --help, --version or a mistake.
static enum output parse_command_line(int argc, char **argv) {
  static const struct option options[] = {{"list", no_argument, NULL, 'n'},
                                          {"json", no_argument, NULL, 'j'},
                                          {"batches", required_argument, NULL, 'b'},
                                          {"llvm-lib", required_argument, NULL, 'l'},
                                          {"openmp-gpu", required_argument, NULL, 'o'},
                                          {"kernel-files", required_argument, NULL, 'k'},
                                          {"against", required_argument, NULL, 'a'},
                                          {"help", no_argument, NULL, 'h'},
                                          {"version", no_argument, NULL, 'v'},
                                          {0}};
  bool lists = false, as_json = false;
  for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
    switch (option) {
    case 'n':
      lists = true;
      break;
    case 'j':
      as_json = true;
      break;
    case 'b':
      settings.batches = parse_batches(optarg);
      break;
    case 'l':
      settings.llvm_lib_dir = optarg;
      break;
    case 'o':
      if (access(optarg, X_OK) != 0)
        USAGE_ERROR("cannot run '%s': %s", optarg, strerror(errno));
      settings.openmp_program = optarg;
      break;
    case 'k':
      settings.kernel_files = check_folder(optarg);
      break;
    case 'a':
      settings.rival_files = check_folder(optarg);
      break;
    case 'h':
      fputs(usage, stdout);
      exit(EXIT_SUCCESS);
    case 'v':
      puts("offramp-bench " OFFRAMP_VERSION);
      exit(EXIT_SUCCESS);
    default:
      fputs(usage, stderr);
      exit(EXIT_USAGE);
    }
  }
  settings.patterns = argv + optind;
  for (char **pattern = settings.patterns; *pattern; pattern++)
    check_pattern(*pattern);
  return lists ? OUTPUT_NAMES : as_json ? OUTPUT_JSON : OUTPUT_TABLE;
}

static void print_names(void) {
  for (size_t i = 0; row_at(i); i++) {
    if (is_wanted(row_at(i)))
      puts(row_at(i)->name);
  }
}

static void run_suites(void) {
  static char self[PATH_MAX];
  if (!realpath("/proc/self/exe", self))
    die("cannot find this program's folder");
  settings.prefix = dirname(dirname(self));

  start_runtime();
  for (size_t i = 0; i < COUNT_OF(suites); i++)
    suites[i]->run();
  CHECK(olShutDown());
}

int main(int argc, char **argv) {
  enum output output = parse_command_line(argc, argv);
  if (output == OUTPUT_NAMES) {
    print_names();
  } else {
    run_suites();
    print_report(output == OUTPUT_JSON);
  }
  if (fflush(stdout) != 0 || ferror(stdout))
    die("cannot write the output: %s", strerror(errno));
  return EXIT_SUCCESS;
}
