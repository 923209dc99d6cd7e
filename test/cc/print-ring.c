// Both ends of the printf ring, with threads for items and a buffer small enough to wrap and fill.
// RUN: clang -std=gnu23 -ffreestanding -nostdlibinc -I %S/Inputs/cpu -I %{source}/src/formats \
// RUN:   -isystem %{build}/share/offramp/libc/include -Dprintf=item_printf -Dputs=item_puts \
// RUN:   -Dputchar=item_putchar -D__assert_fail=item_assert_fail -fPIC -O1 \
// RUN:   -c %{build}/share/offramp/libc/stdio.c -o %t.o
// RUN: %client -Wno-comment -D_GNU_SOURCE -I %{source}/src %s %t.o \
// RUN:   %{source}/src/formats/gpu_print.c -o %t
// RUN: %t > %t.out 2> %t.err
// RUN: FileCheck %s --match-full-lines < %t.out
// RUN: grep -x 'thread [0-3] line [0-9]* ends' %t.out | sort -u | count 2000
// RUN: FileCheck %s --check-prefix=ERRORS < %t.err
#include "formats/gpu_print.h"

#include <stdio.h>
#include <string.h>

extern struct gpu_print_buffer *buffer __asm__(GPU_PRINT_VARIABLE);
int item_printf(const char *format, ...);

static struct gpu_print_reader reader;

static void *print_lines(void *index) {
  for (int line = 0; line < 500; line++)
    while (item_printf("thread %ld line %d %s\n", (long)index, line, "ends") != 0)
      gpu_print_flush(&reader);
  return NULL;
}

// Takes room as an item does.
static uint64_t *reserve(uint64_t size) {
  buffer->claimed += size;
  return &buffer->words[(buffer->positioned += size) - size];
}

int main(void) {
  static uint64_t memory[sizeof *buffer / sizeof(uint64_t) + 256];
  buffer = (void *)memory;
  gpu_print_attach(&reader, memory, sizeof memory);

  // CHECK: (null) %y 100%
  int untouched = 0;
  item_printf("%s %y%n 100%", (char *)NULL, &untouched);
  item_printf("\n");

  // A record that is not whole holds up no other, nor does one with too few arguments. Each appears once.
  // CHECK-NEXT: cut after
  // CHECK-NEXT: flushed
  // CHECK-NEXT: a slow item's
  // CHECK-NEXT: last
  uint64_t *slow_record = reserve(3);
  memcpy(&slow_record[1], "a slow item's\n", 15);
  uint64_t *short_record = reserve(2);
  short_record[0] = GPU_PRINT_OUTPUT + 2;
  memcpy(&short_record[1], "cut %s", 7);
  item_printf("after\n");
  gpu_print_flush(&reader);
  gpu_print_flush(&reader);
  puts("flushed");
  slow_record[0] = GPU_PRINT_OUTPUT + 3;
  item_printf("last\n");
  gpu_print_flush(&reader);

  // ERRORS: the output of 1 printf calls was lost: the device's buffer of 2 KiB was full
  char too_long[4096] = "";
  item_printf("%s", (char *)memset(too_long, 'x', sizeof too_long - 1));
  gpu_print_flush(&reader);

  pthread_t threads[4];
  for (long i = 0; i < 4; i++)
    pthread_create(&threads[i], NULL, print_lines, (void *)i);
  for (long i = 0; i < 4; i++)
    pthread_join(threads[i], NULL);
  gpu_print_flush(&reader);
  return untouched || gpu_print_is_pending(&reader);
}
