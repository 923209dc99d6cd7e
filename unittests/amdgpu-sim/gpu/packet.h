// An AQL packet, from the moment its doorbell rang until it completes, and the rules it must obey.
#pragma once

#include "driver/memory.h"
#include "gpu/engine.h"

#include <hsa/amd_hsa_signal.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

// What a kernel object points to.
struct kernel_descriptor {
  uint32_t local_size, private_size, argument_size, reserved0;
  int64_t entry_offset;
  uint32_t reserved1[5];
  uint32_t resources3, resources1, resources2;
  uint16_t properties, reserved2[3];
};
_Static_assert(sizeof(struct kernel_descriptor) == 64, "as in the code object");

union packet_bytes {
  uint16_t header;
  uint32_t words[16];
  hsa_kernel_dispatch_packet_t dispatch;
  hsa_barrier_and_packet_t barrier; // Either kind.
  hsa_amd_barrier_value_packet_t value;
};

enum packet_kind { DISPATCH, BARRIER_AND, BARRIER_OR, BARRIER_VALUE, CACHE_FLUSH };

struct packet {
  union packet_bytes bytes;
  struct packet *next;
  const struct queue *queue;
  uint64_t index;
  enum packet_kind kind;
  bool barrier;
  hsa_fence_scope_t acquire, release;
  uint64_t start_time;
  unsigned satisfied; // One bit for each dependency that a barrier has seen at 0.
  struct kernel_descriptor kernel;
  char arguments[]; // As they were when the doorbell rang.
};

// Takes a copy of a published packet. The run stops if it is malformed.
struct packet *packet_read(const struct queue *queue, uint64_t index, const union packet_bytes *);

// The run stops if the packet in the ring, or the kernel's arguments, are not what they were.
void packet_check_slot(const struct packet *packet, const union packet_bytes *slot);
void packet_check_arguments(const struct packet *packet);

// The run stops if `signal` is none that the GPU can use.
amd_signal_t *packet_signal(const struct packet *packet, hsa_signal_t signal, const char *what);

__attribute__((format(printf, 2, 3))) _Noreturn void packet_stop(const struct packet *packet,
                                                                 const char *format, ...);
