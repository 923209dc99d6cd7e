// Allocations, pinned ranges and hints, and the copies and fills between them.
#include "base/macros.h"
#include "internal.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum type { DEVICE_MEMORY, MANAGED_MEMORY, HOST_MEMORY, PINNED_RANGE, VARIABLE };
enum {
  PREFETCH_ENTRIES = 18,
  INLINE_MAX = 64 * KIB,
  INLINE_MEMSET = 4 * KIB,
  LARGE_PAGE = 2 * MIB
};

struct mapping {
  void *start;
  size_t size;
};

struct memory {
  struct object object;
  struct range range;
  enum type type;
  char *bytes; // not at `range` if it is the GPU's own: nothing can touch those addresses
  struct mapping mappings[2];
  bool has_alias; // so that GPUs cannot use `range`
  // Hints hold for the whole allocation.
  bool is_read_mostly, is_accessed_by[1 + GPU_COUNT]; // the host first
  CUdevice preferred_location, prefetch_location;
};

static struct range_map memories;
static size_t bytes_used[GPU_COUNT];

static size_t capacity(void) { return setting("CUDA_STAND_IN_MEMORY", 8192 * MIB); }
size_t free_bytes(void) { return capacity() - bytes_used[current->gpu] - graph_bytes(); }
static bool is_gpus_own(enum type type) { return type == DEVICE_MEMORY || type == VARIABLE; }

static struct memory *memory_at(CUdeviceptr address, size_t size) {
  struct range *range = range_map_at(&memories, (void *)address);
  return range && size <= range->end - address ? CONTAINER_OF(range, struct memory, range) : NULL;
}

void *translate(CUdeviceptr address, size_t size) {
  struct memory *memory = memory_at(address, size);
  return memory && !memory->has_alias ? memory->bytes + (address - memory->range.begin) : NULL;
}

//===-- Allocating --------------------------------------------------------------------------===//

static char *map(struct mapping *mapping, size_t size, int protection) {
  size_t padding = size >= LARGE_PAGE ? LARGE_PAGE - 1 : 0;
  void *start =
      mmap(NULL, size + padding, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED)
    return NULL;
  *mapping = (struct mapping){start, size + padding};
  return (char *)(((uintptr_t)start + padding) & ~padding);
}

static void discard(struct memory *memory) {
  for (size_t i = 0; i < COUNT_OF(memory->mappings) && memory->mappings[i].start; i++)
    munmap(memory->mappings[i].start, memory->mappings[i].size);
  object_end(&memory->object);
  free(memory);
}

// `*address` is given for a pinned range, and otherwise received.
static CUresult add(enum type type, size_t size, void *address) {
  EXPECT(size, INVALID_VALUE);
  bool is_counted = type == DEVICE_MEMORY || type == MANAGED_MEMORY;
  if (is_counted && size > free_bytes())
    graphs_give_back();
  EXPECT(size < SIZE_MAX / 2 && (!is_counted || size <= free_bytes()), OUT_OF_MEMORY);
  struct memory *memory = object_create(MEMORY, sizeof *memory);
  EXPECT(memory, OUT_OF_MEMORY);
  memory->type = type;
  memory->preferred_location = memory->prefetch_location = CU_DEVICE_INVALID;
  if (type == PINNED_RANGE)
    memcpy((void *)&memory->bytes, address, sizeof memory->bytes);
  else
    memory->bytes = map(&memory->mappings[0], size, PROT_READ | PROT_WRITE);
  char *start = memory->bytes && is_gpus_own(type) ? map(&memory->mappings[1], size, PROT_NONE)
                                                   : memory->bytes;
  memory->range = (struct range){(uintptr_t)start, (uintptr_t)start + size};
  struct range *added = start ? range_map_insert(&memories, &memory->range) : NULL;
  if (added != &memory->range) {
    discard(memory);
    return added ? CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED : CUDA_ERROR_OUT_OF_MEMORY;
  }
  bytes_used[current->gpu] += is_counted ? size : 0;
  memcpy(address, (void *)&start, sizeof start);
  return CUDA_SUCCESS;
}

