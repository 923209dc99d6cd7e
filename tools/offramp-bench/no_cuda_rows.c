// Stands for the GPU rows in a build without cuda.h.
#include "bench.h"

void run_cuda_rows(void) {
  skip_rows(&(struct row){.name = "gpu: every row", .peer = "CUDA driver"}, 1,
            "this build had no cuda.h");
}
