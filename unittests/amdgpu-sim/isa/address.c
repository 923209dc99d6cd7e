// Finds the bytes that each lane of a memory instruction means, and checks that it may have them.
#include "isa/transfer.h"

#include <string.h>

static char *local_place(const struct wave *wave, uint32_t address, unsigned size) {
  if ((uint64_t)address + size > wave->local_size)
    wave_stop(wave, "reaches byte %u of local memory, but the packet asked for only %u", address,
              wave->packet->bytes.dispatch.group_segment_size);
  return wave->local + address;
}

static char *private_place(const struct wave *wave, unsigned lane, uint32_t address,
                           unsigned size) {
  if ((uint64_t)address + size > wave->private_size)
    wave_stop(wave, "reaches byte %u of the stack, but the packet asked for only %u", address,
              wave->packet->bytes.dispatch.private_segment_size);
  return wave->private + (size_t)lane * wave->private_stride + address;
}

// The accesses of one instruction to global memory. Those that adjoin are checked as one.
struct cursor {
  enum access access;
  bool watched;
  const struct buffer *buffer;
  struct range run;
};

static void end_run(struct wave *wave, struct cursor *cursor) {
  if (cursor->run.begin != cursor->run.end)
    (cursor->access == WRITES ? coherence_write : coherence_read)(wave->footprint, cursor->run,
                                                                  buffer_is_coarse(cursor->buffer));
  cursor->run = (struct range){0};
}

// Returns NULL after a fault.
static inline char *global_place(struct wave *wave, struct cursor *cursor, uint64_t address,
                                 unsigned size) {
  const struct buffer *buffer = cursor->buffer;
  if (!buffer || address < buffer->range.begin || address > buffer->range.end - size) {
    if (buffer)
      end_run(wave, cursor);
    if (!(buffer = cursor->buffer = wave_reach(wave, address, size, cursor->access)))
      return NULL;
  }
  if (cursor->watched) {
    if (address < cursor->run.begin || address > cursor->run.end) {
      end_run(wave, cursor);
      cursor->run.begin = address;
    }
    cursor->run.end = address + size > cursor->run.end ? address + size : cursor->run.end;
  }
  return buffer_at(buffer, address);
}

static void execute_scalar_load(struct wave *wave, const struct instruction *instruction) {
  const struct transfer *transfer = instruction->operation;
  bool has_immediate = field(instruction, 17, 1), has_register = field(instruction, 14, 1);
  uint64_t address = wave_pair(wave, 2 * field(instruction, 0, 6));
  if (has_immediate)
    address += signed_field(instruction, 32, 21);
  if (has_register || !has_immediate)
    address += wave->s[field(instruction, has_register ? 57 : 32, 7)];

  struct cursor cursor = {.access = READS, .watched = wave->watched};
  const char *place = global_place(wave, &cursor, address & ~UINT64_C(3), transfer->size);
  if (!place)
    return;
  end_run(wave, &cursor);
  memory_move(&wave->s[field(instruction, 6, 7)], place, transfer->size);
}

// The data of an instruction whose `acc` bit is set is in the accumulation registers.
static unsigned data_register(const struct instruction *instruction, unsigned at) {
  bool acc = field(instruction, instruction->format == DS ? 25 : 55, 1);
  return field(instruction, at, 8) + (acc ? FIRST_ACCUMULATOR : 0);
}

