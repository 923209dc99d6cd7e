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

// The same source, built with LLVM's device runtime.
static double with_llvm_on_gpu(void *child, size_t count) {
  struct child theirs = *(struct child *)child;
  snprintf(theirs.program, sizeof theirs.program, "%s", settings.openmp_program);
  return with_llvm(&theirs, count);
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

// The last is on the GPU too, but has another peer than LLVM.
enum kind { START, OPENMP_HOST, OPENMP_GPU, OPENMP_ALONE };

#define ROW(name, goal, count, is_bytes)                                                           \
  {name, "LLVM 22.1", goal, with_ours, with_llvm, count, is_bytes}

#define HOST(name, argument, count)                                                                \
  {ROW("openmp: host, " name, 0.5, count, false), OPENMP_HOST, argument, 1e-9}
#define GPU(name, argument, goal, count)                                                           \
  {{"openmp: GPU, " name, "LLVM 22.1", goal, with_ours, with_llvm_on_gpu, count, false},           \
   OPENMP_GPU,                                                                                     \
   argument,                                                                                       \
   1e-9}

static const struct {
  struct row row;
  enum kind kind;
  const char *argument;
  double unit;
} rows[] = {
    {ROW("start: list devices and exit", 0.2, 5, false), START, "libLLVMOffload.so.22.1", 0},
    {ROW("start: peak memory", 0.15, 1, true), START, "libLLVMOffload.so.22.1", 1024},
    HOST("empty region", "empty", 50000),
    HOST("region with 8 arrays", "eight-arrays", 10000),
    HOST("region with a private array", "private-array", 10000),
    HOST("region with a mapper of 8 lists", "mapper", 5000),
    HOST("8 nowait regions + taskwait", "eight-deferred", 200),
    HOST("enter + exit, 100,000 mappings", "many-mappings", 20000),
    HOST("update to + from, 64 bytes", "small-update", 20000),
    HOST("update to + from, 64 strided elements", "strided-update", 2000),
    HOST("alloc, 2 copies, free", "routines", 20000),
    GPU("empty region", "empty", 0.5, 2000),
    GPU("region with one array", "one-array", 0.5, 2000),
    GPU("region with 8 arrays", "eight-arrays", 0.5, 500),
    GPU("region with a private array", "private-array", 0.5, 2000),
    GPU("region with a mapper of 8 lists", "mapper", 0.5, 200),
    GPU("8 nowait regions + taskwait", "eight-deferred", 0.5, 200),
    GPU("enter + exit, 64 bytes", "small-data", 0.5, 2000),
    GPU("enter + exit, 16 MiB", "large-data", 0.5, 20),
    GPU("update to + from, 64 bytes", "small-update", 0.5, 2000),
    GPU("update to + from, 16 MiB", "large-update", 0.5, 20),
    GPU("update to + from, 64 strided elements", "strided-update", 0.5, 100),
    GPU("alloc, 2 copies, free", "routines", 0.5, 2000),
    GPU("region with one array of 16 MiB", "large-array", 0.5, 20),
    GPU("region with a private array of 64 KiB", "large-private-array", 0.5, 500),
    GPU("region with a mapper of 512 lists", "large-mapper", 0.5, 5),
    GPU("8 dependent nowait regions + taskwait", "short-chain", 0.5, 100),
    GPU("256 dependent nowait regions + taskwait", "long-chain", 0.5, 5),
    GPU("target data + use_device_ptr", "data-region", 0.5, 20000),
    GPU("update to + from, a declared variable", "variable-update", 0.5, 2000),
    GPU("update to + from, 2,048 strided elements", "long-strided-update", 0.5, 5),
    GPU("alloc, 2 copies, free, 16 MiB", "large-routines", 0.5, 20),
    GPU("alloc, 2 async copies, free", "small-async", 0.5, 500),
    GPU("alloc, 2 async copies, free, 16 MiB", "large-async", 0.5, 20),
    GPU("alloc, 2 rectangles of 4 by 4, free", "small-rectangle", 0.5, 500),
    GPU("alloc, 2 rectangles of 1,024 by 1,024, free", "large-rectangle", 0.5, 5),
    GPU("associate, 2 queries, disassociate", "association", 0.5, 20000),
    GPU("row sums in a generic kernel", "row-sums", 0.5, 200),
    GPU("triad of 65,536 doubles", "short-triad", 0.5, 2000),
    GPU("dot product of 65,536 doubles", "short-dot", 0.2, 2000),
    {{"openmp: GPU, dot product of 2^25 doubles", "triad, as many bytes", 1.11, with_ours,
      with_our_triad, 100, false},
     OPENMP_ALONE,
     "dot",
     1e-9},
    {{"openmp: GPU, triad of 2^25 doubles", "CUDA", 1.03, with_ours, with_cuda, 100, false},
     OPENMP_ALONE,
     "triad",
     1e-9},
};

static const char *why_not(enum kind kind) {
  char library[PATH_MAX];
  if (kind >= OPENMP_GPU) {
    char program[PATH_MAX];
    find_helper(program, "openmp-gpu");
    if (!gpu || access(program, X_OK) != 0)
      return gpu ? "it was built without nvcc" : "there is no CUDA device";
  }
  if (kind == OPENMP_ALONE)
    return NULL;
  snprintf(library, sizeof library, "%s/%s.so.22.1", settings.llvm_lib_dir,
           kind == START ? "libLLVMOffload" : "libomptarget");
  if (access(library, R_OK) != 0)
    return "LLVM's library is missing; install liboffload-22, or give --llvm-lib";
  if (kind == START && gpu)
    return "with a GPU this would measure its driver";
  if (kind == OPENMP_GPU && !settings.openmp_program)
    return "it needs --openmp-gpu";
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
    find_helper(child.program, rows[i].kind == START         ? "start"
                               : rows[i].kind == OPENMP_HOST ? "openmp"
                                                             : "openmp-gpu");
    compare(&rows[i].row, &child);
  }
}

static const struct row *row_at(size_t index) {
  return index < COUNT_OF(rows) ? &rows[index].row : NULL;
}

const struct suite process_suite = {row_at, run_rows};
