// Compares every math function in kernels with the host's long double result.
#include "functions.h"
#include "harness.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { GROUP_ITEMS = 64, DEFAULT_SAMPLES = 8192 };

static const struct type {
  const char *name;
  size_t size;
  int digits, min_exponent, max_exponent;
} types[] = {
    {"float", sizeof(float), FLT_MANT_DIG, FLT_MIN_EXP, FLT_MAX_EXP},
    {"double", sizeof(double), DBL_MANT_DIG, DBL_MIN_EXP, DBL_MAX_EXP},
};

static long double rounded(const struct type *type, long double x) {
  return type->size == sizeof(float) ? (long double)(float)x : (long double)(double)x;
}

struct function {
  const char *name;
  long double (*reference[2])(long double x, long double y, long double z);
  double bound[2];
};

#define rsqrtl(x) (1 / sqrtl(x))
#define F(name) name##l
#define REFERENCE(name, expression)                                                                \
  static long double name(long double x, long double y, long double z) {                           \
    long double other = 0;                                                                         \
    int whole = 0;                                                                                 \
    (void)x, (void)y, (void)z, (void)other, (void)whole;                                           \
    return (long double)(expression);                                                              \
  }

#define OWN(name) name##f
#define AS_OWN(x) ((float)(x))
#define X(name, float_bound, double_bound, expression) REFERENCE(float_##name, expression)
ALL_FUNCTIONS(X)
#undef OWN
#undef AS_OWN
#undef X

#define OWN(name) name
#define AS_OWN(x) ((double)(x))
#define X(name, float_bound, double_bound, expression) REFERENCE(double_##name, expression)
ALL_FUNCTIONS(X)
#undef X

