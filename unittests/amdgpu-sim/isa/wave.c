// Fetches, decodes and executes.
#include "isa/instruction.h"
#include "report.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

// By address. An entry serves only for the same bits, so code may be replaced with no flush.
static struct instruction cache[1 << 15];

static const char *name_of(const struct instruction *instruction) {
  const char *name = instruction->format < FORMAT_COUNT
                         ? mnemonics[instruction->format][instruction->opcode]
                         : NULL;
  return name ? name : "an instruction of no known name";
}

static void locate(const struct wave *wave, char *out_text, size_t size) {
  const struct packet *packet = wave->packet;
  uint64_t entry = packet->bytes.dispatch.kernel_object + packet->kernel.entry_offset;
  snprintf(out_text, size, "%s, %ld bytes from the kernel's entry,", name_of(wave->instruction),
           (int64_t)(wave->pc - wave->instruction->size - entry));
}

void wave_stop(const struct wave *wave, const char *format, ...) {
  char place[128], text[256];
  locate(wave, place, sizeof place);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  packet_stop(wave->packet, "%s %s", place, text);
}

const struct buffer *wave_reach(struct wave *wave, uint64_t address, size_t size,
                                enum access access) {
  const struct buffer *buffer = memory_find(wave->gpu, address);
  bool present = buffer && size <= buffer->range.end - address;
  struct kfd_memory_exception_failure why = {
      .NotPresent = !present,
      .ReadOnly = present && access == WRITES && !buffer_is_writable(buffer),
      .NoExecute =
          present && access == EXECUTES && !(buffer->flags & KFD_IOC_ALLOC_MEM_FLAGS_EXECUTABLE)};
  if (present && !why.ReadOnly && !why.NoExecute)
    return buffer;

  static const char *const verbs[] = {"reads", "writes", "jumps to"};
  char place[128] = "the kernel";
  if (access != EXECUTES)
    locate(wave, place, sizeof place);
  report("queue %u, packet %lu: memory fault: %s %s %#lx, which is %s on GPU %u",
         wave->packet->queue->id, wave->packet->index, place, verbs[access], address,
         !present       ? "not mapped"
         : why.ReadOnly ? "read-only"
                        : "not executable",
         wave->gpu);
  engine_fault(wave->gpu, address, why);
  wave->state = WAVE_FAULTED;
  return NULL;
}

const void *find_row(const void *table, size_t count, size_t row_size, const char *wanted) {
  for (const char *row = table; count--; row += row_size)
    if (!strcmp(*(const char *const *)row, wanted))
      return row;
  return NULL;
}

static uint64_t float_constant(unsigned index, enum type type) {
  static const double values[] = {0.5, -0.5, 1, -1, 2, -2, 4, -4, 0x1.45f306dc9c882p-3};
  union {
    uint64_t bits;
    double f64;
    float f32;
    _Float16 f16;
  } constant = {0};
  if (is_wide(type))
    constant.f64 = values[index];
  else if (is_narrow(type))
    constant.f16 = (_Float16)values[index];
  else
    constant.f32 = (float)values[index];
  return constant.bits;
}

static uint64_t literal(struct instruction *instruction, enum type type) {
  uint64_t word = instruction->bits >> 32;
  instruction->size = 8;
  return type == F64 ? word << 32 : type == I64 ? (uint64_t)(int32_t)word : word;
}

struct operand decode_source(struct instruction *instruction, unsigned code, enum type type) {
  enum { ZERO = 128, LARGEST = 192, SMALLEST = 208, LOCAL_BASE = 235, PRIVATE_BASE = 237 };
  enum { FIRST_FLOAT = 240, LAST_FLOAT = 248 };
  struct operand operand = {.place = CONSTANT, .type = type, .part = DWORD};
  if (type == NONE)
    return operand;
  if (code >= CODE_VECTOR || code < SCALAR_REGISTERS) {
    operand.place = code >= CODE_VECTOR ? VECTOR : SCALAR;
    operand.value = code % CODE_VECTOR;
  } else if (code <= SMALLEST) {
    operand.value = code <= LARGEST ? code - ZERO : (uint64_t)LARGEST - code;
  } else if (code == LOCAL_BASE || code == PRIVATE_BASE) {
    operand.value = (uint64_t)(code == LOCAL_BASE ? LOCAL_APERTURE : PRIVATE_APERTURE) << 32;
  } else if (code >= FIRST_FLOAT && code <= LAST_FLOAT) {
    operand.value = float_constant(code - FIRST_FLOAT, type);
  } else if (code == CODE_LITERAL) {
    operand.value = literal(instruction, type);
  } else {
    operand.place = SPECIAL;
    operand.value = code;
  }
  return operand;
}

static void execute_unknown(struct wave *wave, const struct instruction *instruction) {
  wave_stop(wave, "is not simulated (its first word is %#010x)", (uint32_t)instruction->bits);
}

static void decode(struct instruction *instruction, uint64_t bits) {
  static void (*const decoders[])(struct instruction *, const char *) = {
      decode_control, decode_scalar, decode_lanes, decode_vector, decode_memory};
  enum format format = format_of((uint32_t)bits);
  *instruction = (struct instruction){.bits = bits, .format = format};
  if (format < FORMAT_COUNT) {
    instruction->size = formats[format].size;
    instruction->opcode =
        field(instruction, formats[format].opcode_shift, formats[format].opcode_width);
    for (size_t i = 0; i < COUNT_OF(decoders) && !instruction->execute; i++)
      decoders[i](instruction, name_of(instruction));
  }
  if (!instruction->execute)
    instruction->execute = execute_unknown;
}

unsigned wave_run(struct wave *wave, unsigned limit) {
  wave->watched = coherence_watches(wave->footprint);
  const struct buffer *code = NULL;
  unsigned count = 0;
  for (; count < limit && wave->state == WAVE_RUNNING; count++) {
    uint64_t bits;
    if (!code || wave->pc < code->range.begin || wave->pc > code->range.end - sizeof bits)
      if (!(code = wave_reach(wave, wave->pc, sizeof bits, EXECUTES)))
        break;
    memcpy(&bits, buffer_at(code, wave->pc), sizeof bits);
    struct instruction *instruction = &cache[wave->pc / 4 % COUNT_OF(cache)];
    if (instruction->bits != bits || !instruction->execute)
      decode(instruction, bits);
    wave->pc += instruction->size;
    wave->instruction = instruction;
    instruction->execute(wave, instruction);
  }
  return count;
}
