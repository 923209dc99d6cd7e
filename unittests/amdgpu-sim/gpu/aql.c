// The packet processor of a compute queue. It takes every liberty that HSA gives it: a packet with
// no barrier bit starts beside earlier ones and may finish first, and the read index moves as soon
// as a packet starts.
#include "driver/events.h"
#include "gpu/dispatch.h"
#include "report.h"

#include <hsa/amd_hsa_queue.h>
#include <stdlib.h>

enum { MAX_RUNNING = 8, SCRATCH_UNIT = 1024 };
#define SILENT UINT64_MAX

// What the processor tells ROCr through the queue's inactive signal.
#define NEEDS_SCRATCH 0x1
#define ILLEGAL_INSTRUCTION 0x40000000
#define TRAPPED 0x80000000

struct aql_queue {
  struct queue base;
  uint64_t announced; // The write index when the doorbell last rang.
  uint64_t fetched;
  struct packet *first, *last; // Fetched, and not yet started.
  struct packet *blocker;      // A barrier packet that has started.
  struct dispatch *running[MAX_RUNNING];
  unsigned running_count;
  bool acquired; // Whether a packet has had an acquire fence since the last kernel started.
  bool inactive; // Until ROCr clears the inactive signal.
};

static uint64_t header_address(const struct aql_queue *queue) {
  return queue->base.read_pointer - offsetof(amd_queue_t, read_dispatch_id);
}

static amd_queue_t *header_of(const struct aql_queue *queue) {
  return queue_reach(&queue->base, header_address(queue), sizeof(amd_queue_t), "the queue");
}

static union packet_bytes *slot_of(const struct aql_queue *queue, uint64_t index) {
  uint64_t offset = index * sizeof(union packet_bytes) % queue->base.ring_size;
  return queue_reach(&queue->base, queue->base.ring + offset, sizeof(union packet_bytes),
                     "the ring");
}

static int64_t value_of(const amd_signal_t *signal) {
  return __atomic_load_n(&signal->value, __ATOMIC_SEQ_CST);
}

// The signal may be destroyed as soon as its value changes, so its event is read first.
static void add_to_signal(const struct aql_queue *queue, amd_signal_t *signal, int64_t amount) {
  uint64_t mailbox = signal->event_mailbox_ptr, event = signal->event_id;
  __atomic_fetch_add(&signal->value, amount, __ATOMIC_SEQ_CST);
  if (mailbox) {
    *(uint64_t *)queue_reach(&queue->base, mailbox, sizeof event, "a signal's mailbox") = event;
    events_interrupt();
  }
}

static amd_signal_t *inactive_signal(const struct aql_queue *queue) {
  return queue_reach(&queue->base, header_of(queue)->queue_inactive_signal.handle,
                     sizeof(amd_signal_t), "the queue's inactive signal");
}

static void deactivate(struct aql_queue *queue, int64_t reason) {
  queue->inactive = true;
  add_to_signal(queue, inactive_signal(queue), reason);
}

// Producers may ring out of order, so a ring counts for everything that was written by then.
static void fetch(struct aql_queue *queue) {
  struct queue *base = &queue->base;
  if (__atomic_load_n(base->doorbell, __ATOMIC_SEQ_CST) != SILENT) {
    uint64_t rung = __atomic_exchange_n(base->doorbell, SILENT, __ATOMIC_SEQ_CST);
    queue->announced = __atomic_load_n(&header_of(queue)->write_dispatch_id, __ATOMIC_SEQ_CST);
    if (rung >= queue->announced)
      stop("queue %u: the doorbell rang for packet %lu, but the write index is %lu", base->id, rung,
           queue->announced);
  }
  uint64_t capacity = base->ring_size / sizeof(union packet_bytes);
  while (queue->fetched < queue->announced &&
         (!queue->first || queue->fetched - queue->first->index < capacity)) {
    const union packet_bytes *slot = slot_of(queue, queue->fetched);
    if ((uint8_t)__atomic_load_n(&slot->header, __ATOMIC_ACQUIRE) == HSA_PACKET_TYPE_INVALID)
      return;
    struct packet *packet = packet_read(base, queue->fetched++, slot);
    *(queue->first ? &queue->last->next : &queue->first) = packet;
    queue->last = packet;
  }
}

static void complete(struct aql_queue *queue, struct packet *packet) {
  trace("queue %u, packet %lu: complete", queue->base.id, packet->index);
  packet_check_arguments(packet);
  coherence_release(queue->base.gpu, packet->release);
  hsa_signal_t completion = packet->bytes.dispatch.completion_signal;
  if (completion.handle) {
    amd_signal_t *signal = packet_signal(packet, completion, "the completion signal");
    if (header_of(queue)->queue_properties & AMD_QUEUE_PROPERTIES_ENABLE_PROFILING) {
      signal->start_ts = packet->start_time;
      signal->end_ts = gpu_ticks();
    }
    coherence_show_host(queue->base.gpu);
    add_to_signal(queue, signal, -1);
  }
  free(packet);
}

static bool value_is_reached(const struct packet *packet) {
  const hsa_amd_barrier_value_packet_t *p = &packet->bytes.value;
  if (!p->signal.handle)
    return true;
  int64_t value = value_of(packet_signal(packet, p->signal, "the dependency")) & p->mask;
  bool holds[] = {[HSA_SIGNAL_CONDITION_EQ] = value == p->value,
                  [HSA_SIGNAL_CONDITION_NE] = value != p->value,
                  [HSA_SIGNAL_CONDITION_LT] = value < p->value,
                  [HSA_SIGNAL_CONDITION_GTE] = value >= p->value};
  if (p->cond >= COUNT_OF(holds))
    packet_stop(packet, "there is no condition %u", p->cond);
  return holds[p->cond];
}

