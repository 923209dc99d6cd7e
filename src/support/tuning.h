// Every constant that trades speed against something else, with the measurement behind it.
//
// "x: a, y: b" means that the value x gave a, and y gave b. The figures are medians, with the
// values taking turns in one process, or in a build each where they shape a table or a kernel. They
// are of the GPU machine in docs/performance.md, an H100 with 16 cores, unless they name the EPYC.
#pragma once

#include <stddef.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

enum { CACHE_LINE = 64 }; // of x86-64

//===-- Threads and waiting -----------------------------------------------------------------===//

enum {
  // Locks and counters that every call touches are split this many ways, by thread. A lookup on 16
  // threads, 4: 390 ns, 16 or 64: 63 ns. An uncached block, which visits all, 16: 0.6 us, 64: 1.3.
  SHARD_COUNT = 16,

  // A waiter spins this long, since waking a thread takes 26 us. Short kernels on every core with
  // 10 us between them, 0: 71 us, 20,000: 70 us, 60,000: 52 us, 200,000: 50 us.
  SPIN_NS = 60000,
  // After this long it yields between looks, in case what it awaits needs its core. Short kernels
  // back to back, 0 to 16,000: 54 to 57 us, never: 60 us. All were alike with 32 threads.
  SPIN_YIELD_NS = 4000,

  // The poller sleeps for this share of the time since anything happened. The delay of a host
  // function behind a 2 ms kernel, and the CPU used, 2: 820 us and 17%, 8: 290 and 21%, 32: 210 and
  // 23%.
  POLL_BACKOFF_DIVISOR = 8,
  // But never for longer than this. The delay and the CPU used behind a 50 ms kernel,
  // 0.1 ms: 0.3 ms and 5%, 1 ms: 0.9 ms and 2%, 10 ms: 4.3 ms and 1%.
  POLL_MAX_SLEEP_NS = 1000000,
  // A staged copy is left this long for a thread that is about to wait for it. 128 KiB with and
  // without such a thread, 0: 22.4 and 50 us, 50,000: 21.7 and 114 us, 150,000: 21.6 and 393 us.
  NUDGE_DELAY_NS = 50000,
  // The poller keeps ticking this long after the last nudge, at that delay and with no need of a
  // wake-up. 128 KiB with and without a thread that waits, 0: 22.1 and 1,050 us, 2 ms: 21.0 and
  // 122 us.
  NUDGE_LINGER_NS = 2000000,

  // User code may wait for other user code, so this is only a bound on a runaway program. Reaching
  // it takes 13 ms and 2 MiB.
  MAX_CALLBACK_THREADS = 256,
  // The lanes of two staged copies, and some to move other queues on. A copy of 64 MiB, 4: 2.6 ms,
  // 12 or 32: 2.4 ms.
  MAX_SERVICE_THREADS = 32,
  // A device needs one for each thread that is in a call without a queue, and each keeps a stream.
  // Such a launch on the host, 0: 0.68 us, 64: 0.31 us.
  MAX_SPARE_QUEUES = 64,
  // Far longer than a program's destructors should take: with none, unloading takes 13 us.
  UNLOAD_PATIENCE_SECONDS = 2,

  // The room that work takes in a stream, in plain launches. A write is up to two of the driver's
  // commands, a prefetch takes 18, and 4 KiB of data 1. These leave a margin.
  COMMAND_LOAD = 4,
  PREFETCH_LOAD = 64,
  BYTES_PER_LOAD = 256,

  // It must hold the largest event. From 64 KiB to 1 MiB a traced call cost the same (EPYC).
  TRACE_BUFFER_SIZE = 128 * KIB,
};

//===-- Pools -------------------------------------------------------------------------------===//

enum {
  // Blocks up to this size are cached. Allocating, filling and freeing one takes 34 us, and 144 us
  // uncached; one of 256 MiB would take 106 us in place of 291, but fill the whole cache.
  POOL_MAX_BLOCK = 64 * MIB,
  // Each kind of memory in a pool caches this much at most, since other libraries may want it.
  // Replacing one of 16 random blocks of up to 16 MiB, 64 MiB: 39 us, 256 MiB: 1.8, 1 GiB: 1.5.
  POOL_CACHE_CAP = 256 * MIB,
  // Each doubling has 2^this size classes. The memory lost to rounding, and the time to replace one
  // of 16 random blocks, 1: 18% and 0.9 us, 2: 9% and 1.7 us, 3: 4% and 16 us.
  POOL_CLASS_BITS = 2,
  // A class starts with slabs of this size. One pinned block in each of eight classes, 4 KiB or
  // 64 KiB: 0.8 ms, 2 MiB: 8 ms and 16 MiB unused.
  POOL_FIRST_SLAB = 64 * KIB,
  // It doubles them up to this, a GPU's large page. Each of 10,000 pinned blocks of 4 KiB,
  // 64 KiB: 2.2 us, 2 MiB: 2.0 us, 16 MiB: 2.2 us and 9 MiB unused.
  POOL_FULL_SLAB = 2 * MIB,
  // Freed bytes that may wait for earlier work before the busy queues are fenced. Allocating 1 MiB,
  // launching and freeing, 1: 7.8 us, 16 or 64 MiB: 4.7 us with 32 or 82 MiB held, 1 GiB: 5.2 us
  // with 154. The larger of the two lets larger blocks share a fence.
  FREE_BATCH_BYTES = 64 * MIB,
};

