// Solves Poisson's equation on a square by the conjugate-gradient method. A few iterations are
// recorded as a graph, which is replayed until the residual is small.
#include "common.h"
#include "conjugate_gradient_kernels.h"
#include "solver.h"

#include <math.h>

enum { ITERATIONS_PER_GRAPH = 6 };
static const double tolerance = 1e-8; // of the residual, beside the right-hand side
static unsigned side;

// The graph ends by copying the scalars to `seen`.
static ol_graph_handle_t record(ol_queue_handle_t queue, ol_device_handle_t device,
                                ol_program_handle_t program, struct solver solver,
                                struct scalars *seen) {
  const struct {
    const char *name;
    unsigned groups;
  } steps[] = {{"multiply", solver.groups},
               {"find_alpha", 1},
               {"advance", solver.groups},
               {"find_beta", 1},
               {"turn", solver.groups}};
  CHECK(olBeginGraphRecording(queue));
  for (int iteration = 0; iteration < ITERATIONS_PER_GRAPH; iteration++) {
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
      ol_symbol_handle_t kernel;
      ol_kernel_launch_size_args_t grid = {.NumGroups = {steps[i].groups, 1, 1},
                                           .GroupSize = {GROUP_SIZE, 1, 1}};
      CHECK(olGetSymbol(program, steps[i].name, OL_SYMBOL_KIND_KERNEL, &kernel));
      CHECK(olLaunchKernel(queue, device, kernel, &solver, sizeof solver, &grid));
    }
  }
  CHECK(olMemcpy(queue, seen, device, solver.scalars, device, sizeof *seen));
  ol_graph_handle_t graph;
  CHECK(olEndGraphRecording(queue, &graph));
  return graph;
}

// The root mean square of what is left of the right-hand side, which is 1 at every point.
static double true_residual(const double *solution) {
  double sum = 0;
  for (unsigned i = 0; i < side * side; i++)
    sum += pow(1 - laplacian(solution, side, i), 2);
  return sqrt(sum) / side;
}

static bool run(ol_device_handle_t device, ol_device_handle_t host, const char *name,
                ol_program_handle_t program) {
  (void)host;
  size_t count = (size_t)side * side, bytes = count * sizeof(double);
  struct solver solver = {.side = side, .groups = (unsigned)(count + GROUP_SIZE - 1) / GROUP_SIZE};
  double *vectors, *solution;
  struct scalars *seen;
  ol_queue_handle_t queue;
  CHECK(olCreateQueue(device, &queue));
  CHECK(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, 5 * bytes, (void **)&vectors));
  CHECK(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, sizeof *seen, (void **)&solver.scalars));
  CHECK(olMemAlloc(device, OL_ALLOC_TYPE_HOST, sizeof *seen, (void **)&seen));
  CHECK(olMemAlloc(device, OL_ALLOC_TYPE_HOST, bytes, (void **)&solution));
  solver.solution = vectors;
  solver.residual = vectors + count;
  solver.direction = vectors + 2 * count;
  solver.product = vectors + 3 * count;
  solver.partial_sums = vectors + 4 * count;

  // From a solution of 0, the residual and the first direction are the right-hand side.
  *seen = (struct scalars){.squared_residual = (double)count};
  CHECK(olMemFill(queue, solver.solution, sizeof(double), &(double){0}, bytes));
  CHECK(olMemFill(queue, solver.residual, sizeof(double), &(double){1}, 2 * bytes));
  CHECK(olMemcpy(queue, solver.scalars, device, seen, device, sizeof *seen));
  CHECK(olSyncQueue(queue));

  ol_graph_handle_t graph = record(queue, device, program, solver, seen);
  unsigned iterations = 0;
  double start = seconds();
  for (; sqrt(seen->squared_residual) / side > tolerance && iterations < 10 * side;
       iterations += ITERATIONS_PER_GRAPH) {
    CHECK(olLaunchGraph(queue, graph));
    CHECK(olSyncQueue(queue));
  }
  double each = (seconds() - start) / iterations;

  CHECK(olMemcpy(NULL, solution, device, solver.solution, device, bytes));
  bool is_right = true_residual(solution) < 10 * tolerance;
  printf("%s: %u iterations on %u x %u points at %.1f us each; the solution is %s\n", name,
         iterations, side, side, each * 1e6, is_right ? "right" : "WRONG");
  CHECK(olDestroyGraph(graph));
  CHECK(olDestroyQueue(queue));
  CHECK(olMemFree(vectors));
  CHECK(olMemFree(solver.scalars));
  CHECK(olMemFree(seen));
  CHECK(olMemFree(solution));
  return is_right;
}

int main(int argc, char **argv) {
  side = (unsigned)count_argument(argc, argv, "SIDE", 256, 2048);
  return run_on_every_device(
      &(struct example){conjugate_gradient_kernels, conjugate_gradient_kernels_size, run});
}
