// The copy engine, which runs the SDMA packets that ROCr makes of asynchronous copies, in order.
#include "driver/events.h"
#include "driver/memory.h"
#include "gpu/coherence.h"
#include "gpu/engine.h"
#include "machine.h"
#include "report.h"

enum { BYTES_PER_TURN = 256 << 10, PACKETS_PER_TURN = 64 };

struct sdma_queue {
  struct queue base;
  uint64_t position; // In bytes, and never wrapped.
  uint64_t copied;   // Of the present packet.
  bool started;      // Whether the present packet has had its delay.
};

enum outcome { FINISHED, UNFINISHED, BLOCKED };

static uint64_t pair(const uint32_t *words) { return words[0] | (uint64_t)words[1] << 32; }

static _Noreturn void refuse(const struct queue *queue, uint32_t header) {
  stop("queue %u: the SDMA packet %#x is not simulated", queue->id, header);
}

// Shortens `*size` to what one buffer holds. Returns NULL after a fault.
static char *reach(struct sdma_queue *queue, uint64_t address, uint64_t *size, bool writes) {
  const struct buffer *buffer = memory_find(queue->base.gpu, address);
  if (!buffer || (writes && !buffer_is_writable(buffer))) {
    report("queue %u: memory fault: a copy %s %#lx, which is %s on GPU %u", queue->base.id,
           writes ? "writes" : "reads", address, buffer ? "read-only" : "not mapped",
           queue->base.gpu);
    engine_fault(
        queue->base.gpu, address,
        (struct kfd_memory_exception_failure){.NotPresent = !buffer, .ReadOnly = !!buffer});
    return NULL;
  }
  if (*size > buffer->range.end - address)
    *size = buffer->range.end - address;
  if (buffer_is_coarse(buffer))
    coherence_copy(&queue->base, (struct range){address, address + *size}, writes);
  return buffer_at(buffer, address);
}

static bool copy(struct sdma_queue *queue, uint64_t to, uint64_t from, uint64_t size) {
  for (uint64_t done = 0, piece; done < size; done += piece) {
    piece = size - done;
    const char *source = reach(queue, from + done, &piece, false);
    char *target = source ? reach(queue, to + done, &piece, true) : NULL;
    if (!target)
      return false;
    memory_move(target, source, piece);
  }
  return true;
}

static enum outcome copy_linear(struct sdma_queue *queue, const uint32_t *words) {
  uint64_t size = (words[1] & 0x3fffffff) + 1, from = pair(words + 3), to = pair(words + 5);
  if (!queue->copied) {
    trace("queue %u: copy %lu bytes from %#lx to %#lx", queue->base.id, size, from, to);
    if (range_overlaps((struct range){from, from + size}, (struct range){to, to + size}))
      stop("queue %u: a copy of %lu bytes from %#lx to %#lx overlaps itself", queue->base.id, size,
           from, to);
  }
  uint64_t piece = size - queue->copied < BYTES_PER_TURN ? size - queue->copied : BYTES_PER_TURN;
  if (!copy(queue, to + queue->copied, from + queue->copied, piece))
    return BLOCKED;
  queue->copied += piece;
  return queue->copied == size ? FINISHED : UNFINISHED;
}

// Five words place one side of a box: its address, x and y, z and the pitch, and the slice's pitch.
static uint64_t row_address(const uint32_t *side, unsigned shift, uint64_t y, uint64_t z) {
  uint64_t pitch = (side[3] >> 13) + 1, slice = (side[4] & 0xfffffff) + 1;
  y += side[2] >> 16 & 0x3fff;
  z += side[3] & 0x7ff;
  return pair(side) + (((side[2] & 0x3fff) + y * pitch + z * slice) << shift);
}

static enum outcome copy_box(struct sdma_queue *queue, const uint32_t *words) {
  unsigned shift = words[0] >> 29;
  uint64_t width = (uint64_t)((words[11] & 0x3fff) + 1) << shift;
  for (uint64_t z = 0; z <= (words[12] & 0x7ff); z++)
    for (uint64_t y = 0; y <= (words[11] >> 16 & 0x3fff); y++)
      if (!copy(queue, row_address(words + 6, shift, y, z), row_address(words + 1, shift, y, z),
                width))
        return BLOCKED;
  return FINISHED;
}