//===-- Copies between a GPU and pageable memory --------------------------------------------===//

enum {
  // The CUDA driver copies a pageable source of up to this size into its command buffer.
  CAPTURE_MAX = 64 * KIB,
  // A staged copy goes through pinned chunks of this size, two for each lane. 256 MiB from the GPU,
  // 256 KiB: 13.3 ms, 1 MiB: 7.3 ms, 2 MiB: 6.4 ms, 4 MiB: 7.5 ms.
  STAGING_CHUNK = 2 * MIB,
  // A copy gets another piece for this much. 320 KiB from the GPU, 80 KiB: 44 us, 160 KiB: 38 us.
  STAGING_BYTES_PER_PIECE = 160 * KIB,
  // Up to this many for each lane, or more if chunks are full. 16 MiB from the GPU, 1: 770 us,
  // 3: 640 us, 8: 940 us.
  STAGING_PIECES_PER_LANE = 3,
  // And another lane for this much. 2.5 MiB from the GPU, 640 KiB: 240 us, 1,280 KiB: 213 us,
  // 2,560 KiB: 292 us.
  STAGING_BYTES_PER_LANE = 1280 * KIB,
  // 256 MiB to the GPU, 4: 13.3 ms, 8: 8.3 ms, 12 or 16: 7.3 ms.
  STAGING_MAX_LANES = 12,
  // A staged copy of this size starts at once, on another thread. For a caller that does wait, that
  // adds 16% to 5 MiB, and 5% to 32 MiB.
  STAGING_EAGER_BYTES = 32 * MIB,
};

//===-- The host plugin ---------------------------------------------------------------------===//

enum {
  // Copies and fills are shared out in units of this size. Copies of 256 KiB and of 4 MiB,
  // 64 KiB: 15 and 66 us, 256 KiB: 9 and 69 us, 1 MiB: 9 and 129 us.
  HOST_MEMORY_UNIT = 256 * KIB,
  // A fill repeats a block of this size. 192 KiB of a 12-byte pattern, 64: 9.8 us, 4 KiB: 6.0 us,
  // 32 KiB: 6.6 us.
  HOST_FILL_BLOCK = 4 * KIB,
  // The least size that is sure to hold a huge page, and asks for them. A kernel's first pass over
  // such a block took 2.0 ms in place of 3.2, and over 64 MiB 12 ms in place of 51 (EPYC). On the
  // GPU machine it made no difference.
  HOST_HUGE_PAGES_FROM = 4 * MIB,

  // A thread claims 1/(this x threads) of the work that is left. A very uneven kernel and a short
  // even one, 1: 8.0 ms and 94 us, 4: 2.1 ms and 116 us, 16: 1.6 ms and 231 us.
  HOST_CLAIM_DIVISOR = 4,
  // How often the idle workers look for small work, which they take at the second look. Streamed
  // launches, and the delay of a launch that nobody waits for, 1,000: 0.53 and 3.1 us,
  // 2,000: 0.46 and 5.6 us, 4,000: 0.43 and 10 us.
  HOST_SCAN_NS = 2000,
  // How long a worker stays with one stream while others may be waiting. A newcomer's delay among
  // 64 busy streams, and the time that they all take, 5,000: 0.14 and 84 ms, 50,000: 0.25 and
  // 81 ms, 500,000: 2.2 and 80 ms.
  HOST_TURN_NS = 50000,
  // This many idle streams stay listed with the workers. Launches on 16 queues in turn, 0: 2.7 us,
  // 32: 0.38 us. On 1,000 queues, 32: 3.5 us, 1,024: 3.7 us.
  HOST_IDLE_SOURCES = 32,
  // A job whose arguments fit in this much, 16 pointers, is recycled. Streamed launches take
  // 0.44 us if theirs do, and 0.95 us if not.
  HOST_JOB_DATA = 128,
  // Each side of a stream keeps up to this many. Streamed launches, 0: 0.83 us, 16: 0.65 us,
  // 256: 0.45 us, 1,024 or 4,096: 0.40 us.
  HOST_SPARE_JOBS = 1024,
  // A borrowed stack of up to this size is kept: a launch then takes 0.35 us in place of 6.7.
  HOST_MAX_SPARE_STACK = 64 * MIB,
  // The group size that the occupancy query suggests. A tree reduction, 64: 611 us, 256: 384 us,
  // 1,024: 316 us. The last gain is not worth leaving a small grid a quarter of the groups.
  HOST_BEST_GROUP_ITEMS = 256,
};

