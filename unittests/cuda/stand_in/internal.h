// What the stand-in's files share. One lock guards all of it, and every entry point holds it.
#pragma once

#include "base/list.h"
#include "base/range_map.h"
#include "cuda/driver.h"
#include "stand_in.h"

#include <pthread.h>

// What only tests call.
#define CUDA_FOR_TESTS(X)                                                                          \
  X(CtxCreate, 3020)                                                                               \
  X(CtxDestroy, 4000)                                                                              \
  X(MemRangeGetAttribute, 8000)                                                                    \
  X(StreamGetPriority, 5050)

#define X(name, release) __typeof__ (*(PFN_cu##name##_v##release)0)(name);
CUDA_REQUIRED(X)
CUDA_OPTIONAL(X)
CUDA_FOR_TESTS(X)
#undef X

enum {
  GPU_COUNT = 2,
  ARCHITECTURE = 90,
  SM_COUNT = 32,
  SM_GROUPS = 32,
  LOCAL_MEMORY = 232448,
  MAX_PITCH = INT32_MAX
};

enum kind {
  CONTEXT,
  GREEN_CONTEXT,
  STREAM,
  EVENT,
  MODULE,
  FUNCTION,
  MEMORY,
  GRAPH,
  GRAPH_EXEC,
  KIND_COUNT
};

// The head of everything that has a handle.
struct object {
  struct range range; // of its first byte, so that a handle is checked before it is followed
  enum kind kind;
  CUcontext context;
};

struct CUctx_st {
  struct object object;
  CUdevice gpu;
  CUresult fault;
  size_t owned[KIND_COUNT];
  size_t limits[CU_LIMIT_MAX];
  bool reaches_peer;
  unsigned greetings; // in the driver's printf buffer
  CUstream default_stream;
  size_t graph_rooms; // how many times it has grown, for more executable graphs
  bool has_launched_graph, has_given_room_back;
  bool is_full; // of a running kernel's groups, so that no other kernel can start
};

struct CUgreenCtx_st {
  struct object object;
  uint64_t sms; // a bit for each
  size_t stream_count;
  bool is_in_use; // by a call
};

extern pthread_mutex_t lock;
extern _Thread_local CUcontext current;

//===-- entry.c -----------------------------------------------------------------------------===//

_Noreturn void misuse(const char *format, ...) __attribute__((format(printf, 1, 2)));
uint64_t setting(const char *name, uint64_t otherwise);
bool has_quirk(const char *name);
// Runs what `stand_in_interrupt` has set for this call, with the lock dropped.
void allow_interruption(const char *name);
int driver_version(void);

// A zeroed object of the current context, or NULL.
void *object_create(enum kind kind, size_t size);
// The object, or NULL if the handle is not a live one of that kind.
void *object_find(const void *handle, enum kind kind);
// Ends its handle. The caller frees it.
void object_end(struct object *object);

enum needs { NEEDS_NOTHING, NEEDS_INIT, NEEDS_CONTEXT };
CUresult admit(enum needs needs, const char *name);
static inline void unlock(pthread_mutex_t *const *held) { pthread_mutex_unlock(*held); }

#define CHECK(call)                                                                                \
  do {                                                                                             \
    CUresult check_status = (call);                                                                \
    if (check_status)                                                                              \
      return check_status;                                                                         \
  } while (0)
#define EXPECT(condition, error) CHECK((condition) ? CUDA_SUCCESS : CUDA_ERROR_##error)

// An entry point starts with one of these. LOCK is for those that cannot be made to fail.
#define LOCK()                                                                                     \
  __attribute__((cleanup(unlock))) pthread_mutex_t *const held = &lock;                            \
  pthread_mutex_lock(held)
#define ENTER(needs)                                                                               \
  LOCK();                                                                                          \
  CHECK(admit(NEEDS_##needs, __func__))

//===-- stream.c ----------------------------------------------------------------------------===//

// Something that a stream does. It is the head of one block from `malloc`.
struct operation {
  struct list link;
  // NOT_READY has it run again later, and any other error is a fault.
  CUresult (*run)(struct operation *operation);
  unsigned entries; // how much of the hardware queue it takes
  uint64_t sms;     // that its stream runs on
  uint64_t serial;  // how many were queued before it, on any stream
  // By now_ns(). `run` may set the end; otherwise that is when it returns.
  uint64_t start, end;
  struct point *point;
};

// Queues a copy of the `size` bytes that start with `operation`.
CUresult enqueue(CUstream stream, const struct operation *operation, size_t size);
// NOT_READY while the stream has work.
bool has_running_work(void);
CUresult stream_status(CUstream stream);
// These are called without the lock, as a context is made and after it has ended.
CUresult scheduler_retain(void);
void scheduler_release(void);
// Drops the context's pending work and its default stream.
void streams_end(CUcontext context);

//===-- memory.c ----------------------------------------------------------------------------===//

// Where a GPU finds `size` bytes, or NULL if they are not all in one allocation or pinned range.
void *translate(CUdeviceptr address, size_t size);
// Fills `size` bytes, which are a whole number of patterns.
void repeat(char *target, size_t size, const void *pattern, size_t period);
// Of the current context's GPU.
size_t free_bytes(void);
CUresult allocate_variable(size_t size, CUdeviceptr *out_address);
void free_variable(CUdeviceptr address);

//===-- kernels.c ---------------------------------------------------------------------------===//

struct kernel_run {
  struct operation operation;
  const struct twin *twin;
  CUmodule module;
  unsigned groups[3], items[3];
  bool is_cooperative, has_started;
  _Alignas(8) char arguments[]; // as many as the twin takes
};

struct twin {
  const char *name;
  CUresult (*run)(struct kernel_run *run);
  unsigned parameters[4]; // their sizes, and then 0
};

// Checks a launch, and gives it as a block of `*out_size` bytes that lasts until the next call.
CUresult describe_launch(const CUDA_KERNEL_NODE_PARAMS *launch, struct kernel_run **out_run,
                         size_t *out_size);
// graph.c
bool graphs_use(CUmodule module);
// What the current context's room for graphs takes. The second gives back what is not in use.
size_t graph_bytes(void);
void graphs_give_back(void);

const struct twin *twin_find(const char *name);
// What the pointer of that name in a module holds, or 0 if it has not been looked up.
CUdeviceptr module_pointer(CUmodule module, const char *name);
// Counts a greeting in the buffer of the module's context.
void module_greet(CUmodule module);
#define GREETING "hello from the GPU\n"
// Notes which pointers lie between a module's `array`start and `array`end.
CUresult module_log_calls(CUmodule module, const char *array);
