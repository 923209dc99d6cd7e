// offramp-bench: each row is measured beside its peer, in turns, and reported as ours over theirs.
#pragma once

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

struct settings {
  const char *llvm_lib_dir;   // holds LLVM's libraries
  const char *openmp_program; // built for a GPU; may be NULL
  const char *prefix;         // of this installation
};
extern struct settings settings;

extern ol_device_handle_t host, gpu; // `gpu` is the first CUDA device, or NULL

// Whether the command line asks for a row.
bool is_wanted(const char *name);
bool any_is_wanted(const struct row *rows, size_t count);
void compare(const struct row *row, void *state);
void skip_rows(const struct row *rows, size_t count, const char *why);
void print_report(bool as_json);
void set_batches(const char *text);
void set_patterns(char **patterns, size_t count);

_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));
#define CHECK(call) check(call, #call)
void check(ol_result_t result, const char *call);
#define EXPECT(condition) ((condition) ? (void)0 : die("wrong result: %s", #condition))
void *must_allocate(size_t size);

double seconds(void);
// Runs a statement `count` times, then `finish`, and gives the seconds for each.
#define TIME(count, statement, finish)                                                             \
  __extension__({                                                                                  \
    double time_start = seconds();                                                                 \
    for (size_t time_round = 0; time_round < (count); time_round++) {                              \
      statement;                                                                                   \
    }                                                                                              \
    finish;                                                                                        \
    (seconds() - time_start) / (double)(count);                                                    \
  })

// A kernel of kernels.c. The program is loaded once for each device.
ol_symbol_handle_t bench_kernel(ol_device_handle_t device, const char *name);
ol_kernel_launch_size_args_t line_of(uint32_t groups, uint32_t items);

void run_cuda_rows(void);
void run_kernel_rows(void);
void run_scaling_rows(void);
void run_process_rows(void);
