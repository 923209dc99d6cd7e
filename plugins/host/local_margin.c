// Catches a kernel that writes past its dynamic local memory, at no cost to its accesses.
//
// A kernel's entry takes that memory from the stack, just below its own frame, and in whatever
// amount the runtime names. The runtime names far more than the launch asked for:
//
//   guard | stack for calls | dynamic local memory | margin | unused | entry's frame | guard
//
// So an overrun lands in the margin, whose first bytes hold a pattern that is checked afterwards.
// An image does not say whether a kernel has such memory. One that has none goes on down from its
// frame, so the unused part is a whole stack, and that kernel never reaches the margin.
#include "base/arithmetic.h"
#include "program.h"

#include <string.h>

enum {
  // Enough for a kernel that would be right with any valid DynSharedMemory.
  MARGIN = HOST_LOCAL_MEMORY,
  // Laying and checking this much takes about 25 ns for each share of a launch.
  CHECKED_BYTES = 1 * KIB,
  PATTERN = 0x5a,
  MAX_ALIGNMENT = 4 * KIB,
};

struct code {
  const unsigned char *at, *end;
};

static bool skip(struct code *code, const char *bytes) {
  size_t size = strlen(bytes);
  bool is_there = (size_t)(code->end - code->at) >= size && memcmp(code->at, bytes, size) == 0;
  code->at += is_there ? size : 0;
  return is_there;
}

// Reads an instruction that has a form with a constant of one byte, and one with four.
static bool read_constant(struct code *code, const char *short_form, const char *long_form,
                          int32_t *out_value) {
  size_t size = skip(code, short_form) ? 1 : skip(code, long_form) ? sizeof *out_value : 0;
  if (!size || (size_t)(code->end - code->at) < size)
    return false;
  if (size == 1)
    *out_value = *code->at < 128 ? *code->at : *code->at - 256;
  else
    memcpy(out_value, code->at, size);
  code->at += size;
  return true;
}

// The size of the frame is in no table of an image, but LLVM opens every function that has aligned
// memory of a varying size with the same instructions.
struct entry_frame entry_frame_read(const void *entry, size_t size) {
  static const char probe[] = {0x48, (char)0x83, 0x34, 0x24, 0}; // xorq $0, (%rsp)
  struct code code = {entry, (const unsigned char *)entry + size};
  skip(&code, "\xf3\x0f\x1e\xfa");      // endbr64
  if (!skip(&code, "\x55\x48\x89\xe5")) // push %rbp; mov %rsp, %rbp
    return (struct entry_frame){0};
  size_t pushed = 2 * sizeof(void *); // with the return address
  static const char *const pushes[] = {"\x41\x57", "\x41\x56", "\x41\x55", "\x41\x54", "\x53"};
  for (size_t i = 0; i < COUNT_OF(pushes); i++)
    pushed += skip(&code, pushes[i]) ? sizeof(void *) : 0;
  int32_t mask, room;
  if (!read_constant(&code, "\x48\x83\xe4", "\x48\x81\xe4", &mask) || // and $mask, %rsp
      !read_constant(&code, "\x48\x83\xec", "\x48\x81\xec", &room) || // sub $room, %rsp
      !skip(&code, "\x48\x89\xe3") ||                                 // mov %rsp, %rbx
      mask >= 0 || mask < -MAX_ALIGNMENT || room < 0 ||
      memmem(entry, size, probe, sizeof probe)) // it would touch each page of the unused part
    return (struct entry_frame){0};
  size_t alignment = (size_t)-mask;
  return (struct entry_frame){round_up(pushed, alignment) + (size_t)room, alignment};
}

struct local_plan local_plan_make(struct entry_frame frame, size_t stack, size_t dynamic) {
  size_t amount = dynamic + MARGIN;
  if (!frame.size || stack > INT32_MAX)
    return (struct local_plan){.amount = amount, .stack = stack + amount};
  size_t depth = round_up(frame.size + stack + amount, frame.alignment);
  return (struct local_plan){
      .amount = depth - frame.size, .stack = depth + stack, .margin_depth = depth - dynamic};
}

void local_margin_lay(char *margin) { memset(margin, PATTERN, CHECKED_BYTES); }

bool local_margin_is_intact(const char *margin) {
  return *margin == PATTERN && memcmp(margin, margin + 1, CHECKED_BYTES - 1) == 0;
}
