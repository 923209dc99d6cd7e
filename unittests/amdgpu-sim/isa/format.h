// How gfx90a's instruction formats are told apart, and where each keeps its opcode.
#pragma once

#include <stdint.h>

// In the order in which they must be tried.
enum format {
  SOP1,
  SOPC,
  SOPP,
  SOPK,
  SOP2,
  SMEM,
  VOP1,
  VOPC,
  VOP2,
  VOP3P,
  VOP3,
  DS,
  FLAT,
  SCRATCH,
  GLOBAL,
  MUBUF,
  FORMAT_COUNT
};

enum { OPCODE_LIMIT = 1024 };

static const struct {
  uint32_t mask, match;
  uint8_t opcode_shift, opcode_width, size;
} formats[FORMAT_COUNT] = {
    [SOP1] = {0xff800000, 0xbe800000, 8, 8, 4},    [SOPC] = {0xff800000, 0xbf000000, 16, 7, 4},
    [SOPP] = {0xff800000, 0xbf800000, 16, 7, 4},   [SOPK] = {0xf0000000, 0xb0000000, 23, 5, 4},
    [SOP2] = {0xc0000000, 0x80000000, 23, 7, 4},   [SMEM] = {0xfc000000, 0xc0000000, 18, 8, 8},
    [VOP1] = {0xfe000000, 0x7e000000, 9, 8, 4},    [VOPC] = {0xfe000000, 0x7c000000, 17, 8, 4},
    [VOP2] = {0x80000000, 0x00000000, 25, 6, 4},   [VOP3P] = {0xff800000, 0xd3800000, 16, 7, 8},
    [VOP3] = {0xfc000000, 0xd0000000, 16, 10, 8},  [DS] = {0xfc000000, 0xd8000000, 17, 8, 8},
    [FLAT] = {0xfc00c000, 0xdc000000, 18, 7, 8},   [SCRATCH] = {0xfc00c000, 0xdc004000, 18, 7, 8},
    [GLOBAL] = {0xfc00c000, 0xdc008000, 18, 7, 8}, [MUBUF] = {0xfc000000, 0xe0000000, 18, 7, 8},
};

// Written at build time by list_mnemonics.c. NULL where there is no such instruction.
extern const char *const mnemonics[FORMAT_COUNT][OPCODE_LIMIT];

// FORMAT_COUNT if it is none of these.
static inline enum format format_of(uint32_t word) {
  enum format format = 0;
  while (format < FORMAT_COUNT && (word & formats[format].mask) != formats[format].match)
    format++;
  return format;
}