#define X(name, float_bound, double_bound, expression)                                             \
  {#name, {float_##name, double_##name}, {float_bound, double_bound}},
static const struct function common_functions[] = {COMMON_FUNCTIONS(X){0}};
static const struct function other_functions[] = {OTHER_FUNCTIONS(X){0}};
static const struct function builtin_functions[] = {BUILTIN_FUNCTIONS(X){0}};

enum { SPECIAL_COUNT = 24, SPECIAL_PAIRS = SPECIAL_COUNT * SPECIAL_COUNT };

static long double special_value(const struct type *type, size_t index) {
  long double largest = ldexpl(1 - ldexpl(1, -type->digits), type->max_exponent);
  long double least_normal = ldexpl(1, type->min_exponent - 1);
  long double least = ldexpl(1, type->min_exponent - type->digits);
  long double below_half = 0.5L - ldexpl(1, -type->digits - 1);
  const long double values[SPECIAL_COUNT / 2] = {
      0, INFINITY, NAN, 1, 2, 3, 0.5, 2.5, below_half, largest, least_normal, least};
  return copysignl(values[index / 2], index % 2 ? -1 : 1);
}

// Most functions are interesting near 1, and some over the whole range.
static long double random_value(const struct type *type, unsigned short seed[3]) {
  long double fraction = 2 * (erand48(seed) + ldexpl(erand48(seed), -48)) - 1;
  int lowest = type->min_exponent - type->digits, span = type->max_exponent - lowest;
  static const int scales[] = {0, 0, 2, 4, 7, 10};
  size_t choice = (size_t)nrand48(seed) % 8;
  int scale = choice < 6    ? scales[choice]
              : choice == 6 ? (int)(nrand48(seed) % 60) - 30
                            : lowest + (int)(nrand48(seed) % span);
  return ldexpl(fraction, scale);
}

static long double element(const struct type *type, const void *array, size_t index) {
  return type->size == sizeof(float) ? ((const float *)array)[index]
                                     : ((const double *)array)[index];
}

struct arrays {
  void *x, *y, *z, *results;
};

// Every pair of special values, then random ones.
static struct arrays make_inputs(const struct type *type, size_t count) {
  void *arrays[4];
  unsigned short seed[3] = {1, 2, 3};
  for (size_t at = 0; at < 4; at++) {
    arrays[at] = allocate(OL_ALLOC_TYPE_HOST, count * type->size);
    for (size_t i = 0; i < count; i++) {
      size_t special = (at == 0 ? i : at == 1 ? i / SPECIAL_COUNT : i / 7) % SPECIAL_COUNT;
      long double value =
          i < SPECIAL_PAIRS ? special_value(type, special) : random_value(type, seed);
      if (type->size == sizeof(float))
        ((float *)arrays[at])[i] = (float)value;
      else
        ((double *)arrays[at])[i] = (double)value;
    }
  }
  return (struct arrays){arrays[0], arrays[1], arrays[2], arrays[3]};
}

// In units in the last place of a number as large as the exact result, or as `floor` if that is
// more.
static double error_of(const struct type *type, long double result, long double exact,
                       long double floor) {
  if (isnan(exact) || isnan(result))
    return isnan(exact) && isnan(result) ? 0 : INFINITY;
  if (exact == 0 && result == 0 && !floor)
    return !signbit(exact) == !signbit(result) ? 0 : INFINITY;
  if (result == rounded(type, exact))
    return 0;
  if (isinf(result))
    result = copysignl(ldexpl(1, type->max_exponent), result);
  long double least_normal = ldexpl(1, type->min_exponent - 1);
  int exponent = ilogbl(fmaxl(fmaxl(fabsl(exact), floor), least_normal));
  return isinf(exact) ? INFINITY
                      : (double)ldexpl(fabsl(result - exact), type->digits - 1 - exponent);
}

static bool is_accurate(ol_program_handle_t program, const struct function *function,
                        const struct type *type, struct arrays arrays, size_t count,
                        uint32_t items) {
  char name[64];
  snprintf(name, sizeof name, "%s_%s", type->name, function->name);
  ol_symbol_handle_t symbol = NULL;
  ol_kernel_launch_size_args_t size = grid((uint32_t)(count / items), items);
  OK(olGetSymbol(program, name, OL_SYMBOL_KIND_KERNEL, &symbol));
  OK(olLaunchKernel(queue, device, symbol, &arrays, sizeof arrays, &size));
  OK(olSyncQueue(queue));

  // The reference is itself rounded. OpenCL gives lgamma no bound, since it cancels near its zeros.
  double bound = fmax(function->bound[type - types], 0.5) + 0x1p-10, worst = 0;
  long double floor = strcmp(function->name, "lgamma") == 0;
  size_t wrong = 0;
  for (size_t i = 0; i < count; i++) {
    long double x = element(type, arrays.x, i), y = element(type, arrays.y, i);
    long double exact = function->reference[type - types](x, y, element(type, arrays.z, i));
    long double result = element(type, arrays.results, i);
    double error = error_of(type, result, exact, floor);
    if (error > bound && (!wrong++ || error > worst)) {
      worst = error;
      print_error("%s(%.17Lg, %.17Lg) is %.17Lg, not %.17Lg: off by %.3g ulp\n", name, x, y, result,
                  exact, error);
    }
  }
  if (wrong)
    print_error("%s: %zu of %zu results are wrong\n", name, wrong, count);
  return !wrong;
}

// OFFRAMP_MATH_SAMPLES is the number of random inputs: fewer for a simulator, more for a search.
static void check_functions(const char *file_name, const struct function *functions) {
  const char *samples = getenv("OFFRAMP_MATH_SAMPLES");
  size_t count = SPECIAL_PAIRS + (samples ? strtoul(samples, NULL, 10) : DEFAULT_SAMPLES);
  count -= count % GROUP_ITEMS;
  size_t size = 0, inaccurate = 0;
  const void *file = read_test_file(file_name, &size);
  ol_program_handle_t program = NULL;
  OK(olCreateProgram(device, file, size, &program));
  for (const struct type *type = types; type < types + 2; type++) {
    struct arrays arrays = make_inputs(type, count);
    for (const struct function *function = functions; function->name; function++) {
      inaccurate += !is_accurate(program, function, type, arrays, count, GROUP_ITEMS);
      // On the host, items that fill no vector call other functions.
      if (device == host)
        inaccurate += !is_accurate(program, function, type, arrays, count, 1);
    }
  }
  OK(olDestroyProgram(program));
  assert_int_equal(inaccurate, 0);
}

// The second file has libclc where the first has the vendor's library.
static void check_libraries(const struct function *functions, bool with_libclc) {
  if (with_libclc && device == host)
    SKIP("the host does not use libclc");
  check_functions(with_libclc ? "offramp-math-libclc.bin" : "offramp-math.bin", functions);
}

TEST(common_functions_are_accurate) { check_libraries(common_functions, false); }
TEST(other_functions_are_accurate) { check_libraries(other_functions, false); }
TEST(builtin_spellings_are_accurate) { check_libraries(builtin_functions, false); }
TEST(common_functions_are_accurate_with_libclc) { check_libraries(common_functions, true); }
TEST(other_functions_are_accurate_with_libclc) { check_libraries(other_functions, true); }
TEST(builtin_spellings_are_accurate_with_libclc) { check_libraries(builtin_functions, true); }