// This does not wait for the GPU, so work that still uses the memory faults.
static CUresult drop(CUdeviceptr address, enum type type) {
  struct memory *memory = memory_at(address, 1);
  if (!memory || memory->range.begin != address ||
      (memory->type == MANAGED_MEMORY ? DEVICE_MEMORY : memory->type) != type)
    misuse("%p is freed or unregistered, but is not the start of such memory", (void *)address);
  if (has_quirk("release-waits") && has_running_work())
    misuse("%p is freed or unregistered while work is running, which would block", (void *)address);
  if (type == DEVICE_MEMORY)
    bytes_used[memory->object.context->gpu] -= memory->range.end - address;
  range_map_remove(&memories, &memory->range);
  discard(memory);
  return CUDA_SUCCESS;
}

CUresult allocate_variable(size_t size, CUdeviceptr *out_address) {
  return add(VARIABLE, size, out_address);
}
void free_variable(CUdeviceptr address) { drop(address, VARIABLE); }

CUresult MemAlloc(CUdeviceptr *out_address, size_t size) {
  ENTER(CONTEXT);
  return add(DEVICE_MEMORY, size, out_address);
}

CUresult MemAllocManaged(CUdeviceptr *out_address, size_t size, unsigned flags) {
  ENTER(CONTEXT);
  EXPECT(flags == CU_MEM_ATTACH_GLOBAL, INVALID_VALUE);
  return add(MANAGED_MEMORY, size, out_address);
}

CUresult MemHostAlloc(void **out_address, size_t size, unsigned flags) {
  ENTER(CONTEXT);
  EXPECT(flags < 2 * CU_MEMHOSTALLOC_WRITECOMBINED, INVALID_VALUE);
  CHECK(add(HOST_MEMORY, size, (void *)out_address));
  struct memory *memory = memory_at((CUdeviceptr)*out_address, size);
  if (memory && flags & CU_MEMHOSTALLOC_WRITECOMBINED)
    memory->has_alias = has_quirk("combined-alias");
  return CUDA_SUCCESS;
}

// Puts shared pages in the range's place, and has the GPUs reach them by a second mapping.
static void keep_pages(struct memory *memory) {
  size_t size = range_size(memory->range);
  char *kept = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (kept == MAP_FAILED || mremap(memcpy(kept, memory->bytes, size), 0, size,
                                   MREMAP_MAYMOVE | MREMAP_FIXED, memory->bytes) == MAP_FAILED)
    misuse("there is no room to keep the pages at %p", (void *)memory->bytes);
  memory->mappings[0] = (struct mapping){memory->bytes = kept, size};
}

// A GPU has one mapping for each page, so a pin gets the page that another pin has there.
static void adopt_page(const struct memory *memory, uintptr_t page, struct range others) {
  struct range *found = others.begin < others.end ? range_map_overlapping(&memories, others) : NULL;
  const struct memory *other = found ? CONTAINER_OF(found, struct memory, range) : NULL;
  if (other && other->type == PINNED_RANGE && other->mappings[0].start)
    mremap(other->bytes + (intptr_t)(page - other->range.begin), 0, 4 * KIB,
           MREMAP_MAYMOVE | MREMAP_FIXED, memory->bytes + (intptr_t)(page - memory->range.begin));
}

// As `keep_pages`, for a range of shared mappings. This leaves them alone, so other threads can go
// on using them. It goes page by page, since the range may span several.
static void keep_shared_pages(struct memory *memory, size_t within_page) {
  size_t size = range_size(memory->range) + within_page;
  char *kept = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (size_t at = 0; at < size; at += 4 * KIB) {
    if (mremap(memory->bytes - within_page + at, 0, 4 * KIB, MREMAP_MAYMOVE | MREMAP_FIXED,
               kept + at) == MAP_FAILED) {
      munmap(kept, size);
      return;
    }
  }
  memory->mappings[0] = (struct mapping){kept, size};
  memory->bytes = kept + within_page;
  struct range range = memory->range;
  uintptr_t first = range.begin - within_page, last = (range.end - 1) / (4 * KIB) * (4 * KIB);
  adopt_page(memory, first, (struct range){first, range.begin});
  adopt_page(memory, last, (struct range){range.end, last + 4 * KIB});
}

