// The rules of the device data environment.
// RUN: %{omp-cc} %s -o %t
// RUN: %{run} %t 2>&1 | count 0
// RUN: not %{run} OMP_TARGET_OFFLOAD=disabled %t 2>&1 | FileCheck --check-prefix=DISABLED %s
// DISABLED: not true: offloads
#include "check.h"

#include <stdalign.h>
#include <stdint.h>

static void the_device_has_its_own_copy(void) {
  int in = 1, out = 2, both = 3, seen = 0;
#pragma omp target map(to : in) map(from : out, seen) map(both)
  {
    seen = in;
    in = 10, out = 20, both += 30;
  }
  EXPECT(seen == 1 && in == 1 && out == 20 && both == 33);
  EXPECT(!is_present(&in) && !is_present(&out) && !is_present(&both));
}

static void only_the_first_and_last_reference_copy(void) {
  int a = 1;
#pragma omp target enter data map(to : a)
  a = 2;
#pragma omp target enter data map(to : a)
  EXPECT(device_int(&a) == 1);
#pragma omp target map(a)
  a += 10;
#pragma omp target exit data map(from : a)
  EXPECT(a == 2 && is_present(&a));
#pragma omp target exit data map(from : a)
  EXPECT(a == 11 && !is_present(&a));
#pragma omp target exit data map(from : a)
#pragma omp target update from(a)
  EXPECT(a == 11 && !is_present(&a));
}

static void always_copies_and_delete_ends(void) {
  int a = 1;
  for (int i = 0; i < 3; i++) {
#pragma omp target enter data map(to : a)
  }
  a = 2;
#pragma omp target map(always, present, tofrom : a)
  a *= 5;
  EXPECT(a == 10);
#pragma omp target exit data map(delete : a)
  EXPECT(!is_present(&a));
}

static void a_hold_outlasts_delete(void) {
  int a = 1;
#pragma omp target data map(ompx_hold, tofrom : a)
  {
#pragma omp target enter data map(alloc : a)
#pragma omp target exit data map(delete : a)
#pragma omp target exit data map(release : a)
#pragma omp target map(present, alloc : a)
    a = 2;
    EXPECT(a == 1);
  }
  EXPECT(a == 2 && !is_present(&a));
}

static void aliases_in_one_construct_count_once(void) {
  int a[4] = {1, 2, 3, 4}, *p = a, *q = a;
#pragma omp target map(from : p[0 : 4]) map(to : q[0 : 4])
  for (int i = 0; i < 4; i++)
    p[i] = 2 * q[i];
  EXPECT(a[0] == 2 && a[3] == 8);
#pragma omp target enter data map(to : p[0 : 4], q[0 : 4])
#pragma omp target exit data map(release : p[0 : 4])
  EXPECT(!is_present(a));
}

static void sections_and_pointers_find_their_mapping(void) {
  int a[10] = {0}, other = 0, *inside = &a[5], *base = a, *stray = &other;
  uintptr_t stray_value = 0;
#pragma omp target data map(a[4 : 3])
  {
    EXPECT(!is_present(&a[3]) && is_present(&a[4]) && is_present(&a[6]) && !is_present(&a[7]));
#pragma omp target map(from : stray_value)
    {
      *inside = 5;
      base[6] = 6;
      stray_value = (uintptr_t)stray;
    }
    // All of `a` is implicit here, though only a part is present.
#pragma omp target
    a[4] = 4;
    EXPECT(a[4] == 0 && a[5] == 0 && a[6] == 0);
  }
  EXPECT(a[4] == 4 && a[5] == 5 && a[6] == 6 && stray_value == (uintptr_t)stray);
}

static void members_map_alone_and_keep_their_alignment(void) {
  struct {
    int before, first;
    alignas(32) double wide;
    int after;
  } s = {1, 2, 3, 4};
#pragma omp target data map(s.first, s.wide)
  {
    EXPECT(!is_present(&s.before) && !is_present(&s.after));
    EXPECT((uintptr_t)mapped(&s.wide) % 32 == 0);
#pragma omp target map(s.first, s.wide)
    s.wide += s.first;
    EXPECT(s.wide == 3);
  }
  EXPECT(s.wide == 5 && !is_present(&s.first));
}