static void *operand(struct sdma_queue *queue, const uint32_t *words, size_t size) {
  return queue_reach(&queue->base, pair(words + 1), size, "a copy's signal");
}

static enum outcome fence(struct sdma_queue *queue, const uint32_t *words) {
  __atomic_store_n((uint32_t *)operand(queue, words, 4), words[3], __ATOMIC_SEQ_CST);
  return FINISHED;
}

static enum outcome interrupt(struct sdma_queue *queue, const uint32_t *words) {
  (void)queue, (void)words;
  events_interrupt();
  return FINISHED;
}

// ROCr polls memory only for equality, and a register only to flush the host's writes.
static enum outcome poll(struct sdma_queue *queue, const uint32_t *words) {
  enum { EQUAL = 3 };
  if (!(words[0] >> 31))
    return FINISHED;
  if ((words[0] >> 28 & 7) != EQUAL)
    refuse(&queue->base, words[0]);
  uint32_t value = __atomic_load_n((uint32_t *)operand(queue, words, 4), __ATOMIC_SEQ_CST);
  return (value & words[4]) == words[3] ? FINISHED : BLOCKED;
}

static enum outcome atomic(struct sdma_queue *queue, const uint32_t *words) {
  enum { ADD_64 = 47 };
  if (words[0] >> 25 != ADD_64)
    refuse(&queue->base, words[0]);
  __atomic_fetch_add((uint64_t *)operand(queue, words, 8), pair(words + 3), __ATOMIC_SEQ_CST);
  return FINISHED;
}

static enum outcome timestamp(struct sdma_queue *queue, const uint32_t *words) {
  *(uint64_t *)operand(queue, words, 8) = gpu_ticks();
  return FINISHED;
}

static const struct operation {
  uint16_t code; // The opcode, with the sub-opcode above it.
  uint8_t words;
  bool delayed;
  enum outcome (*run)(struct sdma_queue *queue, const uint32_t *words);
} operations[] = {
    {0x0000, 1, false, NULL},   {0x0001, 7, true, copy_linear}, {0x0401, 13, true, copy_box},
    {0x0005, 4, false, fence},  {0x0006, 2, false, interrupt},  {0x0008, 6, false, poll},
    {0x000a, 8, false, atomic}, {0x020d, 3, false, timestamp},
};

static const struct operation *operation_of(const struct queue *queue, uint32_t header) {
  for (size_t i = 0; i < COUNT_OF(operations); i++)
    if (operations[i].code == (uint16_t)header)
      return &operations[i];
  refuse(queue, header);
}

static enum activity run(struct queue *base) {
  struct sdma_queue *queue = (struct sdma_queue *)base;
  enum activity activity = IDLE;
  for (int i = 0; i < PACKETS_PER_TURN; i++) {
    if (queue->position >= __atomic_load_n(base->doorbell, __ATOMIC_ACQUIRE))
      break;
    const char *ring = queue_reach(base, base->ring, base->ring_size, "the ring");
    uint64_t offset = queue->position % base->ring_size;
    const uint32_t *words = (const uint32_t *)(ring + offset);
    const struct operation *operation = operation_of(base, words[0]);
    if (offset + operation->words * sizeof *words > base->ring_size)
      stop("queue %u: the SDMA packet %#x runs past the end of the ring", base->id, words[0]);
    if (operation->delayed && !queue->started && queue_delay(base))
      return DELAYED;
    queue->started = true;
    enum outcome outcome = operation->run ? operation->run(queue, words) : FINISHED;
    if (outcome != FINISHED)
      return outcome == BLOCKED ? activity : WORKED;
    queue->position += operation->words * sizeof *words;
    queue->copied = queue->started = 0;
    uint64_t *read_pointer = queue_reach(base, base->read_pointer, 8, "the read pointer");
    __atomic_store_n(read_pointer, queue->position, __ATOMIC_RELEASE);
    activity = WORKED;
  }
  return activity;
}

const struct queue_kind sdma_queue_kind = {
    .name = "SDMA", .size = sizeof(struct sdma_queue), .run = run};
