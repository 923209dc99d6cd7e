// The rows against nvcc: nvcc_kernels.c as each compiler builds it, launched in the same way.
#include "base/macros.h"
#include "bench.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { ITEMS = 256, VALUES = 1 << 25 }; // of a group; of each array
enum side { OURS, THEIRS, SIDES };

struct shape {
  const char *kernel;
  int32_t n;
  uint32_t items, outputs;
  float noise;      // the error that cancellation leaves in an output, however small that is
  double odd_share; // of the outputs that rounding may change altogether
};

struct contest {
  const struct shape *shape;
  ol_queue_handle_t queue;
  ol_program_handle_t programs[SIDES];
  float *out[SIDES], *a, *b;
};

static double run_side(const struct contest *contest, enum side side, size_t count) {
  const struct shape *shape = contest->shape;
  ol_symbol_handle_t kernel;
  CHECK(olGetSymbol(contest->programs[side], shape->kernel, OL_SYMBOL_KIND_KERNEL, &kernel));
  struct {
    float *out, *a, *b;
    int32_t n;
  } arguments = {contest->out[side], contest->a, contest->b, shape->n};
  ol_kernel_launch_size_args_t grid = {1, {shape->items / ITEMS, 1, 1}, {ITEMS, 1, 1}, 0};
  return TIME(
      count,
      CHECK(olLaunchKernel(contest->queue, gpu, kernel, &arguments, sizeof arguments, &grid)),
      CHECK(olSyncQueue(contest->queue)));
}

static double run_ours(void *contest, size_t count) { return run_side(contest, OURS, count); }
static double run_theirs(void *contest, size_t count) { return run_side(contest, THEIRS, count); }

#define ROW(name, ...)                                                                             \
  {                                                                                                \
    {"code: " name, "nvcc", 1.2, run_ours, run_theirs, 0, false}, { .kernel = __VA_ARGS__ }        \
  }

static const struct {
  struct row row;
  struct shape shape;
} rows[] = {
    ROW("triad", "triad", VALUES, VALUES, VALUES),
    ROW("dot product", "dot_product", VALUES, 1024 * ITEMS, 1024),
    ROW("prefix sum", "prefix_sum", VALUES, VALUES, VALUES),
    ROW("transpose", "transpose", 4096, 1 << 22, 1 << 24),
    ROW("plain matrix product", "plain_product", 1024, 1 << 20, 1 << 20),
    ROW("tiled matrix product", "tiled_product", 1024, 1 << 20, 1 << 20),
    ROW("matrix product in private blocks", "blocked_product", 2048, 1 << 16, 1 << 22),
    ROW("7 by 7 convolution", "convolution", 4096, 1 << 24, 1 << 24),
    ROW("5 by 5 median filter", "median_filter", 2048, 1 << 22, 1 << 22),
    ROW("6 by 6 linear systems", "small_systems", 6, 1 << 22, 1 << 22, .noise = 1e-9F),
    ROW("SHA-1 rounds", "hash", 1, 1 << 23, 1 << 23),
    ROW("Black-Scholes", "black_scholes", VALUES, VALUES, VALUES, .noise = 1e-4F),
    ROW("n-body", "n_body", 4096, 1 << 18, 1 << 18, .noise = 1e-4F),
    ROW("softmax", "softmax", 1024, VALUES / 32, VALUES),
    ROW("histogram", "histogram", VALUES, 1024 * ITEMS, 1024 * ITEMS),
    ROW("sparse matrix by vector", "sparse_product", 1 << 20, 1 << 20, 1 << 20),
    ROW("Mandelbrot", "mandelbrot", 4096, 1 << 24, 1 << 24, .odd_share = 0.01),
    ROW("pattern search", "pattern_search", 64, 1 << 20, 1 << 20),
    ROW("nearest point", "nearest_point", 128, 1 << 20, 1 << 20),
    ROW("first long run", "first_run", 24, 1 << 20, 1 << 20),
};

