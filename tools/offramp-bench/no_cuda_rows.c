// Stands for the GPU rows in a build without cuda.h.
#include "bench.h"

static const struct row row = {.name = "gpu: every row", .peer = "CUDA driver"};

static const struct row *row_at(size_t index) { return index == 0 ? &row : NULL; }
static void run_rows(void) { skip(&row, "this build had no cuda.h"); }

static const struct row *no_row(size_t index) { return row_at(index + 1); }
static void run_none(void) {}

const struct suite cuda_suite = {row_at, run_rows}, cuda_launch_suite = {no_row, run_none},
                   cuda_start_suite = {no_row, run_none}, cuda_timeline_suite = {no_row, run_none},
                   cuda_queue_suite = {no_row, run_none}, cuda_memory_suite = {no_row, run_none},
                   cuda_program_suite = {no_row, run_none};