struct span {
  int length, *data, sum;
};

static void copies_leave_attached_pointers_alone(void) {
  int data[3] = {1, 2, 3};
  struct span s = {3, data, 0};
#pragma omp target data map(s, s.data[0 : 3])
  {
    EXPECT(device_pointer(&s.data) == mapped(data));
    s.length = 2;
#pragma omp target update to(s)
    EXPECT(device_pointer(&s.data) == mapped(data) && device_int(&s.length) == 2);
#pragma omp target
    s.sum = s.data[0] + s.data[1]++;
#pragma omp target update from(s)
    EXPECT(s.data == data && s.sum == 3);
  }
  EXPECT(s.data == data && data[1] == 3 && !is_present(data));
}

static void pointers_far_apart_stay_attached(void) {
  enum { GAP = 50000 };
  static struct {
    int head[GAP], *first, middle[GAP], *second, tail[GAP];
  } s;
  int a = 1, b = 2;
  s.first = &a, s.second = &b, s.head[0] = 10, s.middle[GAP - 1] = 20, s.tail[0] = 30;
#pragma omp target map(s, s.first[0 : 1], s.second[0 : 1])
  {
    s.head[GAP - 1] = *s.first + s.head[0];
    s.middle[0] = *s.second + s.middle[GAP - 1];
    s.tail[GAP - 1] = s.tail[0];
  }
  EXPECT(s.head[GAP - 1] == 11 && s.middle[0] == 22 && s.tail[GAP - 1] == 30);
  EXPECT(s.first == &a && s.second == &b);
}

static void attaching_needs_something_new(void) {
  int old[2] = {0}, fresh[2] = {0};
  struct span s = {2, old, 0};
#pragma omp target data map(to : s, old)
  {
#pragma omp target data map(alloc : s.data[0 : 2])
    EXPECT(device_pointer(&s.data) == old);
    s.data = fresh;
#pragma omp target data map(to : s.data[1 : 1])
    EXPECT(device_pointer(&s.data) == (int *)mapped(&fresh[1]) - 1);
  }
}

static void private_items_are_the_regions_own(void) {
  int array[3] = {1, 2, 3}, sum = 0;
  char tag[3] = "ab";
  alignas(32) double wide[2] = {10, 20};
  uintptr_t address = 1;
#pragma omp target data map(to : array)
  {
    array[0] = 100;
#pragma omp target firstprivate(tag, array, wide) map(from : sum, address)
    {
      sum = array[0]++ + (int)wide[1] + (tag[1] == 'b');
      address = (uintptr_t)wide;
    }
    EXPECT(sum == 121 && address % 32 == 0 && array[0] == 100 && device_int(array) == 1);
  }
}

static void device_addresses_can_be_used(void) {
  int a[4] = {0}, *p = a, *absent = &a[0];
#pragma omp target data use_device_ptr(absent)
  EXPECT(absent == a);
#pragma omp target data map(a)
  {
    void *address = mapped(a);
#pragma omp target data use_device_ptr(p)
    {
      EXPECT(p == address);
#pragma omp target is_device_ptr(p)
      p[1] = 1;
    }
#pragma omp target data use_device_addr(a)
    {
      EXPECT((void *)a == address);
#pragma omp target has_device_addr(a)
      a[2] = 2;
    }
  }
  EXPECT(a[1] == 1 && a[2] == 2 && !is_present(a));
}

// Enough ranges for a table three levels deep, filled and drained twice in scattered order.
static void the_table_agrees_with_a_model(void) {
  enum { SLOTS = 4096, STEPS = 24000 };
  static char bytes[SLOTS][4];
  static int counts[SLOTS];
  unsigned random = 1;
  for (int step = 0; step < STEPS + SLOTS; step++) {
    random = random * 1103515245 + 12345;
    unsigned slot = step < STEPS ? random >> 16 & (SLOTS - 1) : step * 29 % SLOTS;
    char *p = bytes[slot];
    EXPECT(is_present(p + 2) == !!counts[slot] && !is_present(p + 3));
    if (step < STEPS && step / 4000 % 3 == 0) {
#pragma omp target enter data map(alloc : p[0 : 3])
      counts[slot]++;
    } else {
#pragma omp target exit data map(delete : p[0 : 3])
      counts[slot] = 0;
    }
  }
  for (int slot = 0; slot < SLOTS; slot++)
    EXPECT(!is_present(bytes[slot]));
}

