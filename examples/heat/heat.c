// Usage: mpirun --bind-to none -n RANKS heat [SIZE [STEPS]]
//
// Heat spreads through a square plate with a cold border. Each rank has a strip of its rows, on a
// device or sub-device of its own. In each step one queue computes the strip's two edge rows, which
// then travel to the neighbours while another queue computes the interior.
#include "common.h"
#include "heat_kernels.h"
#include "heat_launch.h"

#include <inttypes.h>
#include <math.h>
#include <mpi.h>
#include <string.h>

enum { GROUP_SIZE = 128, MAX_DEVICES = 1024, MAX_SIZE = 65535 };
static const double RATE = 0.2;

static int rank, ranks;
static unsigned size = 2048, steps = 200;

struct strip {
  ol_device_handle_t device, host;
  ol_symbol_handle_t kernel;
  ol_queue_handle_t edges, interior;
  // Rows 1 to `rows` are this rank's, and follow the plate's row `offset`. Rows 0 and `rows + 1`
  // are the halo: copies of the neighbours' edges, or the border.
  unsigned offset, rows, width;
  double *now, *next;
  // In pinned memory: the upper row, then the lower one.
  double *sent, *received;
};

// The ranks of one machine take its devices in turn, and those that get the same one split it.
static ol_device_handle_t choose_device(void) {
  MPI_Comm machine;
  int local_rank, local_ranks;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &machine);
  MPI_Comm_rank(machine, &local_rank);
  MPI_Comm_size(machine, &local_ranks);
  MPI_Comm_free(&machine);

  ol_device_handle_t devices[MAX_DEVICES];
  size_t count;
  CHECK(olGetSelectedDevices(NULL, OL_DEVICE_TYPE_DEFAULT, MAX_DEVICES, devices, &count));
  if (!count) {
    fputs("heat: ONEAPI_DEVICE_SELECTOR selects no device\n", stderr);
    exit(EXIT_FAILURE);
  }
  size_t index = (size_t)local_rank % count, turn = (size_t)local_rank / count;
  size_t sharers = ((size_t)local_ranks - index + count - 1) / count;
  ol_device_handle_t device = devices[index];

  char name[256];
  uint32_t units, most_parts;
  CHECK(olGetDeviceInfo(device, OL_DEVICE_INFO_NAME, sizeof name, name));
  CHECK(olGetDeviceInfo(device, OL_DEVICE_INFO_NUM_COMPUTE_UNITS, sizeof units, &units));
  CHECK(olGetDeviceInfo(device, OL_DEVICE_INFO_PARTITION_MAX_SUB_DEVICES, sizeof most_parts,
                        &most_parts));
  if (most_parts > units) // as a CPU under a quota can say
    most_parts = units;
  uint32_t wanted = sharers < most_parts ? (uint32_t)sharers : most_parts;
  if (wanted < 2) {
    printf("rank %d: device %zu (%s)\n", rank, index, name);
    return device;
  }
  // A part is a whole number of the smallest. With more ranks than parts, some ranks share a part.
  uint32_t smallest = units / most_parts;
  ol_device_partition_property_t equally = {OL_DEVICE_PARTITION_EQUALLY,
                                            most_parts / wanted * smallest};
  CHECK(olPartitionDevice(device, &equally, 1, MAX_DEVICES, devices, &count));
  printf("rank %d: part %zu of device %zu (%s)\n", rank, turn % count, index, name);
  return devices[turn % count];
}

// The plate starts as the sum of two waves. Each keeps its shape and fades by a known factor in
// every step, which gives the exact answer.
static double exact(unsigned x, unsigned y, unsigned step) {
  static const int waves[2][2] = {{1, 1}, {3, 2}};
  double sum = 0;
  for (int i = 0; i < 2; i++) {
    double across = waves[i][0] * M_PI / (size + 1), down = waves[i][1] * M_PI / (size + 1);
    double factor = 1 - RATE * (4 - 2 * cos(across) - 2 * cos(down));
    sum += pow(factor, step) * sin(across * x) * sin(down * y);
  }
  return sum;
}

