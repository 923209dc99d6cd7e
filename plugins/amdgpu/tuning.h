// This backend's constants. They come from reasoning, since none has been measured on hardware.
#pragma once

#include "support/tuning.h"

enum {
  // The HSA queues that streams may lease, for normal work and for each other priority. A GPU maps
  // about 24 queues at once for all processes, and takes turns with any more.
  LEASED_NORMAL_QUEUES = 4,
  LEASED_OTHER_QUEUES = 2,
  // Operations in flight on one engine. Each has a signal, and a process has 4,096 that can wake a
  // thread.
  LEASED_QUEUE_LOAD = 128,
  COMMON_ENGINE_LOAD = 32,
  // An operation is up to two packets. The rest allows for a read index that lags.
  QUEUE_PACKETS = 4 * LEASED_QUEUE_LOAD,
  // The core keeps commands beyond this many, in memory that is not pinned.
  STREAM_DEPTH = 1024,

  // A kernel does smaller copies, since it follows other kernels with no help from the host. At
  // PCIe speeds, this size takes about as long as that help.
  COPY_ENGINE_MIN_BYTES = 128 * KIB,
  // GPUs that cannot reach each other exchange pieces of this size through the host.
  RELAY_PIECE = 4 * MIB,
  // The copy and fill kernels run enough groups to hide the latency of memory, while each item has
  // at least this many vectors to move.
  TRANSFER_GROUPS_PER_UNIT = 8,
  TRANSFER_VECTORS_PER_ITEM = 4,

  // Parcels are cut from pinned chunks of this size. Larger ones go back to the driver after use.
  PARCEL_CHUNK = 128 * KIB,
  PARCEL_MIN = 64,

  // Added to each item's frame if the compiler cannot bound its stack.
  DEFAULT_STACK_SIZE = 16 * KIB,

  // The clocks drift apart by some parts per million, so they are matched anew after this long.
  CLOCK_MATCH_NS = 100000000,
  CLOCK_SAMPLES = 3,
  // The monitor looks this often while work is awaited, in case an interrupt is lost.
  MONITOR_LOOKS_PER_SECOND = 10,
  // And this often if there are too many signals to sleep on them all.
  CROWDED_LOOKS_PER_SECOND = 2000,
  // A copy cannot be cancelled, and may or may not end after a fault. It gets this long.
  LOST_COPY_WAIT_NS = 500000000,
};