//===-- The CUDA plugin ---------------------------------------------------------------------===//

enum {
  // The shortest sleep takes 55 us, so a wait polls until that is a small share of it. A kernel of
  // 0.5 ms is seen to end, 100,000: 37 us late, 1,000,000: 11 us late.
  CUDA_SPIN_NS = 1000000,
  // After that it naps for this share of the time so far. The lateness and the CPU used for a
  // kernel of 20 ms, 8: 780 us and 6%, 64: 270 us and 8%, 512: 48 us and 11%.
  CUDA_NAP_DIVISOR = 64,
  // A wait does not read the clock for this many polls. Launch + sync, 0: 10.4 us, 64: 10.3 us.
  CUDA_UNTIMED_POLLS = 64,
  // The driver blocks its caller at 1,021 launches. Streamed launches, 8: 4.5 us, 32: 4.15 us,
  // 128: 4.1 us, 960: 4.0 us.
  CUDA_STREAM_DEPTH = 960,
  // Making and destroying a queue takes 0.46 us with a spare stream, and 6.3 us without.
  CUDA_SPARE_STREAMS = 32,
  // About one for each command of a full stream. Each of 400 launches with an event, 64: 5.1 us,
  // 1,024: 4.7 us.
  CUDA_SPARE_FENCES = 1024,
  // A source up to this size is copied without asking the driver whether it is pinned. That saves
  // 0.3 us at 8 KiB, and would lose as much at 16 KiB.
  CUDA_CHEAP_COPY = 8 * KIB,

  // The GPU's clock drifts by 6 us a second, and a float of milliseconds has steps of 0.06 us after
  // a second and of 4 us after a minute.
  CUDA_CLOCK_RENEWAL_NS = 1000000000,
  // An event on an idle stream happens after 6 us, and took 78 us at most in 3,000 tries. Longer
  // means that its hardware queue is taken.
  CUDA_CLOCK_PATIENCE_NS = 200000,
  // Its time is usually known to within 1.8 us. A try is repeated if it is worse than this, as 34
  // of the 3,000 were.
  CUDA_CLOCK_CLOSE_NS = 5000,
  // No three in a row were.
  CUDA_CLOCK_TRIES = 3,

  // The fill kernel's grid. 8 MiB and 256 MiB, 1,024: 6.0 and 90 us, 2,048: 7.5 and 94 us,
  // 4,096: 10.7 and 90 us.
  CUDA_FILL_ITEMS_PER_SM = 1024,
  // 256 MiB, 64: 92 us, 256: 90 us, 1,024: 93 us.
  CUDA_FILL_GROUP_ITEMS = 256,
  // A pattern of up to this size travels in the kernel's arguments, which can have 4 KiB. A short
  // fill with one of 3 KiB, 1 KiB: 16 us, 3 KiB: 3.8 us. Small patterns were no slower.
  CUDA_FILL_INLINE_PATTERN = 3 * KIB,
};

//===-- The AMDGPU plugin -------------------------------------------------------------------===//
// No AMD GPU has been measured. Each figure is of the same trade on the H100.

enum {
  // The HSA queues that streams may lease, for normal work and for each other priority. An AMD GPU
  // maps about 24 at once for all processes. Each of many 10 us kernels, on 1 queue: 12 us,
  // 2: 6.1 us, 4 or 8: 3.9 us.
  AMDGPU_LEASED_NORMAL_QUEUES = 4,
  AMDGPU_LEASED_OTHER_QUEUES = 2,
  // Operations in flight on one engine. Each has a signal, and a process has 4,096 that can wake a
  // thread. By the figures of CUDA_STREAM_DEPTH, these are within 3% and 4% of a deep stream.
  AMDGPU_LEASED_QUEUE_LOAD = 128,
  AMDGPU_COMMON_ENGINE_LOAD = 32,
  // An operation is up to two packets. The rest allows for a read index that lags.
  AMDGPU_QUEUE_PACKETS = 4 * AMDGPU_LEASED_QUEUE_LOAD,
  // The core keeps commands beyond this many, in memory that is not pinned. See CUDA_STREAM_DEPTH.
  AMDGPU_STREAM_DEPTH = 1024,

