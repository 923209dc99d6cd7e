#include "client.h"
#include "formats/container.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { QUEUE_SIZE = 64, STACK_SIZE = 8192, MAX_SIGNALS = 64, EXIT_GPU_ERROR = 3 };

// Two pointers, then the start of the hidden arguments of code object version 5.
struct arguments {
  void *first, *second;
  uint32_t groups[3];
  uint16_t group_size[3];
};

hsa_agent_t cpu;
hsa_amd_memory_pool_t fine_pool, coarse_pool;
struct gpu gpus[2];
unsigned gpu_count;

static hsa_signal_t signals[MAX_SIGNALS];
static size_t signal_count;

static const char *text_of(hsa_status_t status) {
  const char *text = "an unknown status";
  hsa_status_string(status, &text);
  return text;
}

void check(hsa_status_t status, const char *call) {
  if (status == HSA_STATUS_SUCCESS)
    return;
  fprintf(stderr, "%s: %s\n", call, text_of(status));
  _exit(1);
}

static void on_queue_error(hsa_status_t status, hsa_queue_t *queue, void *unused) {
  (void)queue, (void)unused;
  fprintf(stderr, "queue error: %s\n", text_of(status));
  _exit(EXIT_GPU_ERROR);
}

static hsa_status_t on_fault(const hsa_amd_event_t *event, void *unused) {
  (void)unused;
  fprintf(stderr, "memory fault on GPU %d at %#lx, reasons %#x\n",
          event->memory_fault.agent.handle != gpus[0].agent.handle,
          event->memory_fault.virtual_address, event->memory_fault.fault_reason_mask);
  _exit(EXIT_GPU_ERROR);
}

static hsa_status_t note_pool(hsa_amd_memory_pool_t pool, void *out_coarse) {
  uint32_t flags = 0;
  hsa_amd_memory_pool_get_info(pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, &flags);
  if (flags & HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT)
    fine_pool = pool;
  if (flags & HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED)
    *(hsa_amd_memory_pool_t *)out_coarse = pool;
  return HSA_STATUS_SUCCESS;
}

static hsa_status_t note_agent(hsa_agent_t agent, void *unused) {
  (void)unused;
  hsa_device_type_t type;
  CHECK(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
  if (type == HSA_DEVICE_TYPE_CPU) {
    cpu = agent;
    return hsa_amd_agent_iterate_memory_pools(agent, note_pool, &coarse_pool);
  }
  struct gpu *gpu = &gpus[gpu_count++];
  gpu->agent = agent;
  return hsa_amd_agent_iterate_memory_pools(agent, note_pool, &gpu->pool);
}

static void load(const struct image *image, void *argument) {
  struct gpu *gpu = argument;
  hsa_code_object_reader_t reader;
  CHECK(hsa_code_object_reader_create_from_memory(image->bytes, image->size, &reader));
  CHECK(hsa_executable_create_alt(HSA_PROFILE_BASE, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, NULL,
                                  &gpu->executable));
  CHECK(hsa_executable_load_agent_code_object(gpu->executable, gpu->agent, reader, NULL, NULL));
  CHECK(hsa_executable_freeze(gpu->executable, NULL));
  CHECK(hsa_code_object_reader_destroy(reader));
}

void client_start(const void *kernels, size_t size) {
  CHECK(hsa_init());
  CHECK(hsa_amd_register_system_event_handler(on_fault, NULL));
  gpu_count = 0;
  CHECK(hsa_iterate_agents(note_agent, NULL));
  for (struct gpu *gpu = gpus; gpu < gpus + gpu_count; gpu++) {
    CHECK(hsa_queue_create(gpu->agent, QUEUE_SIZE, HSA_QUEUE_TYPE_MULTI, on_queue_error, NULL, 0, 0,
                           &gpu->queue));
    const char *problem = container_visit(kernels, size, load, gpu);
    check(problem ? HSA_STATUS_ERROR_INVALID_CODE_OBJECT : HSA_STATUS_SUCCESS, problem);
  }
}

void client_stop(void) {
  for (struct gpu *gpu = gpus; gpu < gpus + gpu_count; gpu++) {
    CHECK(hsa_queue_destroy(gpu->queue));
    CHECK(hsa_executable_destroy(gpu->executable));
  }
  while (signal_count)
    CHECK(hsa_signal_destroy(signals[--signal_count]));
  CHECK(hsa_shut_down());
}

void *client_allocate(hsa_amd_memory_pool_t pool, size_t size) {
  void *address;
  CHECK(hsa_amd_memory_pool_allocate(pool, size, 0, &address));
  hsa_agent_t agents[] = {gpus[0].agent, gpus[1].agent};
  CHECK(hsa_amd_agents_allow_access(gpu_count, agents, NULL, address));
  return address;
}

hsa_signal_t new_signal(void) {
  check(signal_count < MAX_SIGNALS ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR, "too many signals");
  CHECK(hsa_signal_create(1, 0, NULL, &signals[signal_count]));
  return signals[signal_count++];
}

void await(hsa_signal_t signal) {
  while (hsa_signal_wait_scacquire(signal, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX,
                                   HSA_WAIT_STATE_BLOCKED))
    continue;
}

hsa_kernel_dispatch_packet_t kernel_packet(const struct gpu *gpu, const char *name, uint32_t groups,
                                           uint16_t group_size, void *first, void *second) {
  struct arguments *arguments = client_allocate(fine_pool, 4096);
  *arguments = (struct arguments){first, second, {groups, 1, 1}, {group_size, 1, 1}};
  hsa_kernel_dispatch_packet_t packet = {.header = ORDERED | HSA_PACKET_TYPE_KERNEL_DISPATCH,
                                         .setup = 1,
                                         .workgroup_size_x = group_size,
                                         .workgroup_size_y = 1,
                                         .workgroup_size_z = 1,
                                         .grid_size_x = groups * group_size,
                                         .grid_size_y = 1,
                                         .grid_size_z = 1,
                                         .kernarg_address = arguments,
                                         .completion_signal = new_signal()};
  char descriptor[64];
  snprintf(descriptor, sizeof descriptor, "%s.kd", name);
  hsa_executable_symbol_t symbol;
  CHECK(hsa_executable_get_symbol_by_name(gpu->executable, descriptor, &gpu->agent, &symbol));
  CHECK(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT,
                                       &packet.kernel_object));
  CHECK(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE,
                                       &packet.group_segment_size));
  CHECK(hsa_executable_symbol_get_info(symbol,
                                       HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE,
                                       &packet.private_segment_size));
  packet.private_segment_size += STACK_SIZE;
  return packet;
}

uint64_t publish(const struct gpu *gpu, const void *packet) {
  uint64_t index = hsa_queue_add_write_index_relaxed(gpu->queue, 1);
  uint32_t words[16], *slot = (uint32_t *)gpu->queue->base_address + index % QUEUE_SIZE * 16;
  memcpy(words, packet, sizeof words);
  memcpy(slot + 1, words + 1, sizeof words - sizeof *words);
  __atomic_store_n(slot, words[0], __ATOMIC_RELEASE);
  return index;
}

void ring(const struct gpu *gpu, uint64_t index) {
  hsa_signal_store_screlease(gpu->queue->doorbell_signal, (hsa_signal_value_t)index);
}

void run(const struct gpu *gpu, hsa_kernel_dispatch_packet_t packet) {
  ring(gpu, publish(gpu, &packet));
  await(packet.completion_signal);
}
