// openmp.cfg has a file with such an update compiled again, from its preprocessed text. That must
// give the program that the source describes, and no warning twice.
// RUN: rm -rf %t.d && mkdir -p "%t.d/é d" && sed 's/$/\r/' %s > "%t.d/é d/a b.c"
// RUN: %{omp-cc} %{omp-config} -Wno-error "%t.d/é d/a b.c" -o %t 2>&1 | FileCheck %s && %{run} %t
// RUN: %{omp-c++} %{omp-config} -w -x c++ %s -o %t-cxx && %{run} %t-cxx
#include "check.h"

#define TWICE(count) (2 * (count))
#define ROUNDS TWICE(2)
#define ALIGNMENT 4
#undef ALIGNMENT
#define ALIGNMENT 1
#pragma pack(push, ALIGNMENT)
struct packed {
  char tag;
  int value;
};
#pragma pack(pop)

#undef linux
static int grid[4][4], linux = 1;
#define linux (linux + 1)

// One warning comes from the host's compile, and one from the device's.
// CHECK-COUNT-2: warning: unused variable 'idle'
// CHECK-NOT: warning: unused
#pragma clang diagnostic warning "-Wunused-variable"
static int count_ones(void) {
  int ones = 0, idle; // NOLINT(*-unused-variable)
#line 500 "absent grammar.y"
#pragma omp target map(tofrom : ones)
  for (int i = 0; i < 16; i++)
    ones += grid[i / 4][i % 4];
  EXPECT(__builtin_LINE() == 503 && !strcmp(__builtin_FILE(), "absent grammar.y"));
  return ones;
}

int main(void) {
  require_offramp();
#ifdef __cplusplus // the preprocessor counts no line within a raw string
  EXPECT(strlen(R"(1
2)") == 3);
  EXPECT(__builtin_LINE() == __LINE__);
#endif
  int side = linux, line = __LINE__;
#pragma omp target enter data map(to : grid)
#pragma unroll ROUNDS
  for (int i = 0; i < 16; i++)
    grid[i / 4][i % 4] = 1;
#pragma omp target update to(grid[1 : side][1 : side])
  EXPECT(__builtin_LINE() == line + 6);
  EXPECT(count_ones() == 4);
  EXPECT(sizeof(struct packed) == 5);
}
