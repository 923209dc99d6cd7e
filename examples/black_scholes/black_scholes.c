// Usage: black_scholes [OPTION_COUNT]
// Prices options on every device, and checks the prices against a plain loop in double precision.
#include "black_scholes_kernels.h"
#include "black_scholes_launch.h"
#include "common.h"

#include <math.h>

enum { GROUP_ITEMS = 256, MAX_COUNT = 1 << 28 };
enum { SPOT, STRIKE, YEARS, CALL, PUT, COLUMN_COUNT };
static const float rate = 0.02F, volatility = 0.3F;

static size_t count = 1000000;
static float *table; // a column of `count` numbers for each of the five

static float *column(float *start, size_t which) { return start + which * count; }

static double normal_cdf(double x) { return erfc(-x * M_SQRT1_2) / 2; }

static size_t count_wrong_prices(void) {
  size_t wrong = 0;
  for (size_t i = 0; i < count; i++) {
    double spot = column(table, SPOT)[i], strike = column(table, STRIKE)[i];
    double years = column(table, YEARS)[i], spread = volatility * sqrt(years);
    double d1 = (log(spot / strike) + rate * years) / spread + spread / 2, d2 = d1 - spread;
    double discounted = strike * exp(-rate * years), tolerance = 2e-6 * (spot + strike);
    double call = spot * normal_cdf(d1) - discounted * normal_cdf(d2);
    double put = discounted * normal_cdf(-d2) - spot * normal_cdf(-d1);
    wrong += !(fabs(column(table, CALL)[i] - call) < tolerance &&
               fabs(column(table, PUT)[i] - put) < tolerance);
  }
  return wrong;
}

static bool run(ol_device_handle_t device, ol_device_handle_t host, const char *name,
                ol_program_handle_t program) {
  size_t column_size = count * sizeof(float);
  ol_symbol_handle_t kernel;
  ol_queue_handle_t queue;
  float *copy;
  CHECK(olGetSymbol(program, "price_options", OL_SYMBOL_KIND_KERNEL, &kernel));
  CHECK(olCreateQueue(device, &queue));
  CHECK(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, COLUMN_COUNT * column_size, (void **)&copy));
  CHECK(olMemcpy(queue, copy, device, table, host, CALL * column_size));
  CHECK(olMemFill(queue, column(copy, CALL), sizeof(float), &(float){NAN}, 2 * column_size));
  CHECK(olSyncQueue(queue));

  uint32_t groups = (uint32_t)((count + GROUP_ITEMS - 1) / GROUP_ITEMS);
  ol_kernel_launch_size_args_t shape = {1, {groups, 1, 1}, {GROUP_ITEMS, 1, 1}, 0};
  double start = seconds();
  CHECK(launch_price_options(queue, device, kernel, &shape, column(copy, SPOT),
                             column(copy, STRIKE), column(copy, YEARS), column(copy, CALL),
                             column(copy, PUT), rate, volatility, (uint32_t)count));
  CHECK(olSyncQueue(queue));
  double elapsed = seconds() - start;

  CHECK(olMemcpy(queue, column(table, CALL), host, column(copy, CALL), device, 2 * column_size));
  CHECK(olSyncQueue(queue));
  CHECK(olMemFree(copy));
  CHECK(olDestroyQueue(queue));
  size_t wrong = count_wrong_prices();
  printf("%s: %zu options in %.3f ms, %zu wrong\n", name, count, elapsed * 1e3, wrong);
  return !wrong;
}

int main(int argc, char **argv) {
  count = count_argument(argc, argv, "OPTION_COUNT", count, MAX_COUNT);
  if (!(table = malloc(COLUMN_COUNT * count * sizeof *table))) {
    perror(argv[0]);
    return EXIT_FAILURE;
  }
  for (size_t i = 0; i < count; i++) {
    column(table, SPOT)[i] = (float)(5 + 95 * drand48());
    column(table, STRIKE)[i] = (float)(5 + 95 * drand48());
    column(table, YEARS)[i] = (float)(0.25 + 9.75 * drand48());
  }
  int status = run_on_every_device(
      &(struct example){black_scholes_kernels, black_scholes_kernels_size, run});
  free(table);
  return status;
}
