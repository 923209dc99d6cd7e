// With openmp.cfg, an update changes just the elements of its sections, however they are written.
// The bounds are random, and a loop over the same bounds is the reference.
// RUN: %{omp-cc} %{omp-config} %s -o %t && %{run} %t
// RUN: %{omp-c++} %{omp-config} -g0 -Wno-vla -x c++ %s -o %t-cxx && %{run} %t-cxx
// RUN: not --crash %{run} %t pointers 2>&1 | FileCheck %s
// RUN: %if clang-23 %{ %{omp-clang-23} %{omp-config} -fopenmp-targets=x86_64-pc-linux-gnu %s \
// RUN:   -Xarch_device -g0 -o %t-23.o && %{omp-cc} %{omp-config} %t-23.o -o %t-23 && %{run} %t-23 %}
// RUN: %if amdgpu-sim %{ %{omp-amd} %s -o %t-gpu && %{run} amdgpu-sim %t-gpu %}
#include "check.h"

enum { N = 6, SIZE = N * N * N, ROUNDS = 40 };

static struct box {
  short before, cube[N][N][N], after;
} box;
static short cube[N][N][N], wanted[N][N][N];

struct range {
  int lower, length, step;
};

static struct range random_range(int step) {
  int lower = (int)random() % N;
  return (struct range){lower, (int)random() % ((N - 1 - lower) / step + 2), step};
}

static struct range at(int index) { return (struct range){index, 1, 1}; }
static struct range from(int lower, int step) {
  return (struct range){lower, (N - lower + step - 1) / step, step};
}

static int counted(int value, int *calls) {
  ++*calls;
  return value;
}

static void prepare(short host[N][N][N], struct range x, struct range y, struct range z) {
  memset(host, 0, sizeof wanted);
  memset(wanted, 0, sizeof wanted);
  for (int i = 0; i < x.length; i++)
    for (int j = 0; j < y.length; j++)
      for (int k = 0; k < z.length; k++)
        wanted[x.lower + i * x.step][y.lower + j * y.step][z.lower + k * z.step] = 1;
}

#define PRAGMA(words) _Pragma(#words)
#define UPDATE(host, x, y, z, ...)                                                                 \
  do {                                                                                             \
    prepare(host, x, y, z);                                                                        \
    PRAGMA(omp target update __VA_ARGS__)                                                          \
    PRAGMA(omp taskwait)                                                                           \
    EXPECT(!memcmp(host, wanted, sizeof wanted));                                                  \
  } while (0)

// clang-format off
static void update_sections(int n) {
  struct range a = random_range(1), b = random_range(1), c = random_range(1), all = from(0, 1);
  struct range p = random_range(1 + (int)random() % 3), q = random_range(1 + (int)random() % 3), none = {0, 0, 1};
  int i = (int)random() % N, j = (int)random() % N;
  short (*varying)[n][n] = (__typeof__(varying))cube; // NOLINT(*-parentheses)
  UPDATE(cube, a, b, c, from(cube[a.lower:a.length][b.lower:b.length][c.lower:c.length]));
  UPDATE(cube, a, b, all, from(varying[a.lower:a.length][b.lower:b.length][:n]));
  UPDATE(cube, p, at(i), q, from(varying[p.lower:p.length:p.step][i][q.lower:q.length:q.step]));
  UPDATE(cube, at(i), at(j), p, from(present: cube[i][j][p.lower:p.length:p.step]) nowait);
  UPDATE(cube, at(i), from(j, q.step), all, from(cube[i:1][j: :q.step]) depend(out: i));
  UPDATE(cube, a, from(i > j ? i : j, 1), all, from(cube[a.lower:a.length][i > j ? i : j:][:]));
  UPDATE(cube, a, all, at(j), from(cube[a.lower:a.length][0:n][j]));
  UPDATE(cube, i ? a : none, b, all, from(cube[a.lower:a.length][b.lower:b.length]) if(i));
  UPDATE(cube, a, b, all, from(((cube[a.lower:a.length])[b.lower:b.length])));
  int calls = 0;
  UPDATE(cube, at(i), b, from(j, 1), from(varying[counted(i, &calls)][b.lower:b.length][counted(j, &calls):]));
  EXPECT(calls == 2);
  box.before = box.after = 0;
  UPDATE(box.cube, p, b, all,
         from(box.before, box.cube[p.lower:p.length:p.step][b.lower:b.length], box.after));
  EXPECT(box.before == 1 && box.after == 1);
}

static void leave_absent_array_alone(struct box *absent, int n) {
#pragma omp target update to(absent[absent->before].cube[0:n][0:n]) if(target update: absent)
}

static void update_rows_behind_pointers(int n) {
  short *rows[] = {cube[0][0], cube[2][0]};
  // CHECK: sections.c:[[#@LINE+1]]:{{.*}} of 'rows[0:2][0:n]' {{.*}} reached through pointers
#pragma omp target update from(rows[0:2][0:n])
}
// clang-format on

// clang gives the mapper that it writes for a sheet only the `to` of the first clause.
struct row {
  int length, *cells;
};
#pragma omp declare mapper(struct row row) map(row, row.cells[0 : row.length])
struct sheet {
  struct row row;
};

static void use_mappers(int step) {
  int cells[4] = {0};
  struct sheet sheets[4];
  for (int i = 0; i < 4; i++)
    sheets[i].row = (struct row){1, &cells[i]};
  struct row *rows = &sheets[0].row;
#pragma omp target enter data map(to : sheets)
  for (int i = 0; i < 4; i++)
    cells[i] = 10;
#pragma omp target update to(rows[1 : 2 : step])
#pragma omp target map(alloc : sheets)
  for (int i = 0; i < 4; i++)
    sheets[i].row.cells[0]++;
#pragma omp target exit data map(from : sheets)
  EXPECT(cells[0] == 1 && cells[1] == 11 && cells[2] == 1 && cells[3] == 11);
}

// clang 23 drops the `from` of the table, and with it that of the sum.
static void map_after_constant(void) {
  static const int table[] = {3, 4};
  int sum = 0;
#pragma omp target map(tofrom : table, sum)
  sum = table[0] + table[1];
  EXPECT(sum == 7);
}

int main(int argc, char **argv) {
  require_offramp();
#pragma omp target enter data map(alloc : cube, box)
#pragma omp target
  {
    for (int i = 0; i < SIZE; i++)
      cube[i / N / N][i / N % N][i % N] = box.cube[i / N / N][i / N % N][i % N] = 1;
    box.before = box.after = 1;
  }
  if (argc > 1)
    update_rows_behind_pointers(N);
  for (int round = 0; round < ROUNDS; round++)
    update_sections(N);
  leave_absent_array_alone(NULL, N);
  use_mappers(2);
  map_after_constant();
#ifdef __cplusplus
  EXPECT(strstr(R"(
#pragma omp target update from(cube[0:2][0:2:2])
)",
                "from(cube"));
#endif
}
