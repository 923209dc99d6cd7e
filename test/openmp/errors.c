// An error that ends the program names the variable, the line, the rule and what is mapped nearby.
// RUN: %{omp-cc} %s -o %t
// DEFINE: %{dies} = not --crash %{run}
// DEFINE: %{check} = FileCheck %s --check-prefix
#include "check.h"

static int a[100];

// RUN: %{dies} %t absent 2>&1 | %{check} ABSENT
static void absent(void) {
  puts("output is not lost");
#pragma omp target enter data map(to : a[0 : 10])
#pragma omp target enter data map(to : a[90 : 10])
#pragma omp target map(present, to : a[40 : 5])
  a[40]++;
  // ABSENT: output is not lost
  // ABSENT-NEXT: offramp: {{.*}}errors.c:[[@LINE-3]]:1: error: 'a[40:5]', 20 bytes at 0x
  // ABSENT-SAME: is not present on device 0
  // ABSENT-NEXT: The 'present' modifier requires all of the item to be mapped already.
  // ABSENT-NEXT: Mapped nearby on device 0:
  // ABSENT-NEXT: before: 'a[0:10]', 40 bytes {{.*}} count 1, hold count 0, mapped at
  // ABSENT-SAME: errors.c:[[@LINE-10]]:1
  // ABSENT-NEXT: after: 'a[90:10]', 40 bytes
}

// RUN: %{dies} %t absent_update 2>&1 | %{check} NOTHING
// RUN: %{dies} %t absent_exit 2>&1 | %{check} NOTHING
// NOTHING: error: 'a', 400 bytes at {{.*}} is not present on device 0
// NOTHING: Nothing is mapped on device 0.
static void absent_update(void) {
#pragma omp target update to(present : a)
}

static void absent_exit(void) {
#pragma omp target exit data map(present, release : a)
}

// RUN: %{dies} %t overlap 2>&1 | %{check} OVERLAP
// OVERLAP: error: 'a[5:10]', 40 bytes at {{.*}} is partly present on device 0
// OVERLAP-NEXT: A list item must lie wholly inside one mapping, or overlap none.
// OVERLAP: overlaps: 'a[0:10]', 40 bytes
static void overlap(void) {
#pragma omp target enter data map(to : a[0 : 10])
#pragma omp target enter data map(to : a[5 : 10])
}

// RUN: %{dies} %t null 2>&1 | %{check} NULL
// NULL: error: 'p[0:4]', 16 bytes at (nil), cannot be mapped on device 0
// NULL-NEXT: Its pointer is NULL
static void null(void) {
  int *volatile p = NULL;
#pragma omp target enter data map(to : p[0 : 4])
}

// RUN: %{dies} %t negative 2>&1 | %{check} NEGATIVE
// NEGATIVE: error: 'a[0:length]' at {{.*}} has a length of -4 bytes
static void negative(void) {
  volatile long length = -1;
#pragma omp target enter data map(to : a[0 : length])
}

// RUN: %{dies} %t negative_rows 2>&1 | %{check} ROWS
// ROWS: error: dimension 1 of 'm[4:length:2][0:2:2]' has a negative length or step
static void negative_rows(void) {
  static int m[8][8];
  volatile long length = -1;
#pragma omp target data map(m)
  {
#pragma omp target update to(m[4 : length : 2][0 : 2 : 2])
  }
}

// RUN: %{dies} %t huge 2>&1 | %{check} HUGE
// HUGE: error: 'p[0:length]', 4611686018427387904 bytes {{.*}} cannot be allocated on device 0
// HUGE-NEXT: cannot allocate 4611686018427387904 bytes
static void huge(void) {
  volatile long length = 1L << 60;
  int *volatile p = a;
#pragma omp target enter data map(alloc : p[0 : length])
}

// RUN: %{dies} env -u OFFRAMP_POOL %t freed 2>&1 | %{check} FREED
// FREED: error: cannot copy 'a' to device 0: {{.*}} was freed
static void freed(void) {
  void *memory = omp_target_alloc(sizeof a, 0);
  omp_target_associate_ptr(a, memory, sizeof a, 0, 0);
  omp_target_free(memory, 0);
#pragma omp target update to(a)
}

// RUN: %{dies} %t late 2>&1 | %{check} LATE
// LATE: warning: omp_target_memcpy_async: 400 bytes at offset 0 leave an allocation of 4 bytes
// LATE-NEXT: error: omp_target_memcpy_async failed after it had returned
static void late(void) {
  omp_target_memcpy_async(omp_target_alloc(4, 0), a, sizeof a, 0, 0, 0, -1, 0, NULL);
#pragma omp taskwait
}

// RUN: %{dies} %t bad_device 2>&1 | %{check} DEVICE
// DEVICE: error: there is no device 7
// DEVICE-NEXT: A device number must be from 0 to 1, the last being the initial device.
// DEVICE: Device 0 is
static void bad_device(void) {
#pragma omp target device(7)
  a[0]++;
}

// RUN: %{dies} %t invalid_device 2>&1 | %{check} INVALID
// INVALID: error: omp_target_alloc was given omp_invalid_device
static void invalid_device(void) { omp_target_alloc(1, omp_invalid_device); }

