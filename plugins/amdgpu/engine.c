#include "amdgpu.h"
#include "base/arithmetic.h"
#include "base/stale_pins.h"

#include <hsa/amd_hsa_queue.h>
#include <sched.h>
#include <string.h>

// The size of an HSA queue. An operation is up to two packets, and the rest allows for a read index
// that lags.
enum { AMDGPU_QUEUE_PACKETS = 4 * AMDGPU_LEASED_QUEUE_LOAD };

union packet {
  hsa_kernel_dispatch_packet_t dispatch;
  hsa_barrier_and_packet_t barrier;
  uint32_t words[16];
};

static ol_result_t confine(const hsa_queue_t *queue, const struct plugin_device *part) {
  uint32_t words = divide_up(part->gpu->compute_units, 32), mask[words];
  memset(mask, 0, sizeof mask);
  for (uint32_t unit = part->first_unit; unit < part->first_unit + part->compute_units; unit++)
    mask[unit / 32] |= 1U << unit % 32;
  hsa_status_t status = rocr.amd_queue_cu_set_mask(queue, words * 32, mask);
  // HSA_CU_MASK may forbid some of the units.
  return (int)status == HSA_STATUS_CU_MASK_REDUCED ? OL_SUCCESS
                                                   : rocr_check("amd_queue_cu_set_mask", status);
}

ol_result_t engine_create_queue(struct engine *engine,
                                void (*on_error)(hsa_status_t, hsa_queue_t *, void *gpu)) {
  struct plugin_device *device = engine->owner->gpu;
  uint32_t least = 0;
  TRY(rocr_check_intact());
  TRY(HSA(agent_get_info, device->agent, HSA_AGENT_INFO_QUEUE_MIN_SIZE, &least));
  hsa_queue_t *queue;
  AVOID_STALE_PINS();
  // Some releases of ROCr have a race in registering their first handler, as this call does.
  static pthread_mutex_t creation_lock;
  pthread_mutex_lock(&creation_lock);
  ol_result_t result = HSA(queue_create, device->agent, larger(least, AMDGPU_QUEUE_PACKETS),
                           HSA_QUEUE_TYPE_MULTI, on_error, device, UINT32_MAX, UINT32_MAX, &queue);
  pthread_mutex_unlock(&creation_lock);
  TRY(result);
  engine->queue = queue;
  // Any stream may come to use the queue, so it is always timed.
  result = HSA(amd_profiling_set_profiler_enabled, queue, true);
  if (!result && engine->priority != PRIORITY_NORMAL) {
    bool is_high = engine->priority == PRIORITY_HIGH;
    result = HSA(amd_queue_set_priority, queue,
                 is_high ? HSA_AMD_QUEUE_PRIORITY_HIGH : HSA_AMD_QUEUE_PRIORITY_LOW);
  }
  if (!result && engine->owner != device)
    result = confine(queue, engine->owner);
  if (result)
    engine_destroy_queue(engine);
  return result;
}

void engine_destroy_queue(struct engine *engine) {
  if (engine->queue)
    (rocr_is_intact() ? rocr.queue_destroy : rocr.queue_inactivate)(engine->queue);
  engine->queue = NULL;
  engine->written = 0;
}

// Every packet acquires and releases at system scope, since the host, a copy engine or another GPU
// may come before or after it.
static uint16_t make_header(const struct engine *engine, hsa_packet_type_t type) {
  return (uint16_t)(type << HSA_PACKET_HEADER_TYPE |
                    engine->is_leased << HSA_PACKET_HEADER_BARRIER |
                    HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE |
                    HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE);
}

void engine_ring(struct engine *engine) {
  if (engine->written)
    rocr.signal_store_screlease(engine->queue->doorbell_signal,
                                (hsa_signal_value_t)engine->written - 1);
  engine->written = 0;
}