CUresult MemHostRegister(void *address, size_t size, unsigned flags) {
  ENTER(CONTEXT);
  EXPECT(flags & CU_MEMHOSTREGISTER_PORTABLE, INVALID_VALUE);
  size_t within_page = (uintptr_t)address % (4 * KIB);
  EXPECT(msync((char *)address - within_page, size + within_page, MS_ASYNC) == 0, INVALID_VALUE);
  CHECK(add(PINNED_RANGE, size, (void *)&address));
  struct memory *memory = memory_at((CUdeviceptr)address, size);
  if (memory && has_quirk("keeps-pages") && !within_page && size % (4 * KIB) == 0)
    keep_pages(memory);
  if (memory && has_quirk("keeps-shared-pages"))
    keep_shared_pages(memory, within_page);
  allow_interruption(__func__);
  return CUDA_SUCCESS;
}

CUresult MemFree(CUdeviceptr address) {
  LOCK();
  return drop(address, DEVICE_MEMORY);
}

CUresult MemFreeHost(void *address) {
  LOCK();
  return drop((CUdeviceptr)address, HOST_MEMORY);
}

CUresult MemHostUnregister(void *address) {
  LOCK();
  return drop((CUdeviceptr)address, PINNED_RANGE);
}

//===-- Queries and hints -------------------------------------------------------------------===//

CUresult DeviceTotalMem(size_t *out_size, CUdevice gpu) {
  ENTER(INIT);
  EXPECT(gpu < GPU_COUNT, INVALID_DEVICE);
  *out_size = capacity();
  return CUDA_SUCCESS;
}

CUresult MemGetInfo(size_t *out_free, size_t *out_total) {
  ENTER(CONTEXT);
  *out_total = capacity();
  *out_free = free_bytes();
  return CUDA_SUCCESS;
}

CUresult MemHostGetDevicePointer(CUdeviceptr *out_alias, void *address, unsigned flags) {
  ENTER(CONTEXT);
  const struct memory *memory = memory_at((CUdeviceptr)address, 1);
  EXPECT(!flags && memory && (memory->type == HOST_MEMORY || memory->type == PINNED_RANGE),
         INVALID_VALUE);
  *out_alias = (CUdeviceptr)address | (CUdeviceptr)memory->has_alias << 48;
  return CUDA_SUCCESS;
}

