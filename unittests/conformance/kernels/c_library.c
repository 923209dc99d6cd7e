#include "../kernel_library.h"

#include <assert.h>
#include <gpuintrin.h>
#include <stdio.h>
#include <string.h>

uint32_t listed_variable[3] = {1, 2, 3};

static uint32_t item_index(void) {
  return __gpu_block_id(0) * __gpu_num_threads(0) + __gpu_thread_id(0);
}

__gpu_kernel void print_every_conversion(void) { printf(EVERY_CONVERSION); }

__gpu_kernel void print_greeting(void) { printf("hello from the GPU\n"); }

__gpu_kernel void print_item(const char *text) {
  printf("item %u has %.1f and %s\n", item_index(), item_index() * 0.5, text);
}

__gpu_kernel void assert_index_differs(uint32_t forbidden) { assert(item_index() != forbidden); }

// `text` is "offload"; the compiler must not know that.
__gpu_kernel void use_strings(const char *text, char *out, int *results) {
  size_t length = strlen(text);
  memset(out, '.', 4 * length);
  strcat(strcpy(out, text), text + 3); // NOLINT(clang-analyzer-security.insecureAPI.strcpy)
  strncat(out, text, 2);
  memmove(out + 1, out, length);
  strncpy(out + 14, text + 5, 4);
  memcpy(out + 18, text, length + 1);
  *results++ = (int)length;
  *results++ = (int)(strchr(text, 'f') - text);
  *results++ = (int)(strrchr(text, 'o') - text);
  *results++ = (int)(strstr(text, "load") - text);
  *results++ = (int)((const char *)memchr(text, 'd', length) - text);
  *results++ = !strchr(text, 'z') && !strstr(text, "loads");
  *results++ = strcmp(text, "offloae") < 0 && strcmp(text, "off") > 0 && strcmp(text, "\xff") < 0;
  *results++ = strncmp(text, "offer", 3) == 0 && memcmp(text, "offer", 4) > 0;
}

__gpu_kernel void compute_in_half(float *values) {
  float *value = &values[item_index()];
  _Float16 x = (_Float16)*value, square = x * x, sum = square + x;
  *value = sum / (_Float16)4;
}