// Returns why the file does not load, or NULL.
static const char *load(const char *name, ol_program_handle_t *out_program) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/libexec/offramp/%s", settings.prefix, name);
  FILE *file = fopen(path, "rb");
  if (!file)
    return "this build had no nvcc";
  long size = fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
  void *bytes = size > 0 ? must_allocate((size_t)size) : NULL;
  if (!bytes || fseek(file, 0, SEEK_SET) != 0 || fread(bytes, (size_t)size, 1, file) != 1)
    die("cannot read %s", path);
  fclose(file);
  ol_result_t refusal = olCreateProgram(gpu, bytes, (size_t)size, out_program);
  free(bytes);
  return refusal ? refusal->Details : NULL;
}

static float *allocate_values(void) {
  float *values;
  CHECK(olMemAlloc(gpu, OL_ALLOC_TYPE_DEVICE, VALUES * sizeof *values, (void **)&values));
  return values;
}

static float *random_values(unsigned short seed) {
  float *values = must_allocate(VALUES * sizeof *values), *on_gpu = allocate_values();
  unsigned short state[3] = {seed, seed, seed};
  for (size_t i = 0; i < VALUES; i++)
    values[i] = (float)erand48(state);
  CHECK(olMemcpy(NULL, on_gpu, gpu, values, host, VALUES * sizeof *values));
  free(values);
  return on_gpu;
}

// Returns why there can be no contest, or NULL.
static const char *open_contest(struct contest *contest) {
  const char *why_not = gpu ? NULL : "there is no CUDA device";
  if (why_not || (why_not = load("offramp-bench-nvcc.fatbin", &contest->programs[THEIRS])) ||
      (why_not = load("offramp-bench-nvcc.bin", &contest->programs[OURS])))
    return why_not;
  CHECK(olCreateQueue(gpu, &contest->queue));
  contest->a = random_values(1);
  contest->b = random_values(2);
  for (enum side side = OURS; side < SIDES; side++)
    contest->out[side] = allocate_values();
  return NULL;
}

// Each compiler's results check the other's. What a kernel leaves unwritten stays NaN, and differs.
static void check_results(const struct contest *contest) {
  const struct shape *shape = contest->shape;
  size_t bytes = shape->outputs * sizeof(float), differing = 0;
  float *results[SIDES];
  for (enum side side = OURS; side < SIDES; side++) {
    results[side] = must_allocate(bytes);
    CHECK(olMemFill(contest->queue, contest->out[side], sizeof(float), &(float){NAN}, bytes));
    run_side(contest, side, 1);
    CHECK(olMemcpy(NULL, results[side], host, contest->out[side], gpu, bytes));
  }
  for (size_t i = 0; i < shape->outputs; i++) {
    float ours = results[OURS][i], theirs = results[THEIRS][i];
    differing += !(fabsf(ours - theirs) <= 1e-4F * fabsf(theirs) + shape->noise);
  }
  if ((double)differing > shape->odd_share * shape->outputs)
    die("wrong result: %zu of the %u values of %s differ from nvcc's", differing, shape->outputs,
        shape->kernel);
  free(results[OURS]);
  free(results[THEIRS]);
}

static void run_rows(void) {
  struct contest contest = {0};
  const char *why_not = NULL;
  for (size_t i = 0; i < COUNT_OF(rows); i++) {
    if (!is_wanted(&rows[i].row))
      continue;
    if (!contest.queue && !why_not)
      why_not = open_contest(&contest);
    if (why_not) {
      skip(&rows[i].row, why_not);
      continue;
    }
    contest.shape = &rows[i].shape;
    check_results(&contest);
    compare(&rows[i].row, &contest);
  }
}

static const struct row *row_at(size_t index) {
  return index < COUNT_OF(rows) ? &rows[index].row : NULL;
}

const struct suite nvcc_suite = {row_at, run_rows};