CUresult PointerGetAttributes(unsigned count, CUpointer_attribute *names, void **values,
                              CUdeviceptr address) {
  ENTER(INIT);
  const struct memory *memory = memory_at(address, 1);
  for (unsigned i = 0; memory && i < count; i++) {
    bool is_managed = memory->type == MANAGED_MEMORY;
    if (names[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
      *(unsigned *)values[i] =
          is_managed || is_gpus_own(memory->type) ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
    else if (names[i] == CU_POINTER_ATTRIBUTE_IS_MANAGED)
      *(unsigned *)values[i] = is_managed;
    else if (names[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
      *(int *)values[i] = memory->object.context->gpu;
    else if (names[i] == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR)
      *(CUdeviceptr *)values[i] = memory->range.begin;
    else if (names[i] == CU_POINTER_ATTRIBUTE_RANGE_SIZE)
      *(size_t *)values[i] = memory->range.end - memory->range.begin;
    else
      return CUDA_ERROR_INVALID_VALUE;
  }
  return CUDA_SUCCESS;
}

static CUresult find_managed(CUdeviceptr address, size_t size, CUdevice place,
                             struct memory **out_memory) {
  *out_memory = memory_at(address, size);
  EXPECT(size && *out_memory && (*out_memory)->type == MANAGED_MEMORY, INVALID_VALUE);
  EXPECT(place >= CU_DEVICE_CPU && place < GPU_COUNT, INVALID_DEVICE);
  return CUDA_SUCCESS;
}

CUresult MemAdvise(CUdeviceptr address, size_t size, CUmem_advise advice, CUdevice place) {
  ENTER(CONTEXT);
  struct memory *memory;
  CHECK(find_managed(address, size, place, &memory));
  bool is_set = advice % 2; // each is followed by its opposite
  if (advice <= CU_MEM_ADVISE_UNSET_READ_MOSTLY)
    memory->is_read_mostly = is_set;
  else if (advice <= CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION)
    memory->preferred_location = is_set ? place : CU_DEVICE_INVALID;
  else
    memory->is_accessed_by[1 + place] = is_set;
  return CUDA_SUCCESS;
}

static CUresult do_nothing(struct operation *operation) {
  (void)operation;
  return CUDA_SUCCESS;
}

CUresult MemPrefetchAsync(CUdeviceptr address, size_t size, CUdevice place, CUstream stream) {
  ENTER(CONTEXT);
  struct memory *memory;
  CHECK(find_managed(address, size, place, &memory));
  memory->prefetch_location = place;
  return enqueue(stream, &(struct operation){.run = do_nothing, .entries = PREFETCH_ENTRIES},
                 sizeof(struct operation));
}

CUresult MemRangeGetAttribute(void *out_value, size_t value_size, CUmem_range_attribute name,
                              CUdeviceptr address, size_t size) {
  ENTER(CONTEXT);
  struct memory *memory;
  CHECK(find_managed(address, size, 0, &memory));
  int values[] = {[CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY] = memory->is_read_mostly,
                  [CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION] = memory->preferred_location,
                  [CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY] = CU_DEVICE_INVALID,
                  [CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION] = memory->prefetch_location};
  EXPECT(value_size == sizeof(int) && name < COUNT_OF(values), INVALID_VALUE);
  for (int place = CU_DEVICE_CPU; place < GPU_COUNT; place++) {
    if (memory->is_accessed_by[1 + place])
      values[CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY] = place;
  }
  *(int *)out_value = values[name];
  return CUDA_SUCCESS;
}

//===-- Copies and fills --------------------------------------------------------------------===//

// With no source, `data` is repeated along one row.
struct move {
  struct operation operation;
  CUdeviceptr target, source;
  size_t target_pitch, source_pitch, width, height, data_size;
  CUcontext kernel_of; // if an H200's driver does it with a kernel
  char data[];
};

static CUresult run_move(struct operation *operation) {
  const struct move *move = (struct move *)operation;
  EXPECT(!move->kernel_of || !move->kernel_of->is_full, NOT_READY);
  size_t last = move->height - 1;
  char *target = translate(move->target, last * move->target_pitch + move->width);
  const char *source =
      move->source ? translate(move->source, last * move->source_pitch + move->width) : move->data;
  EXPECT(target && source, ILLEGAL_ADDRESS);
  for (size_t row = 0; move->source && row <= last; row++)
    memmove(target + row * move->target_pitch, source + row * move->source_pitch, move->width);
  if (!move->source)
    repeat(target, move->width, move->data, move->data_size);
  return CUDA_SUCCESS;
}

void repeat(char *target, size_t size, const void *pattern, size_t period) {
  memmove(target, pattern, period);
  for (size_t done = period; done < size; done *= 2)
    memcpy(target + done, target, done < size - done ? done : size - done);
}

static CUresult enqueue_move(CUstream stream, struct move move, const void *data) {
  static union {
    struct move move;
    char bytes[sizeof(struct move) + INLINE_MAX];
  } whole;
  move.operation =
      (struct operation){.run = run_move, .entries = 1 + (unsigned)(move.data_size / (4 * KIB))};
  EXPECT(move.width && move.height, INVALID_VALUE);
  EXPECT(translate(move.target, (move.height - 1) * move.target_pitch + move.width), INVALID_VALUE);
  EXPECT(data || translate(move.source, (move.height - 1) * move.source_pitch + move.width),
         INVALID_VALUE);
  whole.move = move;
  if (data)
    memcpy(whole.move.data, data, move.data_size);
  return enqueue(stream, &whole.move.operation, sizeof move + move.data_size);
}

static CUresult copy(CUstream stream, struct move move) {
  const struct memory *sides[] = {memory_at(move.target, 1), memory_at(move.source, 1)};
  size_t on_host = 0;
  for (size_t i = 0; i < COUNT_OF(sides); i++) {
    if (!sides[i])
      misuse("a copy to %p from %p has pageable memory, so it would block", (void *)move.target,
             (void *)move.source);
    on_host += sides[i]->type == HOST_MEMORY || sides[i]->type == PINNED_RANGE;
  }
  if (on_host == COUNT_OF(sides))
    misuse("a copy from the host to the host would block");
  if (!on_host && sides[0]->object.context == sides[1]->object.context)
    move.kernel_of = current;
  EXPECT(move.target_pitch <= MAX_PITCH && move.source_pitch <= MAX_PITCH, INVALID_VALUE);
  return enqueue_move(stream, move, NULL);
}

CUresult MemcpyAsync(CUdeviceptr target, CUdeviceptr source, size_t size, CUstream stream) {
  ENTER(CONTEXT);
  allow_interruption(__func__);
  // On a dry stream, a pageable source has nothing to wait for.
  if (!memory_at(source, 1) && translate(target, size) && stream_status(stream) == CUDA_SUCCESS) {
    memcpy(translate(target, size), (const void *)source, size);
    return CUDA_SUCCESS;
  }
  return copy(stream,
              (struct move){.target = target, .source = source, .width = size, .height = 1});
}

#define MOVE_OF(rows)                                                                              \
  (struct move) {                                                                                  \
    .target = (rows)->dstDevice, .source = (rows)->srcDevice, .target_pitch = (rows)->dstPitch,    \
    .source_pitch = (rows)->srcPitch, .width = (rows)->WidthInBytes, .height = (rows)->Height      \
  }

CUresult Memcpy2DAsync(const CUDA_MEMCPY2D *rows, CUstream stream) {
  ENTER(CONTEXT);
  EXPECT(rows->srcMemoryType == CU_MEMORYTYPE_UNIFIED &&
             rows->dstMemoryType == CU_MEMORYTYPE_UNIFIED,
         INVALID_VALUE);
  const struct memory *target = memory_at(rows->dstDevice, 1),
                      *source = memory_at(rows->srcDevice, 1);
  if (target && is_gpus_own(target->type) && source && is_gpus_own(source->type))
    EXPECT((rows->dstPitch | rows->srcPitch) % 512 == 0 || !has_quirk("aligned-pitches"),
           INVALID_VALUE);
  return copy(stream, MOVE_OF(rows));
}

CUresult Memcpy3DPeerAsync(const CUDA_MEMCPY3D_PEER *rows, CUstream stream) {
  ENTER(CONTEXT);
  const struct memory *target = memory_at(rows->dstDevice, 1),
                      *source = memory_at(rows->srcDevice, 1);
  EXPECT(rows->Depth == 1 && target && target->object.context == rows->dstContext && source &&
             source->object.context == rows->srcContext,
         INVALID_VALUE);
  return copy(stream, MOVE_OF(rows));
}

// Pinned data is read when the stream gets there, and pageable data at once.
CUresult MemcpyHtoDAsync(CUdeviceptr target, const void *data, size_t size, CUstream stream) {
  ENTER(CONTEXT);
  struct move move = {.target = target, .source = (CUdeviceptr)data, .width = size, .height = 1};
  if (memory_at(move.source, 1))
    return copy(stream, move);
  const struct memory *memory = memory_at(target, size);
  EXPECT(memory, INVALID_VALUE);
  if (size > INLINE_MAX || !is_gpus_own(memory->type))
    misuse("a copy of %zu pageable bytes to %p would block", size, (void *)target);
  move.source = 0;
  move.data_size = size;
  return enqueue_move(stream, move, data);
}

static CUresult set(CUstream stream, CUdeviceptr target, const void *value, size_t unit,
                    size_t count) {
  EXPECT(target % unit == 0, INVALID_VALUE);
  struct move move = {.target = target, .width = count * unit, .height = 1, .data_size = unit};
  move.kernel_of = move.width > INLINE_MEMSET ? current : NULL;
  return enqueue_move(stream, move, value);
}

CUresult MemsetD8Async(CUdeviceptr target, unsigned char value, size_t count, CUstream stream) {
  ENTER(CONTEXT);
  return set(stream, target, &value, sizeof value, count);
}

CUresult MemsetD32Async(CUdeviceptr target, unsigned value, size_t count, CUstream stream) {
  ENTER(CONTEXT);
  return set(stream, target, &value, sizeof value, count);
}