  // A kernel does smaller copies, since it follows other kernels with no help from the host. The
  // H100's engines need none, so it shows no threshold: a launch and a copy by kernel or by engine,
  // 16 KiB: 10.5 and 8.5 us, 128 KiB: 12.0 and 12.6 us, 1 MiB: 28 and 32 us. The value is a
  // judgement.
  AMDGPU_COPY_ENGINE_MIN_BYTES = 128 * KIB,
  // GPUs that cannot reach each other exchange pieces of this size through the host. 64 MiB down
  // and up again, 256 KiB: 6.4 ms, 1 MiB: 3.5 ms, 4 MiB: 2.7 ms, 16 MiB: 2.5 ms.
  AMDGPU_RELAY_PIECE = 4 * MIB,
  // The grid of the copy and fill kernels. Groups of 64, 256 and 1,024 items were equally fast. A
  // copy of 256 MiB by groups for each unit, 1: 314 us, 2: 224 us, 4 to 32: 190 to 198 us.
  AMDGPU_TRANSFER_GROUP_ITEMS = 256,
  AMDGPU_TRANSFER_GROUPS_PER_UNIT = 8,
  // Each item has at least this many vectors to move. 4 MiB, 1 or 4: 4.0 us, 16: 5.6 us.
  AMDGPU_TRANSFER_VECTORS_PER_ITEM = 4,

  // Parcels are cut from pinned chunks of this size, and larger ones go back to the driver after
  // use. Pinning takes about 0.1 ms for 64 KiB, and 1 ms for 2 MiB.
  AMDGPU_PARCEL_CHUNK = 128 * KIB,
  // So that the arguments of two launches never share a line.
  AMDGPU_PARCEL_MIN = CACHE_LINE,

  // The clocks are matched anew after this long, in which they drift 0.6 us apart.
  AMDGPU_CLOCK_MATCH_NS = 100000000,
  // The quickest of this many readings counts. See CUDA_CLOCK_TRIES.
  AMDGPU_CLOCK_SAMPLES = 3,
  // A copy cannot be cancelled, and may or may not end after a fault. It gets this long, which is
  // enough for 16 GiB.
  AMDGPU_LOST_COPY_WAIT_NS = 500000000,
};

//===-- OpenMP ------------------------------------------------------------------------------===//

enum {
  // A region without clauses gets this many teams at most, of this many warps. These are LLVM's
  // values, which programs are tuned to. A saxpy took 332 us, and 316 to 333 us with other values
  // from 1,600 teams or 2 warps up.
  OPENMP_TEAMS = 3200,
  OPENMP_WARPS_PER_TEAM = 4,
  // Data between attached pointers goes through a buffer up to this size, to save copy commands.
  // Buffering two gaps saves the GPU 5 to 10 us at up to 256 KiB, and loses 66 us at 1 MiB. The CPU
  // loses from 16 KiB on, and 18 us at 256 KiB (EPYC). This lies between the two.
  OPENMP_BUFFERED_GAP = 32 * KIB,
  // A construct with up to this many list items needs no malloc for its lists. A region with eight
  // arrays, 1: 9.0 us, 24: 8.3 us (EPYC).
  OPENMP_INLINE_ITEMS = 24,
  // Of the tree of mappings. Enter + exit among 100,000, 8: 2.2 us, 32 or 128: 1.8 us, 512: 2.0 us.
  OPENMP_INDEX_FANOUT = 32,
  // How long a thread waits for another to load the CPU's images. A small one takes 40 us.
  OPENMP_LOAD_PATIENCE_SECONDS = 1,
};

//===-- The host kernel compiler ------------------------------------------------------------===//
// Figures are the least of several runs on one core of the EPYC, and ns are for each item.

enum {
  // A function that would have more instructions is left to LLVM's inliner. Nested calls of 512
  // multiply-adds take 21 ns, and 73 with a limit of 2,000. Those of 8,192 compile in 0.5 s; with
  // 200,000 they take 22 s, though they then run 28 times faster.
  CC_INLINED_SIZE_LIMIT = 20000,
  // How many operations deep a loop's start is searched for an item's id. A grid-stride loop from a
  // 3D index takes 199 ns at 4, and 45 from 6 on. At 32, a hash took 0.3 s longer to compile.
  CC_DEPENDENCE_DEPTH = 8,
  // A value of more instructions is kept across cuts, not recomputed, and its stride is then lost.
  // A loop over a blocked 3D index takes 23 ns at 32, and 7.5 at 48. A hash of 64 operations that
  // is used after each of 32 barriers takes 7.2 ns at 48, and 91 at 96.
  CC_RECOMPUTE_LIMIT = 48,

