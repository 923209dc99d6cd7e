// The rows that time another program. Most run one with our libraries and LLVM 22.1's in turn.
#include "base/macros.h"
#include "bench.h"

#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

struct child {
  char program[PATH_MAX];
  const char *argument;
  double unit; // of the number that it prints; 0 to time the whole process instead
};

// The entry of our own environment that starts with `prefix`, or NULL.
static char *find_variable(const char *prefix) {
  char **entry = environ;
  while (*entry && strncmp(*entry, prefix, strlen(prefix)) != 0)
    entry++;
  return *entry;
}

// Returns the number that the child prints.
static double run_child(const struct child *child, const char *libraries, size_t count) {
  char count_text[32];
  snprintf(count_text, sizeof count_text, "%zu", count);
  char *arguments[] = {(char *)child->program, (char *)child->argument, count_text, NULL};

  // The folder goes ahead of the user's own, which may hold a driver.
  const char *inherited = getenv("LD_LIBRARY_PATH");
  char *path;
  if (asprintf(&path, "LD_LIBRARY_PATH=%s%s%s", libraries, inherited ? ":" : "",
               inherited ? inherited : "") < 0)
    die("out of memory");
  // The child sees the same GPUs as we do, and no setting that would tune either side.
  static const char *const kept[] = {"CUDA_VISIBLE_DEVICES=", "ROCR_VISIBLE_DEVICES="};
  char *environment[COUNT_OF(kept) + 3] = {path, "OMP_TARGET_OFFLOAD=mandatory"};
  for (size_t i = 0, used = 2; i < COUNT_OF(kept); i++) {
    environment[used] = find_variable(kept[i]);
    used += environment[used] != NULL;
  }

  int ends[2], status = 0;
  pid_t process = 0;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (pipe(ends) || posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO) ||
      posix_spawn(&process, child->program, &actions, NULL, arguments, environment))
    die("cannot run %s", child->program);
  close(ends[1]);
  char output[64] = "", *end;
  if (read(ends[0], output, sizeof output - 1) < 0 || waitpid(process, &status, 0) < 0 || status)
    die("%s %s failed with the libraries in %s", child->program, child->argument, libraries);
  close(ends[0]);
  posix_spawn_file_actions_destroy(&actions);
  free(path);
  double number = strtod(output, &end);
  EXPECT(end != output);
  return number;
}

static double measure_child(const struct child *child, const char *libraries, size_t count) {
  if (child->unit > 0)
    return run_child(child, libraries, count) * child->unit;
  return TIME(count, run_child(child, libraries, 1), );
}

static double with_ours(void *child, size_t count) {
  char libraries[PATH_MAX];
  snprintf(libraries, sizeof libraries, "%s/%s/offramp", settings.prefix, OFFRAMP_LIB_DIR);
  return measure_child(child, libraries, count);
}

static double with_llvm(void *child, size_t count) {
  return measure_child(child, settings.llvm_lib_dir, count);
}

// As the time for the bytes of a dot product, which has two arrays to the triad's three.
static double with_our_triad(void *child, size_t count) {
  struct child triad = *(struct child *)child;
  triad.argument = "triad";
  return with_ours(&triad, count) * 2 / 3;
}

static double with_cuda(void *child, size_t count) {
  struct child triad = *(struct child *)child;
  find_helper(triad.program, "triad");
  return with_ours(&triad, count);
}

enum kind { START, OPENMP_HOST, OPENMP_GPU, STREAM };

#define ROW(name, goal, count, is_bytes)                                                           \
  {name, "LLVM 22.1", goal, with_ours, with_llvm, count, is_bytes}

static const struct {
  struct row row;
  enum kind kind;
  const char *argument;
  double unit;
} rows[] = {
    {ROW("start: list devices and exit", 0.2, 5, false), START, "libLLVMOffload.so.22.1", 0},
    {ROW("start: peak memory", 0.15, 1, true), START, "libLLVMOffload.so.22.1", 1024},
    {ROW("openmp: host, empty region", 0.5, 50000, false), OPENMP_HOST, "empty", 1e-9},
    {ROW("openmp: host, region with 8 arrays", 0.5, 10000, false), OPENMP_HOST, "eight-arrays",
     1e-9},
    {ROW("openmp: host, enter + exit, 100,000 mappings", 0.5, 20000, false), OPENMP_HOST,
     "many-mappings", 1e-9},
    {ROW("openmp: GPU, empty region", 0.5, 2000, false), OPENMP_GPU, "empty", 1e-9},
    {ROW("openmp: GPU, region with one array", 0.5, 2000, false), OPENMP_GPU, "one-array", 1e-9},
    {{"openmp: GPU, dot product of 2^25 doubles", "triad, as many bytes", 1.11, with_ours,
      with_our_triad, 100, false},
     STREAM,
     "dot",
     1e-9},
    {{"openmp: GPU, triad of 2^25 doubles", "CUDA", 1.03, with_ours, with_cuda, 100, false},
     STREAM,
     "triad",
     1e-9},
};

static const char *why_not(enum kind kind) {
  char library[PATH_MAX];
  if (kind == STREAM) {
    char program[PATH_MAX];
    find_helper(program, "stream");
    return !gpu                    ? "there is no CUDA device"
           : access(program, X_OK) ? "it was built without nvcc"
                                   : NULL;
  }
  snprintf(library, sizeof library, "%s/%s.so.22.1", settings.llvm_lib_dir,
           kind == START ? "libLLVMOffload" : "libomptarget");
  if (access(library, R_OK) != 0)
    return "LLVM's library is missing; install liboffload-22, or give --llvm-lib";
  if (kind == START && gpu)
    return "with a GPU this would measure its driver";
  if (kind == OPENMP_GPU && !(gpu && settings.openmp_program))
    return gpu ? "it needs --openmp-gpu" : "there is no CUDA device";
  return NULL;
}

static void run_rows(void) {
  for (size_t i = 0; i < COUNT_OF(rows); i++) {
    const char *reason = why_not(rows[i].kind);
    if (reason) {
      skip(&rows[i].row, reason);
      continue;
    }
    struct child child = {.argument = rows[i].argument, .unit = rows[i].unit};
    if (rows[i].kind == OPENMP_GPU)
      snprintf(child.program, sizeof child.program, "%s", settings.openmp_program);
    else
      find_helper(child.program, rows[i].kind == START    ? "start"
                                 : rows[i].kind == STREAM ? "stream"
                                                          : "openmp");
    compare(&rows[i].row, &child);
  }
}

static const struct row *row_at(size_t index) {
  return index < COUNT_OF(rows) ? &rows[index].row : NULL;
}

const struct suite process_suite = {row_at, run_rows};
