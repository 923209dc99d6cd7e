// AQL packets that are malformed, point to what is, or do not stay as they were.
#include "driver.h"
#include "gpu/packet.h"
#include "scenario.h"

#include <sched.h>

static bool starts_with(const char *text, const char *start) {
  return !strncmp(text, start, strlen(start));
}

// A good packet of the kind that has `field`. A kernel leaves 2 in `words[0]`.
static union packet_bytes packet_with(const char *field, uint32_t *words) {
  union packet_bytes packet;
  hsa_signal_t zero = new_signal();
  hsa_signal_store_screlease(zero, 0);
  if (starts_with(field, "barrier."))
    packet.barrier = (hsa_barrier_and_packet_t){.header = ORDERED | HSA_PACKET_TYPE_BARRIER_AND,
                                                .dep_signal[2] = zero,
                                                .completion_signal = new_signal()};
  else if (starts_with(field, "value."))
    packet.value = (hsa_amd_barrier_value_packet_t){
        .header = {.header = ORDERED | HSA_PACKET_TYPE_VENDOR_SPECIFIC,
                   .AmdFormat = HSA_AMD_PACKET_TYPE_BARRIER_VALUE},
        .signal = zero,
        .mask = -1,
        .cond = HSA_SIGNAL_CONDITION_EQ,
        .completion_signal = new_signal()};
  else
    packet.dispatch = kernel_packet(gpus, "use_arrays", 1, 1, words, words + 1);
  return packet;
}

#define MEMBER(name, path)                                                                         \
  {name, offsetof(union packet_bytes, path), sizeof((union packet_bytes *)0)->path}
#define FIELD(path) MEMBER(#path, path)
#define DISPATCH_FIELD(name) MEMBER(#name, dispatch.name)

static const struct field {
  const char *name;
  size_t offset, size;
} fields[] = {
    DISPATCH_FIELD(header),
    DISPATCH_FIELD(setup),
    DISPATCH_FIELD(workgroup_size_x),
    DISPATCH_FIELD(workgroup_size_y),
    DISPATCH_FIELD(reserved0),
    DISPATCH_FIELD(grid_size_x),
    DISPATCH_FIELD(grid_size_z),
    DISPATCH_FIELD(private_segment_size),
    DISPATCH_FIELD(group_segment_size),
    DISPATCH_FIELD(kernel_object),
    DISPATCH_FIELD(kernarg_address),
    DISPATCH_FIELD(reserved2),
    DISPATCH_FIELD(completion_signal),
    FIELD(barrier.reserved0),
    FIELD(barrier.reserved1),
    FIELD(barrier.dep_signal[2]),
    FIELD(barrier.reserved2),
    FIELD(value.header.AmdFormat),
    FIELD(value.header.reserved),
    FIELD(value.reserved0),
    FIELD(value.signal),
    FIELD(value.cond),
    FIELD(value.reserved1),
    FIELD(value.reserved2),
    FIELD(value.reserved3),
};

// FIELD OPERATOR VALUE: a good packet, but for one field that is set (=) or added to (+).
SCENARIO(change_field, 3) {
  const struct field *field = fields;
  while (!is(field->name, arguments[0]))
    if (++field == fields + COUNT_OF(fields))
      unknown_word(arguments[0]);
  uint32_t *words = host_words(fine_pool, 0);
  union packet_bytes packet = packet_with(field->name, words);
  hsa_signal_t done = packet.dispatch.completion_signal;
  uint64_t value = 0;
  if (is(arguments[1], "+"))
    memcpy(&value, (char *)&packet + field->offset, field->size);
  value += number(arguments[2]);
  memcpy((char *)&packet + field->offset, &value, field->size);
  ring(gpus, publish(gpus, &packet));
  await(done);
  printf("result %u\n", *words);
}

// DESCRIPTOR ENTRY: the offsets in a page of a descriptor and of its code, which ends at once.
SCENARIO(forge_kernel, 2) {
  const uint32_t s_endpgm = 0xbf810000;
  char *page = driver_map_page(KFD_IOC_ALLOC_MEM_FLAGS_EXECUTABLE);
  char *descriptor = page + number(arguments[0]), *entry = page + number(arguments[1]);
  memcpy(entry, &s_endpgm, sizeof s_endpgm);
  *(struct kernel_descriptor *)descriptor =
      (struct kernel_descriptor){.entry_offset = entry - descriptor};
  dispatch_packet packet = kernel_packet(gpus, "trap", 1, 1, NULL, NULL);
  packet.kernel_object = (uint64_t)descriptor;
  run(gpus, packet);
  puts("passed");
}

// OFFSET KIND MAILBOX: a packet's completion signal has these, and lies at that offset in a page.
SCENARIO(forge_signal, 3) {
  char *place = driver_map_page(BUFFER_WRITABLE) + number(arguments[0]);
  amd_signal_t signal = {.kind = (amd_signal_kind64_t)number(arguments[1]),
                         .value = 1,
                         .event_mailbox_ptr = number(arguments[2])};
  memcpy(place, &signal, sizeof signal);
  dispatch_packet barrier = {.header = ORDERED | HSA_PACKET_TYPE_BARRIER_AND,
                             .completion_signal = {(uint64_t)place}};
  publish(gpus, &barrier);
  barrier.completion_signal = new_signal();
  run(gpus, barrier);
  puts("passed");
}

// WHAT: does that while one kernel runs, and the next one waits.
SCENARIO(meddle, 1) {
  uint32_t *flag = host_words(fine_pool, 0), *started = flag + 1;
  dispatch_packet first = kernel_packet(gpus, "await_flag", 1, 1, flag, started);
  dispatch_packet second = increment(gpus, "barrier", flag, flag);
  publish(gpus, &first);
  ring(gpus, publish(gpus, &second));
  while (!__atomic_load_n(started, __ATOMIC_ACQUIRE))
    sched_yield();
  printf("read index %lu\n", hsa_queue_load_read_index_scacquire(gpus->queue));
  const char *what = arguments[0];
  if (is(what, "abandon"))
    return;
  if (is(what, "change-arguments"))
    ((void **)first.kernarg_address)[1] = NULL;
  else if (is(what, "change-next-arguments"))
    ((void **)second.kernarg_address)[1] = NULL;
  else if (is(what, "free-next-arguments"))
    CHECK(hsa_amd_memory_pool_free(second.kernarg_address));
  else if (is(what, "change-next-packet"))
    ((dispatch_packet *)gpus->queue->base_address)[1].grid_size_x = 1;
  else if (is(what, "spoil-signal"))
    ((amd_signal_t *)first.completion_signal.handle)->kind = AMD_SIGNAL_KIND_INVALID;
  else if (!is(what, "nothing"))
    unknown_word(what);
  __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
  await(second.completion_signal);
}