// FLAT and GLOBAL. The `glc` bit makes a load bypass the cache, and an atomic return a result.
static void execute_flat(struct wave *wave, const struct instruction *instruction) {
  enum { NO_BASE = 0x7f };
  const struct transfer *transfer = instruction->operation;
  bool flat = instruction->format == FLAT, glc = field(instruction, 16, 1);
  bool based = !flat && field(instruction, 48, 7) != NO_BASE;
  uint64_t base = flat ? field(instruction, 0, 12) : (uint64_t)signed_field(instruction, 0, 13);
  base += based ? wave_pair(wave, field(instruction, 48, 7)) : 0;
  const uint32_t *low = wave->v[field(instruction, 32, 8)], *high = low + LANES;

  struct cursor cursor = {.access = transfer->action >= STORE ? WRITES : READS,
                          .watched = wave->watched && transfer->action <= STORE && !glc};
  char *places[LANES];
  FOR_LANES (lane, wave_pair(wave, EXEC)) {
    uint64_t address = base + low[lane] + (based ? 0 : (uint64_t)high[lane] << 32);
    if (flat && address >> 32 == LOCAL_APERTURE)
      places[lane] = local_place(wave, (uint32_t)address, transfer->size);
    else if (flat && address >> 32 == PRIVATE_APERTURE)
      places[lane] = private_place(wave, lane, (uint32_t)address, transfer->size);
    else if (!(places[lane] = global_place(wave, &cursor, address, transfer->size)))
      return;
  }
  if (cursor.buffer)
    end_run(wave, &cursor);
  unsigned data = data_register(instruction, 40);
  transfer_lanes(wave, transfer, places,
                 (struct transfer_registers){.data = data,
                                             .expected = data + transfer->size / 4,
                                             .result = data_register(instruction, 56),
                                             .returns = glc});
}

// MUBUF, which compiled code uses only for its stack. The scalar offset counts a whole wave's
// bytes.
static void execute_buffer(struct wave *wave, const struct instruction *instruction) {
  const struct transfer *transfer = instruction->operation;
  if (wave_pair(wave, 4 * field(instruction, 48, 5)) != SCRATCH_DESCRIPTOR ||
      field(instruction, 13, 1) || transfer->action > STORE)
    wave_stop(wave, "is simulated only for the stack");
  uint32_t base = (uint32_t)scalar_value(wave, &instruction->sources[0]) / LANES;
  base += field(instruction, 0, 12);
  const uint32_t *offsets = field(instruction, 12, 1) ? wave->v[field(instruction, 32, 8)] : NULL;

  char *places[LANES];
  FOR_LANES (lane, wave_pair(wave, EXEC))
    places[lane] = private_place(wave, lane, base + (offsets ? offsets[lane] : 0), transfer->size);
  unsigned data = data_register(instruction, 40);
  transfer_lanes(wave, transfer, places, (struct transfer_registers){.data = data, .result = data});
}

static void find_local(const struct wave *wave, uint32_t offset, char **out_places) {
  const struct transfer *transfer = wave->instruction->operation;
  const uint32_t *addresses = wave->v[field(wave->instruction, 32, 8)];
  FOR_LANES (lane, wave_pair(wave, EXEC))
    out_places[lane] = local_place(wave, addresses[lane] + offset, transfer->size);
}

static void execute_local(struct wave *wave, const struct instruction *instruction) {
  const struct transfer *transfer = instruction->operation;
  unsigned first = data_register(instruction, 40), second = data_register(instruction, 48);
  struct transfer_registers registers = {.data =
                                             transfer->action == COMPARE_EXCHANGE ? second : first,
                                         .expected = first,
                                         .result = data_register(instruction, 56),
                                         .returns = instruction->target.type != NONE};
  char *places[2][LANES];
  if (!transfer->pair_stride) {
    find_local(wave, field(instruction, 0, 16), places[0]);
    transfer_lanes(wave, transfer, places[0], registers);
    return;
  }
  for (unsigned i = 0; i < 2; i++)
    find_local(wave, field(instruction, 8 * i, 8) * transfer->pair_stride, places[i]);
  transfer_lanes(wave, transfer, places[0], registers);
  registers.data = second;
  registers.result += transfer->size / 4;
  transfer_lanes(wave, transfer, places[1], registers);
}

void decode_memory(struct instruction *instruction, const char *name) {
  static void (*const executors[FORMAT_COUNT])(struct wave *, const struct instruction *) = {
      [SMEM] = execute_scalar_load, [DS] = execute_local,     [FLAT] = execute_flat,
      [GLOBAL] = execute_flat,      [MUBUF] = execute_buffer,
  };
  const struct transfer *transfer =
      instruction->format == DS ? local_transfer(name) : flat_transfer(name);
  if (!transfer || (instruction->format == SMEM && transfer->action != LOAD))
    return;
  instruction->operation = transfer;
  instruction->execute = executors[instruction->format];
  instruction->target.type = strstr(name, "_rtn") ? U32 : NONE;
  if (instruction->format == MUBUF)
    instruction->sources[0] = decode_source(instruction, field(instruction, 56, 8), U32);
}
