// The C library in regions on a GPU, and a function in a static library that asks for its thread.
// REQUIRES: amdgpu-sim
// RUN: %{omp-amd} -DLIBRARY -c %s -o %t.o
// RUN: rm -f %t.a && llvm-ar rcs %t.a %t.o
// RUN: %{omp-amd} -D_FORTIFY_SOURCE=2 %s %t.a -lm -o %t
// RUN: %{run} LIBOMPTARGET_HEAP_SIZE=262144 amdgpu-sim %t | FileCheck %s
// CHECK: text 42 2.5
// CHECK-NEXT: 2 2 xt 4!

// RUN: not --crash %{run} amdgpu-sim %t assert 2>&1 | FileCheck --check-prefix=ASSERT %s
// ASSERT: gpu_library.c:{{.*}}assertion failed: count < 0

// RUN: not --crash %{run} LIBOMPTARGET_HEAP_SIZE=262144 amdgpu-sim %t a-long-word 2>&1 \
// RUN:   | FileCheck --check-prefix=ROOM %s
// ROOM: _FORTIFY_SOURCE{{.*}}the target has room

// The configuration keeps the names of items, though there is no -g.
// RUN: not --crash %{run} amdgpu-sim %t present 2>&1 | FileCheck --check-prefix=NAME %s
// NAME: gpu_library.c:{{[0-9]+}}:1: error: {{.*}}'count'
#include "check.h"

#include <assert.h>
#include <complex.h>
#include <math.h>

int thread_from_library(void);
#pragma omp declare target enter(thread_from_library)

#ifdef LIBRARY
int thread_from_library(void) { return omp_get_thread_num(); }
#else
enum { THREADS = 70, HEAP_SIZE = 262144 };

static void other_files_share_the_state(void) {
  int wrong = 0;
#pragma omp target parallel num_threads(THREADS) reduction(+ : wrong)
  wrong += thread_from_library() != omp_get_thread_num();
  EXPECT(!wrong);
}

// clang-format off
#define FUNCTIONS(z, x)                                                                            \
  cabs(z), carg(z), cexp(z), clog(z), csqrt(z), cpow(z, z), csin(z), ccos(z), ctan(z), csinh(z),   \
  ccosh(z), ctanh(z), casin(z), cacos(z), catan(z), casinh(z), cacosh(z), catanh(z),               \
  (z) * (z) / ((z) + 3), sin(x), exp(x), pow(fabs(x), x), erf(x), atan2(x, 2), fmod(9, x), sqrt(fabs(x)), cbrt(x)
// clang-format on

static void math_agrees_with_the_host(void) {
  const double complex points[] = {{0.5, 0.25}, {-2, 0.0}, {-2, -0.0},
                                   {3, -4},     {-0.1, 9}, {1e-9, 1e-7}};
  enum { POINTS = sizeof points / sizeof *points, COUNT = 27 };
  double complex results[POINTS][COUNT];
#pragma omp target parallel for map(to : points) map(from : results)
  for (int i = 0; i < POINTS; i++) {
    double complex own[COUNT] = {FUNCTIONS(points[i], creal(points[i]))};
    memcpy(results[i], own, sizeof own);
  }
  for (int i = 0; i < POINTS; i++) {
    double complex wanted[COUNT] = {FUNCTIONS(points[i], creal(points[i]))};
    for (int j = 0; j < COUNT; j++)
      EXPECT(cabs(results[i][j] - wanted[j]) <= 1e-14 * cabs(wanted[j]));
  }
}

static void the_heap_is_reused_and_runs_out(void) {
  int wrong = 0;
#pragma omp target parallel num_threads(THREADS) reduction(+ : wrong)
  for (int round = 0; round < 4; round++) {
    int me = omp_get_thread_num(), count = 1 + (me * 37 + round * 101) % 600;
    int *block = malloc(count * sizeof(int));
    for (int i = 0; i < count; i++)
      block[i] = me;
#pragma omp barrier
    for (int i = 0; i < count; i++)
      wrong += block[i] != me;
    free(block);
  }
  EXPECT(!wrong);
#pragma omp target map(wrong)
  {
    void *volatile most = malloc(HEAP_SIZE - 4096), *volatile more = malloc(8192);
    wrong = !most || more;
    free(most);
  }
  EXPECT(!wrong);
}

int main(int count, char **words) {
  require_offramp();
  const char *wanted = count > 1 ? words[1] : "";
  if (!strcmp(wanted, "assert")) {
#pragma omp target
    assert(count < 0);
  } else if (!strcmp(wanted, "present")) {
#pragma omp target update to(present : count)
  }
  other_files_share_the_state();
  math_agrees_with_the_host();
  the_heap_is_reused_and_runs_out();
  char word[16];
  // NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.strcpy): the longest word fits
  strcpy(word, count > 1 ? wanted : "te");
#pragma omp target
  {
    char text[8];
    printf("%s %d %g\n", strcat(strcpy(text, word), "xt"), 40 + (int)strlen(word), 2.5);
    printf("%zu %zu %s %td", strspn(text, word), strcspn(text, "yx"), strpbrk(text, "yx"),
           stpcpy(word, text) - word);
    putchar('!');
  }
}
#endif