static void diffuse(const struct strip *strip, ol_queue_handle_t queue, unsigned first,
                    unsigned count, unsigned stride) {
  ol_kernel_launch_size_args_t grid = {.Dimensions = 2,
                                       .NumGroups = {(size - 1) / GROUP_SIZE + 1, count, 1},
                                       .GroupSize = {GROUP_SIZE, 1, 1}};
  CHECK(launch_diffuse(queue, strip->device, strip->kernel, &grid, strip->next, strip->now, RATE,
                       strip->width, first, stride));
}

// At the ends of the plate there is no neighbour, and the received row stays as cold as it began.
static void exchange_edges(const struct strip *strip) {
  int above = rank > 0 ? rank - 1 : MPI_PROC_NULL;
  int below = rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL;
  int width = (int)strip->width;
  MPI_Sendrecv(strip->sent, width, MPI_DOUBLE, above, 0, strip->received + width, width, MPI_DOUBLE,
               below, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Sendrecv(strip->sent + width, width, MPI_DOUBLE, below, 0, strip->received, width, MPI_DOUBLE,
               above, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void step(struct strip *strip) {
  size_t width = strip->width, row_size = width * sizeof(double), rows = strip->rows;
  ol_device_handle_t device = strip->device, host = strip->host;
  ol_queue_handle_t edges = strip->edges, interior = strip->interior;
  double *next = strip->next;
  ol_event_handle_t edges_done, interior_done;

  diffuse(strip, edges, 1, rows > 1 ? 2 : 1, strip->rows - 1);
  CHECK(olMemcpy(edges, strip->sent, host, next + width, device, row_size));
  CHECK(olMemcpy(edges, strip->sent + width, host, next + rows * width, device, row_size));
  CHECK(olCreateEvent(edges, &edges_done));
  if (rows > 2)
    diffuse(strip, interior, 2, strip->rows - 2, 1);
  CHECK(olCreateEvent(interior, &interior_done));

  // This waits for the edges alone: the interior runs on during the exchange and the uploads.
  CHECK(olSyncEvent(edges_done));
  exchange_edges(strip);
  CHECK(olMemcpy(edges, next, device, strip->received, host, row_size));
  CHECK(
      olMemcpy(edges, next + (rows + 1) * width, device, strip->received + width, host, row_size));

  // The next step's edges need this interior. Its interior needs only these edges, which are done.
  CHECK(olWaitEvents(edges, &interior_done, 1));
  CHECK(olDestroyEvent(edges_done));
  CHECK(olDestroyEvent(interior_done));
  strip->next = strip->now;
  strip->now = next;
}

// Prints what the whole plate comes to, which must not depend on the number of ranks.
static bool report(const struct strip *strip, const double *cells, double elapsed) {
  double error = 0;
  uint64_t checksum = 0;
  for (unsigned row = 1; row <= strip->rows; row++) {
    for (unsigned x = 1, y = strip->offset + row; x <= size; x++) {
      const double *cell = &cells[(size_t)row * strip->width + x];
      error = isfinite(*cell) ? fmax(error, fabs(*cell - exact(x, y, steps))) : INFINITY;
      uint64_t bits;
      memcpy(&bits, cell, sizeof bits);
      checksum += bits * (2 * ((uint64_t)y * size + x) + 1);
    }
  }
  MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  MPI_Allreduce(MPI_IN_PLACE, &checksum, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
  bool is_right = error < 1e-9;
  if (rank == 0) {
    printf("%u steps of %u x %u cells took %.3f s\n", steps, size, size, elapsed);
    printf("checksum %016" PRIx64 "; the largest error is %.1e, which is %s\n", checksum, error,
           is_right ? "rounding" : "WRONG");
  }
  return is_right;
}

static bool solve(ol_device_handle_t device) {
  struct strip strip = {.device = device, .width = size + 2};
  strip.offset = (unsigned)((uint64_t)size * (unsigned)rank / (unsigned)ranks);
  strip.rows = (unsigned)((uint64_t)size * ((unsigned)rank + 1) / (unsigned)ranks) - strip.offset;
  size_t row_size = strip.width * sizeof(double), strip_size = (strip.rows + 2) * row_size;

  ol_program_handle_t program;
  double *cells;
  CHECK(olGetDevices(NULL, OL_DEVICE_TYPE_HOST, 1, &strip.host, NULL));
  CHECK(olCreateProgram(device, heat_kernels, heat_kernels_size, &program));
  CHECK(olGetSymbol(program, "diffuse", OL_SYMBOL_KIND_KERNEL, &strip.kernel));
  CHECK(olCreateQueue(device, &strip.edges));
  CHECK(olCreateQueue(device, &strip.interior));
  CHECK(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, strip_size, (void **)&strip.now));
  CHECK(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, strip_size, (void **)&strip.next));
  CHECK(olMemAlloc(device, OL_ALLOC_TYPE_HOST, 2 * row_size, (void **)&strip.sent));
  CHECK(olMemAlloc(device, OL_ALLOC_TYPE_HOST, 2 * row_size, (void **)&strip.received));
  CHECK(olMemAlloc(device, OL_ALLOC_TYPE_HOST, strip_size, (void **)&cells));

  memset(strip.received, 0, 2 * row_size);
  for (unsigned row = 0; row < strip.rows + 2; row++) {
    for (unsigned x = 0, y = strip.offset + row; x < strip.width; x++) {
      bool is_border = x == 0 || x > size || y == 0 || y > size;
      cells[(size_t)row * strip.width + x] = is_border ? 0 : exact(x, y, 0);
    }
  }
  CHECK(olMemcpy(NULL, strip.now, device, cells, strip.host, strip_size));
  CHECK(olMemcpy(NULL, strip.next, device, cells, strip.host, strip_size));

  MPI_Barrier(MPI_COMM_WORLD);
  double start = seconds();
  for (unsigned i = 0; i < steps; i++)
    step(&strip);
  CHECK(olSyncQueue(strip.edges));
  double elapsed = seconds() - start;

  CHECK(olMemcpy(NULL, cells, strip.host, strip.now, device, strip_size));
  bool is_right = report(&strip, cells, elapsed);

  void *const blocks[] = {strip.now, strip.next, strip.sent, strip.received, cells};
  for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++)
    CHECK(olMemFree(blocks[i]));
  CHECK(olDestroyQueue(strip.edges));
  CHECK(olDestroyQueue(strip.interior));
  CHECK(olDestroyProgram(program));
  return is_right;
}

static bool parse(const char *text, long least, long most, unsigned *out_number) {
  char *end;
  long number = strtol(text, &end, 10);
  *out_number = (unsigned)number;
  return end != text && !*end && number >= least && number <= most;
}

int main(int argc, char **argv) {
  // Offramp has threads of its own, but only this one calls MPI.
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &(int){0});
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  int status = 2;
  if (argc <= 3 && (argc < 2 || parse(argv[1], 1, MAX_SIZE, &size)) &&
      (argc < 3 || parse(argv[2], 0, INT32_MAX, &steps)) && size >= (unsigned)ranks) {
    CHECK(olInit());
    status = solve(choose_device()) ? EXIT_SUCCESS : EXIT_FAILURE;
    CHECK(olShutDown());
  } else if (rank == 0) {
    fprintf(stderr,
            "Usage: mpirun --bind-to none -n RANKS heat [SIZE [STEPS]]\n"
            "SIZE is the plate's side in cells, from RANKS to %d.\n",
            MAX_SIZE);
  }
  MPI_Finalize();
  return status;
}