// RUN: %{dies} OMP_DEFAULT_DEVICE=5 %t plain 2>&1 | %{check} DEFAULT
// DEFAULT: error: there is no device 5, which is the default device
// RUN: %{dies} OMP_TARGET_OFFLOAD=mandatory 'ONEAPI_DEVICE_SELECTOR=!host:*' %t plain 2>&1 \
// RUN:   | %{check} MANDATORY
// MANDATORY: error: OMP_TARGET_OFFLOAD is mandatory, but there is no device to offload to
// MANDATORY: ONEAPI_DEVICE_SELECTOR is '!host:*'.
// MANDATORY-NEXT: The program has an image for x86-64.
// RUN: %{dies} ONEAPI_DEVICE_SELECTOR=nonsense %t plain 2>&1 | %{check} SELECTOR
// SELECTOR: error: cannot select the devices: {{.*}}nonsense
//
// Without `mandatory`, or if the program asks for it, the region runs on the initial device.
// RUN: %{run} 'ONEAPI_DEVICE_SELECTOR=!host:*' %t plain | %{check} INITIAL
// RUN: %{run} OMP_TARGET_OFFLOAD=disabled %t plain | %{check} INITIAL
// RUN: %{run} OMP_TARGET_OFFLOAD=mandatory OMP_DEFAULT_DEVICE=1 %t plain | %{check} INITIAL
// INITIAL: a[0] is 1
// RUN: %{run} %t plain | %{check} OFFLOADED
// OFFLOADED: a[0] is 0
static void plain(void) {
#pragma omp target map(to : a)
  a[0]++;
  printf("a[0] is %d\n", a[0]);
}

// RUN: %{dies} %t partial_update 2>&1 | %{check} PARTIAL
// RUN: %{dies} %t partial_exit 2>&1 | %{check} PARTIAL
// PARTIAL: error: 'a[0:20]', 80 bytes {{.*}} is partly present on device 0
// PARTIAL: overlaps: 'a[0:10]', 40 bytes
static void partial_update(void) {
#pragma omp target enter data map(to : a[0 : 10])
#pragma omp target update from(a[50 : 20])
#pragma omp target update from(a[0 : 20])
}

static void partial_exit(void) {
#pragma omp target enter data map(to : a[0 : 10])
#pragma omp target exit data map(from : a[0 : 20])
}

struct cell {
  int *value;
};
#pragma omp declare mapper(struct cell c) map(c, c.value[0 : c.value != NULL])
#pragma omp declare mapper(strict : struct cell c) map(c.value) map(present, alloc : c.value[0 : 1])

// RUN: %{dies} %t partial_array 2>&1 | %{check} ARRAY
// ARRAY: error: 'cells', 24 bytes {{.*}} is partly present on device 0
static void partial_array(void) {
  struct cell cells[] = {{a}, {a + 1}, {a + 2}};
#pragma omp target enter data map(to : cells[0 : 2])
#pragma omp target enter data map(to : cells)
}

// RUN: %{dies} %t present_too_late 2>&1 | %{check} TOO-LATE
// TOO-LATE: error: 'c.value[0:1]', 4 bytes {{.*}} is not present on device 0
static void present_too_late(void) {
  struct cell cell = {a};
#pragma omp target enter data map(to : cell.value)
#pragma omp target enter data map(to : a) map(mapper(strict), to : cell)
}

// RUN: %{dies} %t lost_from 2>&1 | %{check} LOST
// RUN: %{dies} %t lost_from_of_wrapper 2>&1 | %{check} LOST
// LOST: mapped
// LOST-NEXT: error: clang has lost the 'from' of 'outer'
// LOST-NEXT: Declare a mapper for the struct too
#define LOSE_FROM(...)                                                                             \
  struct {                                                                                         \
    __VA_ARGS__;                                                                                   \
  } outer[2] = {0};                                                                                \
  outer[0].cell.value = outer[1].cell.value = a;                                                   \
  _Pragma("omp target enter data map(to : outer)");                                                \
  puts("mapped");                                                                                  \
  _Pragma("omp target exit data map(from : outer)")
static void lost_from(void) { LOSE_FROM(int tag; struct cell cell); }
static void lost_from_of_wrapper(void) { LOSE_FROM(struct cell cell, other); }

int main(int argc, char **argv) {
#define CASE(name)                                                                                 \
  {                                                                                                \
    #name, name                                                                                    \
  }
  static const struct {
    const char *name;
    void (*run)(void);
  } cases[] = {CASE(absent),        CASE(absent_update),
               CASE(absent_exit),   CASE(overlap),
               CASE(null),          CASE(negative),
               CASE(negative_rows), CASE(huge),
               CASE(freed),         CASE(late),
               CASE(bad_device),    CASE(invalid_device),
               CASE(plain),         CASE(partial_exit),
               CASE(partial_array), CASE(present_too_late),
               CASE(lost_from),     CASE(lost_from_of_wrapper),
               CASE(partial_update)};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    if (argc == 2 && !strcmp(argv[1], cases[i].name))
      cases[i].run();
  }
}