static ol_result_t publish(struct engine *engine, const union packet *packet) {
  hsa_queue_t *queue = engine->queue;
  uint64_t index = rocr.queue_add_write_index_relaxed(queue, 1);
  // The engine's capacity keeps the ring from filling, unless the read index lags far behind.
  while (index - rocr.queue_load_read_index_scacquire(queue) >= queue->size) {
    TRY(engine->owner->gpu->schedule.loss);
    engine_ring(engine);
    sched_yield();
  }
  union packet *slot = (union packet *)queue->base_address + index % queue->size;
  memcpy(&slot->words[1], &packet->words[1], sizeof *slot - sizeof *slot->words);
  // The GPU may be looking, so the header and the setup come last, in one store.
  __atomic_store_n(&slot->words[0], packet->words[0], __ATOMIC_RELEASE);
  engine->written = index + 1;
  return OL_SUCCESS;
}

static ol_result_t start_packets(struct engine *engine, struct operation *operation) {
  union packet packet = {.barrier = {.header = make_header(engine, HSA_PACKET_TYPE_BARRIER_AND)}};
  size_t gate_count = 0;
  for (size_t i = 0; i < MAX_GATES; i++) {
    if (operation->gates[i])
      packet.barrier.dep_signal[gate_count++] = operation->gates[i]->handle;
  }
  if (operation->kind == OPERATION_WAIT) {
    packet.barrier.completion_signal = operation->signal->handle;
    return publish(engine, &packet);
  }
  if (gate_count)
    TRY(publish(engine, &packet));

  const amd_queue_t *queue = (const amd_queue_t *)engine->queue;
  operation_set_hidden(operation, HIDDEN_QUEUE_PTR, (uintptr_t)queue);
  operation_set_hidden(operation, HIDDEN_PRIVATE_BASE, queue->private_segment_aperture_base_hi);
  operation_set_hidden(operation, HIDDEN_SHARED_BASE, queue->group_segment_aperture_base_hi);
  packet.dispatch = operation->dispatch.packet;
  packet.dispatch.header = make_header(engine, HSA_PACKET_TYPE_KERNEL_DISPATCH);
  packet.dispatch.completion_signal = operation->signal->handle;
  return publish(engine, &packet);
}

static hsa_agent_t agent_of(const struct engine *engine, const struct plugin_device *gpu) {
  return gpu ? gpu->agent : engine->owner->host;
}

ol_result_t engine_start(struct engine *engine, struct operation *operation) {
  const struct signal *gate = operation->gates[0];
  if (operation->kind == OPERATION_COPY)
    return HSA(amd_memory_async_copy, operation->copy.target,
               agent_of(engine, operation->copy.target_gpu), operation->copy.source,
               agent_of(engine, operation->copy.source_gpu), operation->copy.size, gate ? 1 : 0,
               gate ? &gate->handle : NULL, operation->signal->handle);
  if (operation->kind == OPERATION_PREFETCH)
    return HSA(amd_svm_prefetch_async, operation->copy.target, operation->copy.size,
               agent_of(engine, operation->copy.target_gpu), 0, NULL, operation->signal->handle);
  return start_packets(engine, operation);
}

void engine_read_times(const struct operation *operation, uint64_t *out_start, uint64_t *out_end) {
  hsa_agent_t agent = operation->engine->owner->gpu->agent;
  hsa_signal_t signal = operation->signal->handle;
  hsa_amd_profiling_async_copy_time_t copy;
  hsa_amd_profiling_dispatch_time_t packet;
  if (operation->kind == OPERATION_COPY &&
      rocr.amd_profiling_get_async_copy_time(signal, &copy) == HSA_STATUS_SUCCESS) {
    *out_start = rocr_time_ns(copy.start);
    *out_end = rocr_time_ns(copy.end);
  } else if (operation->engine->queue &&
             rocr.amd_profiling_get_dispatch_time(agent, signal, &packet) == HSA_STATUS_SUCCESS) {
    *out_start = rocr_time_ns(packet.start);
    *out_end = rocr_time_ns(packet.end);
  }
}
