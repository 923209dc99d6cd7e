// Every constant that trades speed against something else, with the reason for its value. A reason
// that gives no figure is a judgement, not a measurement.
#pragma once

#include <stddef.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

enum {
  CACHE_LINE = 64, // of x86-64
  // Locks and counters that every call touches are split this many ways, by thread. More would
  // slow whoever visits them all, such as the writer of a sharded lock.
  SHARD_COUNT = 16,

  // Waking a sleeping thread takes about 20 us, so a waiter spins for a few times that.
  SPIN_NS = 60000,
  // After this long a spinner yields between looks, in case what it awaits needs its core.
  SPIN_YIELD_NS = 4000,

  // The poller sleeps for this share of the time since anything happened, which bounds what it adds
  // to a wait, but never for longer than POLL_MAX_SLEEP_NS.
  POLL_BACKOFF_DIVISOR = 8,
  POLL_MAX_SLEEP_NS = 1000000,
  // A staged copy is left this long for a thread that is about to wait for it anyway.
  NUDGE_DELAY_NS = 150000,
  // The poller keeps ticking this long after the last nudge, so that the next needs no wake-up.
  NUDGE_LINGER_NS = 2000000,

  // The room that work takes in a stream, in plain launches. A write is up to two of the driver's
  // commands; on an H100 a prefetch takes 18, and 4 KiB of data 1. These leave a margin.
  COMMAND_LOAD = 4,
  PREFETCH_LOAD = 64,
  BYTES_PER_LOAD = 256,

  // User code may wait for other user code, so this is only a bound on a runaway program.
  MAX_CALLBACK_THREADS = 256,
  // Enough for the lanes of two staged copies, with some left to move other queues on.
  MAX_SERVICE_THREADS = 32,
  // A device needs one for each thread that is in a call without a queue; each keeps a stream.
  MAX_SPARE_QUEUES = 64,
  // Far longer than a program's destructors should take; see program.c.
  UNLOAD_PATIENCE_SECONDS = 2,

  // Blocks up to this size are cached, and each kind of memory in a pool caches this much at most:
  // four of the largest blocks, and little of a GPU's memory that other libraries might want.
  POOL_MAX_BLOCK = 64 * MIB,
  POOL_CACHE_CAP = 256 * MIB,
  // A size class starts with small slabs and doubles them up to this, so a class that is rarely
  // used wastes little, and a busy one rarely calls the driver. 2 MiB is a GPU's large page.
  POOL_FIRST_SLAB = 64 * KIB,
  POOL_FULL_SLAB = 2 * MIB,
  // Freed bytes that may wait for earlier work before the busy queues are fenced. Small frees then
  // share a fence, at the price of about one large block that stays out of use.
  FREE_BATCH_BYTES = 64 * MIB,

  // The CUDA driver copies a pageable source of up to this size into its command buffer.
  CAPTURE_MAX = 64 * KIB,
  // A staged copy goes through pinned chunks of this size, two for each lane. That bounds the
  // pinned memory of one copy at 48 MiB.
  STAGING_CHUNK = 2 * MIB,
  // A copy gets another piece for this much. Against the driver, 128 KiB to an H100 took 1.05 in
  // one piece, and 195 KiB took 1.02 in two.
  STAGING_BYTES_PER_PIECE = 160 * KIB,
  STAGING_PIECES_PER_LANE = 4,
  // And another lane for this much: on one, 1 MiB took 0.96 and 1.4 MiB 1.11.
  STAGING_BYTES_PER_LANE = 1280 * KIB,
  // 12 lanes moved 256 MiB in 9 to 13 ms, and 8 lanes in 11 to 18 ms (H200, PCIe 5).
  STAGING_MAX_LANES = 12,
  // A staged copy of this size starts at once, on another thread. 5 MiB took 820 us that way,
  // and 470 us on the thread that waited for it (H100).
  STAGING_EAGER_BYTES = 32 * MIB,

  // The host device shares out copies and fills in units of this size, each worth about the waking
  // of a thread.
  HOST_MEMORY_UNIT = 256 * KIB,
  // A host thread claims 1/(this x threads) of the work that is left: few claims, and yet a slow
  // thread leaves most of its share to the others.
  HOST_CLAIM_DIVISOR = 4,
  // How often an idle host worker looks for small work; a waiting caller usually takes it first.
  HOST_SCAN_NS = 2000,
  // How long a host worker stays with one stream while others may be waiting: long beside the
  // cost of changing streams, and no longer than a waiter spins.
  HOST_TURN_NS = 50000,
  HOST_JOB_DATA = 128,
  HOST_SPARE_JOBS = 256,
  HOST_IDLE_SOURCES = 32,
  HOST_HUGE_PAGES_FROM = 4 * MIB,
  HOST_FILL_BLOCK = 4 * KIB,
  HOST_MAX_SPARE_STACK = 64 * MIB,

