// Usage: nbody [BODY_COUNT]
// Takes one step of an N-body simulation on every device, and checks it against a plain loop in
// double precision.
#include "body.h"
#include "common.h"
#include "nbody_kernels.h"
#include "nbody_launch.h"

#include <math.h>

enum { MAX_COUNT = 1 << 20 };
static const float duration = 0.1F;

static size_t count = 4000;
static struct body *before, *expected, *after;

static struct body step_body(struct body body) {
  double acceleration[3] = {0};
  for (const struct body *other = before; other < before + count; other++) {
    double offset[3], squared = softening;
    for (int axis = 0; axis < 3; axis++) {
      offset[axis] = (double)other->position[axis] - body.position[axis];
      squared += offset[axis] * offset[axis];
    }
    for (int axis = 0; axis < 3; axis++)
      acceleration[axis] += other->mass * offset[axis] / (squared * sqrt(squared));
  }
  for (int axis = 0; axis < 3; axis++) {
    body.velocity[axis] += (float)(acceleration[axis] * duration);
    body.position[axis] += body.velocity[axis] * duration;
  }
  return body;
}

static bool is_close(const struct body *left, const struct body *right) {
  float distance = fabsf(left->mass - right->mass);
  for (int axis = 0; axis < 3; axis++)
    distance += fabsf(left->position[axis] - right->position[axis]) +
                fabsf(left->velocity[axis] - right->velocity[axis]);
  return distance < 1e-4F;
}

static bool run(ol_device_handle_t device, ol_device_handle_t host, const char *name,
                ol_program_handle_t program) {
  size_t size = count * sizeof(struct body);
  struct body *input, *output;
  ol_symbol_handle_t kernel;
  ol_queue_handle_t queue;
  CHECK(olGetSymbol(program, "step_bodies", OL_SYMBOL_KIND_KERNEL, &kernel));
  CHECK(olCreateQueue(device, &queue));
  CHECK(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, size, (void **)&input));
  CHECK(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, size, (void **)&output));
  CHECK(olMemcpy(queue, input, device, before, host, size));
  CHECK(olSyncQueue(queue));

  uint32_t groups = (uint32_t)((count + GROUP_ITEMS - 1) / GROUP_ITEMS);
  ol_kernel_launch_size_args_t shape = {1, {groups, 1, 1}, {GROUP_ITEMS, 1, 1}, 0};
  double start = seconds();
  CHECK(
      launch_step_bodies(queue, device, kernel, &shape, input, output, (uint32_t)count, duration));
  CHECK(olSyncQueue(queue));
  double elapsed = seconds() - start;

  CHECK(olMemcpy(NULL, after, host, output, device, size));
  CHECK(olMemFree(input));
  CHECK(olMemFree(output));
  CHECK(olDestroyQueue(queue));
  size_t wrong = 0;
  for (size_t i = 0; i < count; i++)
    wrong += !is_close(&after[i], &expected[i]);
  printf("%s: %zu bodies in %.3f ms, %zu wrong\n", name, count, elapsed * 1e3, wrong);
  return !wrong;
}

int main(int argc, char **argv) {
  count = count_argument(argc, argv, "BODY_COUNT", count, MAX_COUNT);
  if (!(before = malloc(3 * count * sizeof *before))) {
    perror(argv[0]);
    return EXIT_FAILURE;
  }
  expected = before + count;
  after = expected + count;
  for (struct body *body = before; body < before + count; body++) {
    body->mass = (float)((0.5 + drand48()) / (double)count);
    for (int axis = 0; axis < 3; axis++) {
      body->position[axis] = (float)(2 * drand48() - 1);
      body->velocity[axis] = (float)(drand48() - 0.5);
    }
  }
  for (size_t i = 0; i < count; i++)
    expected[i] = step_body(before[i]);
  int status = run_on_every_device(&(struct example){nbody_kernels, nbody_kernels_size, run});
  free(before);
  return status;
}