static bool is_satisfied(struct packet *packet) {
  if (packet->kind == CACHE_FLUSH)
    return true;
  if (packet->kind == BARRIER_VALUE)
    return value_is_reached(packet);
  unsigned wanted = 0;
  for (unsigned i = 0; i < COUNT_OF(packet->bytes.barrier.dep_signal); i++) {
    hsa_signal_t signal = packet->bytes.barrier.dep_signal[i];
    wanted |= (signal.handle != 0) << i;
    if ((wanted & ~packet->satisfied) >> i &&
        !value_of(packet_signal(packet, signal, "a dependency")))
      packet->satisfied |= 1u << i;
  }
  return packet->kind == BARRIER_OR ? packet->satisfied : packet->satisfied == wanted;
}

// A barrier's acquire fence comes after its wait.
static bool pass_blocker(struct aql_queue *queue) {
  struct packet *packet = queue->blocker;
  if (!is_satisfied(packet))
    return false;
  coherence_acquire(queue->base.gpu, packet->acquire);
  queue->acquired |= packet->acquire != HSA_FENCE_SCOPE_NONE;
  queue->blocker = NULL;
  complete(queue, packet);
  return true;
}

static bool lacks_scratch(const struct aql_queue *queue, const struct packet *packet) {
  if (packet->kind != DISPATCH || !packet->bytes.dispatch.private_segment_size)
    return false;
  uint64_t per_wave = (uint64_t)(header_of(queue)->compute_tmpring_size >> 12) * SCRATCH_UNIT;
  return (uint64_t)packet->bytes.dispatch.private_segment_size * LANES > per_wave;
}

static void start_kernel(struct aql_queue *queue, struct packet *packet) {
  if (packet->acquire == HSA_FENCE_SCOPE_NONE && !queue->acquired)
    packet_stop(packet, "the kernel could see stale arguments: an acquire fence is missing");
  queue->acquired = false;
  packet_check_arguments(packet);
  coherence_acquire(queue->base.gpu, packet->acquire);
  queue->running[queue->running_count++] = dispatch_create(packet, header_address(queue));
}

static enum activity start_next(struct aql_queue *queue) {
  struct packet *packet = queue->first;
  if (!packet || queue->running_count == MAX_RUNNING)
    return IDLE;
  // ROCr replaces the queue's scratch memory, so no kernel may be using it.
  bool needs_scratch = lacks_scratch(queue, packet);
  if (queue->running_count && (packet->barrier || needs_scratch))
    return IDLE;
  if (needs_scratch) {
    trace("queue %u, packet %lu: asks for scratch memory", queue->base.id, packet->index);
    deactivate(queue, NEEDS_SCRATCH);
    return WORKED;
  }
  // Packets that may overlap start together, so that they do.
  if (!queue->running_count && queue_delay(&queue->base))
    return DELAYED;

  trace("queue %u, packet %lu: starts, with header %#x", queue->base.id, packet->index,
        packet->bytes.header);
  union packet_bytes *slot = slot_of(queue, packet->index);
  packet_check_slot(packet, slot);
  __atomic_store_n(&slot->words[0], HSA_PACKET_TYPE_INVALID, __ATOMIC_SEQ_CST);
  __atomic_store_n(&header_of(queue)->read_dispatch_id, packet->index + 1, __ATOMIC_SEQ_CST);
  queue->first = packet->next;
  packet->start_time = gpu_ticks();
  if (packet->kind == DISPATCH)
    start_kernel(queue, packet);
  else
    queue->blocker = packet;
  return WORKED;
}

static void run_one_kernel(struct aql_queue *queue) {
  struct dispatch **chosen = &queue->running[engine_random(queue->running_count)];
  enum wave_state state = dispatch_run(*chosen);
  if (state == WAVE_TRAPPED || state == WAVE_ILLEGAL)
    deactivate(queue, state == WAVE_TRAPPED ? TRAPPED : ILLEGAL_INSTRUCTION);
  if (state != WAVE_ENDED)
    return;
  struct packet *packet = dispatch_destroy(*chosen);
  *chosen = queue->running[--queue->running_count];
  complete(queue, packet);
}

static enum activity run(struct queue *base) {
  struct aql_queue *queue = (struct aql_queue *)base;
  if (queue->inactive && value_of(inactive_signal(queue)))
    return IDLE;
  queue->inactive = false;
  fetch(queue);

  enum activity activity = IDLE;
  while (!queue->inactive) {
    enum activity step = !queue->blocker ? start_next(queue) : pass_blocker(queue) ? WORKED : IDLE;
    activity = step > activity ? step : activity;
    if (step != WORKED)
      break;
  }
  if (!queue->running_count)
    return activity;
  run_one_kernel(queue);
  return WORKED;
}

static void abandon(struct queue *base) {
  struct aql_queue *queue = (struct aql_queue *)base;
  while (queue->running_count)
    free(dispatch_destroy(queue->running[--queue->running_count]));
  free(queue->blocker);
  for (struct packet *packet; (packet = queue->first); free(packet))
    queue->first = packet->next;
}

const struct queue_kind aql_queue_kind = {.name = "AQL",
                                          .size = sizeof(struct aql_queue),
                                          .silent_doorbell = SILENT,
                                          .run = run,
                                          .abandon = abandon};
