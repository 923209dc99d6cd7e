// The ring through which printf and assert leave a GPU. offramp-cc compiles this file into kernels,
// so it is part of the kernel file format.
//
// A record is a header word, the format, and then the arguments in order: a word for a number, and
// for a string its bytes and a NUL, padded to whole words. An item claims room, takes a position
// and writes the header last. It never waits; a record that does not fit is only counted. No word
// is changed by both sides, because a GPU's atomics need not be atomic for the CPU.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// A program that prints has a pointer of this name, which the loader sets.
#define GPU_PRINT_VARIABLE "__offramp_print_buffer"

// Sizes and positions are in words, and only grow.
struct gpu_print_buffer {
  uint64_t capacity; // a power of two
  uint64_t released; // by the host, which has zeroed those words again
  uint64_t host_padding[14];
  uint64_t claimed, positioned; // by the device
  uint64_t dropped;             // records
  uint64_t device_padding[13];
  uint64_t words[];
};

// A header is one of these, plus the record's size with the header in its low half.
#define GPU_PRINT_OUTPUT UINT64_C(0xfff5a5c100000000)
#define GPU_PRINT_ASSERTION UINT64_C(0xfff5a5c200000000)

enum gpu_print_argument {
  GPU_PRINT_NOTHING,
  GPU_PRINT_INT,
  GPU_PRINT_LONG, // or a pointer
  GPU_PRINT_DOUBLE,
  GPU_PRINT_STRING,
};

enum { GPU_PRINT_ABSENT = -1, GPU_PRINT_STARRED = -2 };

struct gpu_print_conversion {
  int flag_count; // the flags come straight after the %
  int width, precision;
  int short_count; // of the letter h
  char letter;     // 0 if the format ends first
  enum gpu_print_argument argument;
};

static inline const char *gpu_print_parse_number(const char *text, int *out_number) {
  if (*text == '*') {
    *out_number = GPU_PRINT_STARRED;
    return text + 1;
  }
  unsigned number = 0;
  for (; *text >= '0' && *text <= '9'; text++)
    *out_number = (int)(number = (number * 10 + (unsigned)(*text - '0')) & INT32_MAX);
  return text;
}

// Parses what follows a %, and returns the rest of the format.
static inline const char *gpu_print_parse(const char *text, struct gpu_print_conversion *out) {
  *out = (struct gpu_print_conversion){0, GPU_PRINT_ABSENT, GPU_PRINT_ABSENT, 0, 0, 0};
  for (; *text == '-' || *text == '+' || *text == ' ' || *text == '#' || *text == '0'; text++)
    out->flag_count++;
  text = gpu_print_parse_number(text, &out->width);
  if (*text == '.') {
    out->precision = 0;
    text = gpu_print_parse_number(text + 1, &out->precision);
  }
  bool is_long = false;
  for (; *text == 'h'; text++)
    out->short_count++;
  for (; *text == 'l' || *text == 'j' || *text == 'z' || *text == 't'; text++)
    is_long = true;

  char letter = out->letter = *text, lower = (char)(letter | ('a' - 'A'));
  if (letter == 'd' || letter == 'i' || letter == 'u' || letter == 'o' || lower == 'x')
    out->argument = is_long ? GPU_PRINT_LONG : GPU_PRINT_INT;
  else if (lower == 'a' || lower == 'e' || lower == 'f' || lower == 'g')
    out->argument = GPU_PRINT_DOUBLE;
  else if (letter == 'c')
    out->argument = GPU_PRINT_INT;
  else if (letter == 'p' || letter == 'n')
    out->argument = GPU_PRINT_LONG;
  else if (letter == 's')
    out->argument = GPU_PRINT_STRING;
  return letter ? text + 1 : text;
}