static int grid[6][8][4];

// Zeroes the host's grid and numbers the device's from 1.
static void reset_grid(void) {
  memset(grid, 0, sizeof grid);
#pragma omp target
  for (int i = 0; i < 6 * 8 * 4; i++)
    grid[i / 32][i / 4 % 8][i % 4] = i + 1;
}

// Each argument has a bit for each index that should have been copied.
static void expect_grid(unsigned planes, unsigned rows, unsigned columns) {
  for (int i = 0; i < 6 * 8 * 4; i++) {
    int is_chosen = planes >> i / 32 & rows >> i / 4 % 8 & columns >> i % 4 & 1;
    EXPECT(grid[i / 32][i / 4 % 8][i % 4] == (is_chosen ? i + 1 : 0));
  }
}

static void strided_updates_copy_just_their_elements(void) {
  volatile int two = 2;
  int n = two;
#pragma omp target data map(alloc : grid)
  {
    reset_grid();
#pragma omp target update from(grid[0 : 3 : 2][0 : 8][0 : 4])
    expect_grid(0x15, 0xff, 0xf);
    reset_grid();
#pragma omp target update from(grid[1 : 2 : 3][2 : 3 : 2][1 : 2 : 2])
    expect_grid(0x12, 0x54, 0xa);
    reset_grid();
#pragma omp target update from(grid[0 : n : 2][0 : 1][0 : n : 3])
    expect_grid(0x5, 0x1, 0x9);
    reset_grid();
#pragma omp target update from(grid[2 : 1][0 : n : 4][1 : 2])
    expect_grid(0x4, 0x11, 0x6);
  }
  int line[12] = {0}, *p = line;
#pragma omp target data map(line)
  {
    for (int i = 0; i < 12; i++)
      line[i] = i;
#pragma omp target update to(p[3 : n + 1 : 4])
  }
  for (int i = 0; i < 12; i++)
    EXPECT(line[i] == (i % 4 == 3 ? i : 0));
}

// clang describes a dimension [0:1] just as it does the element, which ends its list of dimensions.
static void an_update_finds_the_first_column(void) {
  volatile int one = 1;
  int n = one;
#pragma omp target data map(alloc : grid)
  {
    reset_grid();
#pragma omp target update from(grid[3 : n][5 : n : 2][0 : n])
    expect_grid(0x8, 0x20, 0x1);
    reset_grid();
#pragma omp target update from(grid[3 : n : 2][0 : 1][0 : 4 * n])
    expect_grid(0x8, 0x1, 0xf);
  }
  char text[4][3] = {"ab", "cd", "ef", "gh"};
#pragma omp target data map(text)
  {
    memset(text, '-', sizeof text);
#pragma omp target update to(text[1 : 3][0 : 1])
  }
  EXPECT(!memcmp(text, "ab\0-d\0-f\0-h", sizeof text));
}

static void a_strided_update_finds_its_member(void) {
  struct {
    int before, line[6], plane[4][4];
  } s = {0};
#pragma omp target data map(s)
  {
    memset(&s, 1, sizeof s);
#pragma omp target update to(s.line[1 : 2 : 3])
#pragma omp target update to(s.plane[1 : 2 : 2][2 : 1])
  }
  EXPECT(!s.before);
  for (int i = 0; i < 6; i++)
    EXPECT(!!s.line[i] == (i % 3 == 1));
  for (int i = 0; i < 16; i++)
    EXPECT(!!s.plane[i / 4][i % 4] == (i % 8 == 6));
}

int counter = 7, linked[4] = {1, 2, 3, 4}, *global_pointer;
#pragma omp declare target enter(counter, global_pointer) link(linked)

static int sum_globals(void) { return counter + linked[1] + global_pointer[0]; }

