// An update of a section with gaps changes just its elements, or ends the program with the cause.
// RUN: %{omp-cc} %s -o %t
// RUN: %{omp-cc} -g0 %s -o %t-nameless
// RUN: %{run} %t right && %{run} %t named && %{run} %t-nameless right
// DEFINE: %{dies} = not --crash %{run}
// DEFINE: %{check} = 2>&1 | FileCheck %s --check-prefix

// RUN: %{dies} %t outer-step %{check} OUTER
// RUN: %{dies} %t-nameless named %{check} OUTER
// OUTER: error: cannot update {{.*}} the step of an outer dimension that has a lower bound
// OUTER-NEXT: Write the step as a literal, or leave it out, and compile with -g.
// RUN: %{dies} %t step %{check} STEP
// STEP: error: cannot update 'm[2][0:3:two]': clang does not pass on a step that is not a constant
// RUN: %{dies} %t subscript %{check} SUBSCRIPT
// SUBSCRIPT: error: cannot update 'm[3][0:3:2]': {{.*}} a subscript that comes before the first
// SUBSCRIPT-NEXT: Write [i:1] in place of [i]
// RUN: %{dies} %t middle %{check} MIDDLE
// MIDDLE: error: cannot update 's.line[1:3:2]': {{.*}} where the array lies in its struct
// RUN: %{dies} %t-nameless column %{check} SHAPE
// SHAPE: error: cannot update a list item: {{.*}} enough to tell the section's shape
// RUN: %{run} %t column
// RUN: %{dies} %t block %{check} BLOCK
// RUN: %{dies} %t short-rows %{check} BLOCK
// BLOCK: error: cannot update 'm[2:3][{{one|0}}:two]': {{.*}} inner bounds that are not constants
// BLOCK-NEXT: If whole rows are meant, write 'm[2:3]'.

// RUN: %if amdgpu-sim %{ clang %{omp-flags} --offload-arch=gfx90a -nogpulib \
// RUN:   -mcode-object-version=5 %s %{omp-link} -o %t-gpu %}
// RUN: %if amdgpu-sim %{ %{run} amdgpu-sim %t-gpu right && %{run} amdgpu-sim %t-gpu named %}
#include "check.h"

enum { N = 8 };
static int m[N][N];
static char text[N][N];
static struct {
  int before, line[N], after;
} s;

// The device's copy is all ones and the host's all zeros.
static void prepare(void *host, size_t size) {
  EXPECT(omp_target_memset(mapped(host), 1, size, omp_get_default_device()));
  memset(host, 0, size);
}

// An element has changed if the bits of its row and its column are set.
static void expect_changed(const char *host, size_t size, size_t element, int rows, int columns) {
  for (size_t i = 0; i < size; i++) {
    size_t index = i / element, width = size == sizeof s ? N + 2 : N;
    EXPECT(host[i] == (rows >> index / width & columns >> index % width & 1));
  }
}

#define PRAGMA(words) _Pragma(#words)
#define UPDATE(whole, element, rows, columns, ...)                                                 \
  do {                                                                                             \
    prepare(&(whole), sizeof(whole));                                                              \
    PRAGMA(omp target update from(__VA_ARGS__))                                                    \
    expect_changed((const char *)&(whole), sizeof(whole), sizeof(element), rows, columns);         \
  } while (0)

struct row {
  int *cell;
};
#pragma omp declare mapper(struct row row) map(row, row.cell[0 : 1])

static void update_through_mapper(void) {
  int cells[3] = {0};
  struct row rows[3] = {{&cells[0]}, {&cells[1]}, {&cells[2]}};
#pragma omp target data map(rows)
  {
    cells[0] = cells[1] = cells[2] = 1;
#pragma omp target update to(rows[0 : 2 : 2])
  }
  EXPECT(cells[0] == 1 && cells[1] == 0 && cells[2] == 1);
}

int main(int argc, char **argv) {
  require_offramp();
  EXPECT(argc == 2);
  int one = argc - 1, two = argc, width = 4 * two, (*rows)[width] = m;
#pragma omp target enter data map(alloc : m, text, s)
  if (!strcmp(argv[1], "right")) {
    UPDATE(m, int, 0x15, 0x2a, m [0:3:two] [1:3:2]);
    UPDATE(m, int, 0x1c, 0x70, m [2:3] [4:3]);
    UPDATE(m, int, 0x01, 0x15, m[0] [0:3:2]);
    UPDATE(m, int, 0x24, 0xff, m [2:two:3]);
    UPDATE(m, int, 0x06, 0xff, m [one:two] [0:N]);
    UPDATE(m, int, 0x06, 0xff, m [one:two] [0:8]);
    UPDATE(m, int, 0x06, 0xff, rows [one:two][:width]);
    UPDATE(text, char, 0x0e, 0x60, text [1:3] [5:2]);
    UPDATE(s, int, 1, 0x055, s.before, s.line [1:3:2]);
    UPDATE(s, int, 1, 0x254, s.line [1:3:2], s.after);
  }
  if (!strcmp(argv[1], "named")) {
    update_through_mapper();
#pragma omp target update to(m[0 : two]) depend(in : m[0 : 2][0 : width]) if (m[0][one] < 2)
    UPDATE(m, int, 0x0a, 0x15, m [1:2:2] [0:3:2]);
    UPDATE(m, int, 0x1c, 0x06, m [2:3] [1:2]);
    UPDATE(text, char, 0x0e, 0x01, text [1:3] [0:1]);
  }
  if (!strcmp(argv[1], "outer-step"))
    UPDATE(m, int, 0x0a, 0x15, m [1:2:two] [0:3:2]);
  if (!strcmp(argv[1], "step"))
    UPDATE(m, int, 0x04, 0x15, m[2] [0:3:two]);
  if (!strcmp(argv[1], "subscript"))
    UPDATE(m, int, 0x08, 0x15, m[3] [0:3:2]);
  if (!strcmp(argv[1], "middle"))
    UPDATE(s, int, 1, 0x255, s.before, s.line [1:3:2], s.after);
  if (!strcmp(argv[1], "block"))
    UPDATE(m, int, 0x1c, 0x06, m [2:3] [one:two]);
  if (!strcmp(argv[1], "short-rows"))
    UPDATE(m, int, 0x1c, 0x03, m [2:3] [0:two]);
  if (!strcmp(argv[1], "column"))
    UPDATE(m, int, 0x08, 0x01, m [3:one:2] [0:one]);
}
