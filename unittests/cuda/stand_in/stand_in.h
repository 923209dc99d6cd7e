// A stand-in for libcuda.so.1, with two sm_90 GPUs of 32 SMs. Put its folder, stand-ins/cuda in the
// build tree, on LD_LIBRARY_PATH.
//
// Streams run by themselves and in order, and the CPU cannot touch device memory. It does not
// execute GPU code: kernels.c has twins of a few kernels, and looking up any other is UNSUPPORTED.
// While a kernel of 1,024 groups or more runs, no other kernel starts, nor does a copy within the
// GPU or a memset of over 4 KiB.
// A kernel or a copy that traps or leaves its memory faults the context, until that is released.
//
// It aborts with a message on what the real driver would forgive or punish only now and then: a
// call with the wrong context current, an asynchronous call that would block, a bad free, and
// anything that is left when a context is released.
//
// These are read each time that they matter:
//   CUDA_STAND_IN_VERSION     the driver's version, such as 12020; by default 13000
//   CUDA_STAND_IN_INIT_ERROR  a CUresult for cuInit to fail with
//   CUDA_STAND_IN_MEMORY      each GPU's bytes of memory; by default 8 GiB
//   CUDA_STAND_IN_GRAPH_ROOM  the bytes of that which each 43 executable graphs take; by default 0.
//                             Those of destroyed graphs go only to an allocation that needs them.
//   CUDA_STAND_IN_QUIRK       one thing that a driver may do, though an H100's was not seen to:
//     few-functions     it gives no optional entry point, whatever its version
//     combined-alias    GPUs know write-combined memory by another address than the host does
//     aligned-pitches   a copy in rows within a GPU needs pitches that are multiples of 512
//     one-queue         all streams share one hardware queue; set it before the first command
// And some that an H100's driver does, which not every test can bear:
//     keeps-pages         a range of whole pages stays pinned as it was, whatever is mapped there
//     keeps-shared-pages  so does any range of shared mappings, even if threads are using it
//     release-waits       freeing or unpinning waits for running work and blocks every launch, so
//                         the stand-in aborts
//
// The functions below are found with dlsym.
#pragma once

#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(default)

// Makes the `n`th call from now fail with CUDA_ERROR_UNKNOWN, or with 0 none. Returns how many
// calls were left before an earlier request's failure, so 0 once that has happened. Calls that
// release something, get or set the current context, or describe an error are not counted and never
// fail.
uint64_t stand_in_fail_call(uint64_t n);

// Calls `function` once, as if another thread ran just then: at the start of the next MemcpyAsync
// or StreamWriteValue32, or at the end of the next MemHostRegister, whichever `call` names.
void stand_in_interrupt(const char *call, void (*function)(void));

// Makes the current context answer with `status` from now on, as it does after a fault.
void stand_in_stop_context(int status);

// Sets the GPUs' clock ahead of the host's.
void stand_in_advance_clock(uint64_t nanoseconds);

// How many graphs have been launched, and the kernels in them, since the last call.
struct graph_counts {
  size_t launches, kernels;
};
struct graph_counts stand_in_take_graph_counts(void);

// How many times a stream has been asked to write a word, since the last call.
size_t stand_in_take_word_writes(void);

// Contexts, streams, events, modules, functions, graphs, allocations and pinned ranges.
size_t stand_in_live_objects(void);

// The names of the pointers that constructor and destructor kernels were run on, a line for each,
// since the last call.
void stand_in_take_call_log(char *out_log, size_t size);

#pragma GCC visibility pop