  // The CUDA plugin. Figures are of an H100 with driver 580.
  // The shortest sleep takes about 60 us, so a wait polls until that is a small share of it. After
  // that it naps for this share of the time so far.
  CUDA_SPIN_NS = 1000000,
  CUDA_NAP_DIVISOR = 64,
  // Reading the clock takes 36 ns, which a short wait would notice its end later by.
  CUDA_UNTIMED_POLLS = 64,
  // The driver blocks its caller at 1,021 launches. A depth of 240 made each launch 0.08 us slower.
  CUDA_STREAM_DEPTH = 960,
  // Making and destroying a stream costs 6.6 us.
  CUDA_SPARE_STREAMS = 32,
  // About one for each command of a full stream.
  CUDA_SPARE_FENCES = 1024,
  // A float of milliseconds has steps of 0.06 us after a second, and of 4 us after a minute.
  CUDA_CLOCK_RENEWAL_NS = 1000000000,
  // An event on an idle stream happens within 10 us, unless its hardware queue is taken.
  CUDA_CLOCK_PATIENCE_NS = 200000,
  CUDA_CLOCK_TRIES = 3,
  CUDA_CLOCK_CLOSE_NS = 5000,
  // As many as an SM holds. This fills 256 MiB in 102 us, where a memset takes 93.
  CUDA_FILL_ITEMS_PER_SM = 2048,
  // Copying this much takes about as long as asking the driver whether it is pinned.
  CUDA_CHEAP_COPY = 8 * KIB,

  // An OpenMP region without clauses gets this many teams at most, of this many warps. These are
  // LLVM's values, which programs are tuned to.
  OPENMP_TEAMS = 3200,
  OPENMP_WARPS_PER_TEAM = 4,
  // Data between attached pointers goes through a buffer up to this size: memcpy moves it in about
  // the 3 us that one more copy command costs on a GPU.
  OPENMP_BUFFERED_GAP = 32 * KIB,
  // How long a thread waits for another to load the CPU's images, which takes about a millisecond.
  OPENMP_LOAD_PATIENCE_SECONDS = 1,
};

// The AMDGPU plugin. These come from reasoning, since none has been measured on hardware.
enum {
  // The HSA queues that streams may lease, for normal work and for each other priority. A GPU maps
  // about 24 queues at once for all processes, and takes turns with any more.
  AMDGPU_LEASED_NORMAL_QUEUES = 4,
  AMDGPU_LEASED_OTHER_QUEUES = 2,
  // Operations in flight on one engine. Each has a signal, and a process has 4,096 that can wake a
  // thread.
  AMDGPU_LEASED_QUEUE_LOAD = 128,
  AMDGPU_COMMON_ENGINE_LOAD = 32,
  // An operation is up to two packets. The rest allows for a read index that lags.
  AMDGPU_QUEUE_PACKETS = 4 * AMDGPU_LEASED_QUEUE_LOAD,
  // The core keeps commands beyond this many, in memory that is not pinned.
  AMDGPU_STREAM_DEPTH = 1024,

  // A kernel does smaller copies, since it follows other kernels with no help from the host. At
  // PCIe speeds, this size takes about as long as that help.
  AMDGPU_COPY_ENGINE_MIN_BYTES = 128 * KIB,
  // GPUs that cannot reach each other exchange pieces of this size through the host.
  AMDGPU_RELAY_PIECE = 4 * MIB,
  // The copy and fill kernels run enough groups to hide the latency of memory, while each item has
  // at least this many vectors to move.
  AMDGPU_TRANSFER_GROUPS_PER_UNIT = 8,
  AMDGPU_TRANSFER_VECTORS_PER_ITEM = 4,

  // Parcels are cut from pinned chunks of this size. Larger ones go back to the driver after use.
  AMDGPU_PARCEL_CHUNK = 128 * KIB,
  // A cache line, so that the arguments of two launches never share one.
  AMDGPU_PARCEL_MIN = 64,

  // Added to each item's frame if the compiler cannot bound its stack. Every item in flight gets as
  // much, so it is small; olSetDeviceLimit changes it.
  AMDGPU_DEFAULT_STACK_SIZE = 16 * KIB,

  // The clocks drift apart by some parts per million, so they are matched anew after this long.
  AMDGPU_CLOCK_MATCH_NS = 100000000,
  // The quickest of this many readings counts, since the thread may be interrupted during one.
  AMDGPU_CLOCK_SAMPLES = 3,
  // The monitor looks this often while work is awaited, in case an interrupt is lost.
  AMDGPU_MONITOR_LOOKS_PER_SECOND = 10,
  // And this often if there are too many signals to sleep on them all.
  AMDGPU_CROWDED_LOOKS_PER_SECOND = 2000,
  // A copy cannot be cancelled, and may or may not end after a fault. It gets this long.
  AMDGPU_LOST_COPY_WAIT_NS = 500000000,
};