  // Narrower groups run with their loops uncut. A sum down 64 rows takes 48 ns that way; when cut,
  // 76 in groups of 4, 67 in groups of 7, 37 in groups of 8 and 21 in groups of 16.
  CC_NARROW_GROUP = 8,
  // Loops are cut if neighbouring items' elements are at most this large. Over each item's own
  // floats, that takes 0.76 of the time at 32 bytes and 1.2 at 64; over integers, 0.93 and 2.6.
  CC_NEIGHBOUR_BYTES = 32,
  // And if an item has at most this much private memory. With 256 bytes, 1 KiB and 4 KiB of it,
  // cutting takes 0.37, 0.49 and 0.87 of the time for a loop of 64 multiply-adds, but 1.2, 1.3 and
  // 1.8 for one of 8.
  CC_PRIVATE_BYTES_LIMIT = 256,

  // The branches that a whole group agrees on, each of which can double a region's code. Four
  // nested ones take 0.81 ns with 1, 0.16 with 2 and 0.18 with 4.
  CC_FORKS = 2,
  // LLVM's budget for taking other such branches out of a loop, which can then vectorise. With two
  // before 96 multiply-adds, 200 gives 72 ns and 2 KB of code, 400 gives 3.7 ns and 21 KB, and 800
  // gives 3.7 ns and 37 KB.
  CC_UNSWITCH_THRESHOLD = 400,
  // The bounds checks that split a row, each with a copy of the code before it. Eight take 0.92 ns
  // with 4, and 0.18 with 8. Sixteen after 8 multiply-adds take 5.7, 7.2, 10.6 KB with 4, 8, 16.
  CC_MAX_GUARDS = 8,

  // A chain of this many floating-point operations is interleaved. In groups of 256, that takes
  // 0.99 of the time for 8, 0.88 for 12 and 0.60 for 24; in groups of 16, 1.5 to 1.7.
  CC_LONG_CHAIN = 12,
  // Unless its region has more than this many times as many. For 2, 3 and 4 chains of 32 side by
  // side, interleaving takes 0.60, 0.89 and 1.5 of the time.
  CC_OPERATIONS_PER_CHAIN = 2,
  // By this many vectors. With 1, 2, 4 and 8, a chain of 64 takes 4.8, 3.0, 2.1 and 1.5 ns, and one
  // of 512 takes 72, 38, 20 and 29. In groups of 32, the first takes 2.3 ns with 4 and 5.9 with 8.
  CC_CHAIN_VECTORS = 4,
  // Or by this many if the kernel asks for y, and so has short rows. In rows of 16, a chain of 64
  // takes 5.9, 3.2 and 10.7 ns with 1, 2 and 4.
  CC_ROW_CHAIN_VECTORS = 2,
  // Other code. 2 takes 0.83 of the time for Black-Scholes, but 1.8 in groups of 8, and 1.6 for 8
  // chains side by side.
  CC_PLAIN_VECTORS = 1,

  // How many groups ahead a tile's rows are prefetched. A stencil on 2,048 x 2,048 floats takes
  // 1.38, 0.99, 0.98 and 1.11 ns with 1, 2, 4 and 16.
  CC_PREFETCH_GROUPS = 2,
  // In how many arrays. With 0, 4 and 16, a tiled copy of 16 MB takes 0.95, 0.61 and 0.59 ns, and a
  // sum over 4 such arrays 1.58, 1.49 and 1.64. One over 12 small arrays takes 0.60, 0.71 and 0.95.
  CC_MAX_STREAMS = 4,

  // The arrays that keep values across cuts. 16 values kept across 64 barriers take 220, 181, 136
  // and 136 ns when aligned to 4, 16, 32 and 64 bytes. 64 also suits AVX-512.
  CC_ARRAY_ALIGNMENT = 64,
  // Elements added to each, lest they lie whole pages apart and compete for the same lines of the
  // cache. The same kernel takes 925 ns with none, 135 with 16 and 141 with 80.
  CC_ARRAY_PADDING = 16,
  // Scaling 8 KiB of local memory to and fro takes 77 ns if aligned to 16, and 57 from 32 on.
  CC_LOCAL_ALIGNMENT = 64,
};
