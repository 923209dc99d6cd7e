#include "formats/bitcode.h"

#include "base/arithmetic.h"
#include "base/macros.h"

#include <string.h>

#define BITCODE_MAGIC "BC\xc0\xde"

enum { END_BLOCK, ENTER_BLOCK, DEFINE_ABBREVIATION, PLAIN_RECORD };
enum { MODULE_BLOCK = 8, TRIPLE_RECORD = 2 };

// `at` may pass `end`, where all bits are 0.
struct bits {
  const unsigned char *bytes;
  uint64_t at, end;
};

bool is_bitcode(const void *bytes, size_t size) {
  return size >= strlen(BITCODE_MAGIC) && memcmp(bytes, BITCODE_MAGIC, strlen(BITCODE_MAGIC)) == 0;
}

static uint64_t fixed(struct bits *bits, unsigned width) {
  uint64_t value = 0;
  for (unsigned i = 0; i < width; i++, bits->at++) {
    if (bits->at < bits->end)
      value |= (uint64_t)(bits->bytes[bits->at / 8] >> bits->at % 8 & 1) << i;
  }
  return value;
}

// A number in chunks, whose top bits say that more follow.
static uint64_t variable(struct bits *bits, unsigned width) {
  uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += width - 1) {
    value |= fixed(bits, width - 1) << shift;
    if (!fixed(bits, 1))
      break;
  }
  return value;
}

struct block {
  uint64_t id, id_width, end;
};

static struct block enter_block(struct bits *bits) {
  struct block block = {.id = variable(bits, 8)};
  block.id_width = variable(bits, 4);
  bits->at = round_up(bits->at, 32);
  uint64_t words = fixed(bits, 32);
  block.end = bits->at + 32 * words;
  return block;
}

// LLVM writes the triple as a plain record, ahead of the module's first abbreviation.
static void read_module(struct bits *bits, unsigned id_width, char *out_triple, size_t capacity) {
  while (bits->at < bits->end && !*out_triple) {
    uint64_t id = fixed(bits, id_width);
    if (id == ENTER_BLOCK) {
      bits->at = enter_block(bits).end;
      continue;
    }
    if (id != PLAIN_RECORD)
      return;
    uint64_t code = variable(bits, 6), count = variable(bits, 6);
    for (uint64_t i = 0; i < count && bits->at < bits->end; i++) {
      uint64_t value = variable(bits, 6);
      if (code == TRIPLE_RECORD && i + 1 < capacity)
        out_triple[i] = (char)value;
    }
  }
}

bool bitcode_read_triple(const void *bytes, size_t size, char *out_triple, size_t capacity) {
  memset(out_triple, 0, capacity);
  struct bits bits = {bytes, 8 * strlen(BITCODE_MAGIC), 8 * (uint64_t)size};
  while (fixed(&bits, 2) == ENTER_BLOCK) {
    struct block block = enter_block(&bits);
    if (block.end > bits.end || block.id_width > 32)
      return false;
    if (block.id == MODULE_BLOCK) {
      read_module(&bits, (unsigned)block.id_width, out_triple, capacity);
      return true;
    }
    bits.at = block.end;
  }
  return false;
}

enum ir_target ir_target_of(const char *triple) {
  static const struct {
    const char *architecture;
    enum ir_target target;
  } known[] = {{"", IR_FOR_ANY},        {"unknown", IR_FOR_ANY}, {"spir64", IR_FOR_ANY},
               {"x86_64", IR_FOR_HOST}, {"amdgcn", IR_FOR_AMD},  {"nvptx64", IR_FOR_NVIDIA}};
  size_t length = strcspn(triple, "-");
  for (size_t i = 0; i < COUNT_OF(known); i++) {
    if (strlen(known[i].architecture) == length &&
        memcmp(known[i].architecture, triple, length) == 0)
      return known[i].target;
  }
  return IR_FOR_OTHER;
}
