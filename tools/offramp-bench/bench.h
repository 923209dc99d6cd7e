// offramp-bench: each row is measured beside its peer, in turns, and reported as ours over theirs.
#pragma once

#include <limits.h>
#include <offload/OffloadAPI.h>

// Does the row's work `count` times, checks the result, and returns the cost of doing it once.
typedef double measure(void *state, size_t count);

struct row {
  const char *name, *peer;
  double goal; // the highest ratio that meets it; 0 if there is none
  measure *ours, *theirs;
  size_t count;  // for each batch; 0 to fit the batch to a fixed time
  bool is_bytes; // else seconds
};

// The rows of one file.
struct suite {
  const struct row *(*row_at)(size_t index); // NULL after the last
  void (*run)(void);                         // compares or skips each wanted row
};
extern const struct suite cuda_start_suite, cuda_queue_suite, cuda_memory_suite, cuda_program_suite,
    cuda_timeline_suite;
extern const struct suite process_suite, cuda_launch_suite, cuda_suite, nvcc_suite, cpu_suite,
    checked_suite, scaling_suite;

enum { MAX_BATCHES = 101, MAX_SIDES = 8 };

// main.c sets these before any suite runs.
extern struct settings {
  char **patterns; // NULL follows the last; none means every row
  size_t batches;
  const char *llvm_lib_dir;               // holds LLVM's libraries
  const char *openmp_program;             // built for a GPU with LLVM's runtime; may be NULL
  const char *kernel_files, *rival_files; // folders for the CPU rows; may be NULL
  const char *prefix;                     // of this installation
} settings;
extern ol_device_handle_t host, gpu; // `gpu` is the first CUDA device, or NULL

struct summary {
  double median;
  double spread; // half the distance between the quartiles, as a share of the median
};

// compare.c
struct contender {
  measure *run;
  void *state;
};
void measure_in_turns(const struct row *row, const struct contender *sides, size_t count,
                      struct summary *out_summaries);
bool is_wanted(const struct row *row);
// These two add a row to the report, if it is wanted.
void compare(const struct row *row, void *state);
void skip(const struct row *row, const char *why);

// report.c
void report_result(const struct row *row, struct summary ours, struct summary theirs);
// For a row that sums up others, and so has no times.
void report_ratio(const struct row *row, double ratio);
void report_skip(const struct row *row, const char *why);
void print_report(bool as_json);
// Names the row being measured on stderr. On a terminal, the line stays only until the next.
void show_progress(const struct row *row);
void clear_progress(void);

// common.c
_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));
void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));
#define CHECK(call) check(call, #call)
void check(ol_result_t result, const char *call);
#define EXPECT(condition) ((condition) ? (void)0 : die("wrong result: %s", #condition))
void *must_allocate(size_t size);

// The path of the program offramp-bench-NAME.
void find_helper(char out_path[PATH_MAX], const char *name);

double seconds(void);
// Runs a statement `count` times, then any last argument once, and gives the seconds for each.
#define TIME(count, statement, ...)                                                                \
  __extension__({                                                                                  \
    double time_start = seconds();                                                                 \
    for (size_t time_round = 0; time_round < (count); time_round++) {                              \
      statement;                                                                                   \
    }                                                                                              \
    __VA_ARGS__;                                                                                   \
    (seconds() - time_start) / (double)(count);                                                    \
  })

// These set `host` and `gpu`. The second ends every handle from before it.
void start_runtime(void);
void restart_runtime(void);
ol_platform_handle_t platform_of(ol_device_handle_t device);
// A kernel of kernels.c. The program is loaded once for each device.
ol_symbol_handle_t bench_kernel(ol_device_handle_t device, const char *name);