static void declare_target_variables_are_always_there(void) {
  int hundred = 100, sum = 0;
  counter = 8, linked[1] = 20, global_pointer = &hundred;
  EXPECT(is_present(&counter) && !is_present(linked));
#pragma omp target exit data map(delete : counter)
#pragma omp target map(counter, linked, global_pointer[0 : 1]) map(from : sum)
  {
    sum = sum_globals();
    counter++, linked[2]++;
  }
  EXPECT(sum == 127 && linked[2] == 4 && !is_present(linked) && global_pointer == &hundred);
  counter = 0;
#pragma omp target update from(counter)
  EXPECT(counter == 8);
}

int where_am_i(void) { return omp_is_initial_device() ? 1 : 2; }
#pragma omp declare target enter(where_am_i) indirect

static void indirect_functions_run_the_devices_version(void) {
  int (*volatile function)(void) = where_am_i, result = 0;
  int (*captured)(void) = function;
#pragma omp target map(from : result)
  result = captured();
  EXPECT(result == 2 && function() == 1);

  int (*table[])(void) = {NULL, captured}, (*private_table[])(void) = {captured};
#pragma omp target map(from : result) map(table) firstprivate(private_table)
  {
    result = table[1]() + private_table[0]();
    table[0] = where_am_i;
  }
  EXPECT(result == 4 && table[1] == where_am_i);
#ifndef ON_GPU // whose own addresses mean nothing to the host
  EXPECT(table[0] == where_am_i);
#endif

  int device = omp_get_default_device(), host = omp_get_initial_device();
  int (**copy)(void) = (int (**)(void))omp_target_alloc(sizeof *copy, device);
  EXPECT(!omp_target_memcpy((void *)copy, (void *)&captured, sizeof *copy, 0, 0, device, host));
#pragma omp target map(from : result) is_device_ptr(copy)
  result = (*copy)();
  EXPECT(result == 2);
  EXPECT(!omp_target_memcpy((void *)&captured, (void *)copy, sizeof *copy, 0, 0, host, device));
  EXPECT(captured == where_am_i);
  omp_target_free((void *)copy, device);
}

static const int squares[] = {0, 1, 4, 9};
const int cubes[] = {0, 1, 8, 27};
#pragma omp declare target enter(cubes)

// The loader protects this one once it has set its pointer.
static const struct {
  const char *name;
  int value;
} named[] = {{"first", 100}, {"second", 200}};

static void constants_are_not_copied_back(void) {
  volatile int one = 1;
  int index = one, sum = 0;
#pragma omp target update to(cubes)
#pragma omp target map(tofrom : squares, named) map(from : sum) map(always, tofrom : cubes)
  sum = squares[index + 1] + cubes[index + 2] + named[index].value;
  EXPECT(sum == 231);
#pragma omp target data map(to : squares)
  {
#pragma omp target update from(squares[0 : 2 : 2], cubes)
  }
}

static void regions_know_their_device(void) {
  for (int device = 0; device <= omp_get_num_devices(); device++) {
    int numbers[2] = {-1, -1};
#pragma omp target parallel for device(device) num_threads(2) map(numbers)
    for (int i = 0; i < 2; i++)
      numbers[i] = omp_get_device_num();
    EXPECT(numbers[0] == device && numbers[1] == device);
  }
}

int main(void) {
  require_offramp();
  the_device_has_its_own_copy();
  only_the_first_and_last_reference_copy();
  always_copies_and_delete_ends();
  a_hold_outlasts_delete();
  aliases_in_one_construct_count_once();
  sections_and_pointers_find_their_mapping();
  members_map_alone_and_keep_their_alignment();
  copies_leave_attached_pointers_alone();
  pointers_far_apart_stay_attached();
  attaching_needs_something_new();
  private_items_are_the_regions_own();
  device_addresses_can_be_used();
  the_table_agrees_with_a_model();
  strided_updates_copy_just_their_elements();
  an_update_finds_the_first_column();
  a_strided_update_finds_its_member();
  declare_target_variables_are_always_there();
  indirect_functions_run_the_devices_version();
  constants_are_not_copied_back();
  regions_know_their_device();
}
