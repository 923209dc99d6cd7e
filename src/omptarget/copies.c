// From the ranges that a step wants copied to the copies that are made, and their end.
#include "omptarget/construct.h"

#include "omptarget/indirect.h"
#include "omptarget/settings.h"

#include <string.h>

// Data between attached pointers goes through a buffer up to this size, to save copy commands.
// Buffering two gaps saves the GPU 5 to 10 us at up to 256 KiB, and loses 66 us at 1 MiB. The CPU
// loses from 16 KiB on, and 18 us at 256 KiB (EPYC). This lies between the two.
enum { OPENMP_BUFFERED_GAP = 32 * KIB };
// Copies back of up to this size go through pinned memory, and cost one more memcpy of about 1 us.
// The second limit keeps a mapper of very many small parts from pinning much.
enum { OPENMP_LANDED_COPY = 16 * KIB, OPENMP_LARGEST_LANDING = 4 << 20 };

static void pin(struct construct *construct, struct mapping *mapping) {
  mapping->pins++;
  *VECTOR_ADD(construct->pinned) = mapping;
}

void construct_own(struct construct *construct, struct mapping *mapping) {
  if (mapping->owner == construct)
    return;
  mapping->owner = construct;
  pin(construct, mapping);
  construct->device->owners += !construct->is_owner;
  construct->is_owner = true;
}

void construct_request(struct construct *construct, struct request request) {
  size_t count = construct->pinned.count;
  if (request.mapping->owner != construct &&
      !(count && construct->pinned.data[count - 1] == request.mapping))
    pin(construct, request.mapping);
  *VECTOR_ADD(construct->requests) = request;
}

//===-- Planning ----------------------------------------------------------------------------===//

// Plans the copy of one row that has attached pointers in it. The host's pointers and the device's
// must both keep their values, at every moment, so the row is cut around them. Where they lie close
// together, a stretch goes through a buffer instead, to be one copy.
struct cutter {
  struct construct *construct;
  const struct request *request;
  struct range row;
  struct range stretch; // all below it is planned
};

static void add_copy(struct construct *construct, const struct request *request, struct range host,
                     char *buffer) {
  *VECTOR_ADD(construct->copies) =
      (struct copy){.host = buffer ? buffer : (char *)host.begin,
                    .device = mapping_translate(request->mapping, host.begin),
                    .size = range_size(host),
                    .rows = 1,
                    .direction = request->direction,
                    .is_buffered = buffer,
                    .name = request->name};
}

struct buffering {
  struct construct *construct;
  struct range host;
  char *buffer;
  uintptr_t done;
};

static void patch_pointer(struct attachment *attachment, void *argument) {
  const struct buffering *buffering = argument;
  struct range part = range_clip(attachment->host, buffering->host);
  memcpy(buffering->buffer + (part.begin - buffering->host.begin),
         (const char *)&attachment->value + (part.begin - attachment->host.begin),
         range_size(part));
}

static void deliver_up_to(struct buffering *buffering, uintptr_t end) {
  uintptr_t begin = buffering->done;
  if (begin < end)
    *VECTOR_ADD(buffering->construct->deliveries) = (struct delivery){
        (void *)begin, buffering->buffer + (begin - buffering->host.begin), end - begin};
}

static void skip_pointer(struct attachment *attachment, void *argument) {
  struct buffering *buffering = argument;
  deliver_up_to(buffering, attachment->host.begin);
  buffering->done = attachment->host.end;
}

static void plan_stretch(struct cutter *cutter) {
  const struct request *request = cutter->request;
  struct range host = cutter->stretch;
  if (!range_size(host))
    return;
  struct buffering buffering = {cutter->construct, host, allocated(malloc(range_size(host))),
                                host.begin};
  if (request->direction == TO_DEVICE) {
    memcpy(buffering.buffer, (const void *)host.begin, range_size(host));
    mapping_visit_attachments(request->mapping, host, patch_pointer, &buffering);
  } else {
    mapping_visit_attachments(request->mapping, host, skip_pointer, &buffering);
    deliver_up_to(&buffering, host.end);
  }
  add_copy(cutter->construct, request, host, buffering.buffer);
}

// Takes in the plain data up to `pointer`, and then that.
static void advance(struct cutter *cutter, struct range pointer) {
  struct range plain = {cutter->stretch.end, pointer.begin};
  if (range_size(plain) > OPENMP_BUFFERED_GAP) {
    plan_stretch(cutter);
    add_copy(cutter->construct, cutter->request, plain, NULL);
    cutter->stretch.begin = pointer.begin;
  }
  cutter->stretch.end = pointer.end;
}

static void cut_at(struct attachment *attachment, void *argument) {
  struct cutter *cutter = argument;
  advance(cutter, range_clip(attachment->host, cutter->row));
}

static void plan(struct construct *construct, const struct request *request) {
  struct range row = request->host;
  struct range extent = {row.begin, row.end + (request->rows - 1) * request->pitch};
  const struct range_map *attachments = &request->mapping->attachments;
  if (!attachments->root || !range_map_overlapping(attachments, extent)) {
    add_copy(construct, request, row, NULL);
    struct copy *copy = &construct->copies.data[construct->copies.count - 1];
    copy->rows = request->rows;
    copy->pitch = request->pitch;
    copy->is_direct = request->mapping->is_on_host && request->rows == 1;
    return;
  }
  for (size_t i = 0; i < request->rows; i++) {
    struct cutter cutter = {construct, request, row, {row.begin, row.begin}};
    mapping_visit_attachments(request->mapping, row, cut_at, &cutter);
    advance(&cutter, (struct range){row.end, row.end});
    plan_stretch(&cutter);
    row = (struct range){row.begin + request->pitch, row.end + request->pitch};
  }
}

static int compare_requests(const void *left, const void *right) {
  const struct request *a = left, *b = right;
  if (a->direction != b->direction)
    return (int)a->direction - (int)b->direction;
  return (a->host.begin > b->host.begin) - (a->host.begin < b->host.begin);
}

static bool merge(struct request *first, const struct request *next) {
  if (first->mapping != next->mapping || first->direction != next->direction || first->rows != 1 ||
      next->rows != 1 || next->host.begin < first->host.begin || next->host.begin > first->host.end)
    return false;
  if (next->host.end > first->host.end)
    first->host.end = next->host.end;
  return true;
}

// Neighbours become one copy: a struct and its pointers, or all the elements that a mapper listed.
static void plan_all(struct construct *construct) {
  struct request *requests = construct->requests.data;
  size_t count = construct->requests.count;
  if (construct->has_mapper || construct->has_attached)
    qsort(requests, count, sizeof *requests, compare_requests);
  for (size_t first = 0, next; first < count; first = next) {
    for (next = first + 1; next < count && merge(&requests[first], &requests[next]);)
      next++;
    plan(construct, &requests[first]);
  }
  construct->requests.count = 0;
}

//===-- Running -----------------------------------------------------------------------------===//

// Tells a tool of the step's allocations, up to the one that holds `address` if there is one.
static void tell_allocations(struct construct *construct, const char *address) {
  while (construct->allocations_told < construct->allocations.count) {
    struct operation allocation = construct->allocations.data[construct->allocations_told++];
    tool_operation_done(allocation);
    if ((uintptr_t)address - (uintptr_t)allocation.to < allocation.size)
      return;
  }
}

static void start(struct construct *construct, const struct copy *copy) {
  struct device *device = construct->device;
  bool is_in = copy->direction == TO_DEVICE;
  if (info_wanted(INFO_COPIES))
    inform(construct->location, "device %d: copying %s, %zu bytes, %s the device", device->number,
           describe_name(copy->name).text, copy->size * copy->rows, is_in ? "to" : "from");
  void *to = is_in ? copy->device : copy->host, *from = is_in ? copy->host : copy->device;
  if (copy->is_direct && is_in) {
    memcpy(to, from, copy->size);
    return;
  }
  if (copy->is_direct) {
    *VECTOR_ADD(construct->deliveries) = (struct delivery){to, from, copy->size};
    return;
  }
  ol_device_handle_t to_device = is_in ? device->handle : host_handle;
  ol_device_handle_t from_device = is_in ? host_handle : device->handle;
  struct operation operation;
  bool is_told = has_tool;
  if (is_told) {
    tell_allocations(construct, copy->device);
    operation = (struct operation){.kind = is_in ? ompt_target_data_transfer_to_device
                                                 : ompt_target_data_transfer_from_device,
                                   .from = from,
                                   .to = to,
                                   .from_device = is_in ? NULL : device,
                                   .to_device = is_in ? device : NULL,
                                   .size = copy->size * copy->rows};
    tool_operation_begin(&operation);
  }
  ol_result_t error =
      copy->rows == 1
          ? olMemcpyWithCodeLoc(construct->queue, to, to_device, from, from_device, copy->size,
                                construct->code_location)
          : olMemcpy2DWithCodeLoc(construct->queue, to, to_device, copy->pitch, from, from_device,
                                  copy->pitch, copy->size, copy->rows, construct->code_location);
  if (error)
    FATAL(construct->location, "cannot copy %s %s device %d: %s", describe_name(copy->name).text,
          is_in ? "to" : "from", device->number, error->Details);
  if (is_told)
    tool_operation_end(&operation, construct->queue);
  for (size_t row = 0; device->indirect_count && row < copy->rows; row++)
    indirect_translate(device, (char *)to + row * copy->pitch, copy->size, is_in,
                       construct->location, copy->name);
}

static bool is_small_copy_back(const struct copy *copy) {
  return copy->direction == TO_HOST && copy->rows == 1 && copy->size <= OPENMP_LANDED_COPY &&
         !copy->is_buffered && !copy->is_direct;
}

// A GPU's copy to ordinary memory is waited for by itself. Copies to pinned memory share one wait.
static void land_small_copies(struct construct *construct) {
  struct copy *first = construct->copies.data + construct->copies_started;
  const struct copy *end = construct->copies.data + construct->copies.count;
  size_t count = 0, size = 0;
  for (const struct copy *copy = first; copy != end; copy++) {
    count += is_small_copy_back(copy);
    size += is_small_copy_back(copy) ? round_up(copy->size, CACHE_LINE) : 0;
  }
  if (count < 2 || size > OPENMP_LARGEST_LANDING || construct->landing ||
      olMemAlloc(construct->device->handle, OL_ALLOC_TYPE_HOST, size, (void **)&construct->landing))
    return;
  char *place = construct->landing;
  for (struct copy *copy = first; copy != end; copy++) {
    if (!is_small_copy_back(copy))
      continue;
    *VECTOR_ADD(construct->deliveries) = (struct delivery){copy->host, place, copy->size};
    copy->host = place;
    place += round_up(copy->size, CACHE_LINE);
  }
}

// On the CPU this thread does each at once. On a GPU they share a queue, and so one wait.
static void unlock_and_start(struct construct *construct) {
  struct device *device = construct->device;
  if (!construct->queue && !device_is_cpu(device))
    construct->queue = device_take_queue(device);
  pthread_mutex_unlock(&device->lock);
  if (construct->queue && !has_tool) // which is told the program's own addresses
    land_small_copies(construct);
  while (construct->copies_started < construct->copies.count)
    start(construct, &construct->copies.data[construct->copies_started++]);
}

static void let_go_and_unlock(struct construct *construct) {
  struct device *device = construct->device;
  size_t dead = 0;
  FOR_VECTOR (struct mapping *, slot, construct->pinned) {
    struct mapping *mapping = *slot;
    if (mapping->owner == construct) {
      mapping->owner = NULL;
      if (mapping_is_unused(mapping)) {
        if (info_wanted(INFO_CHANGES))
          inform(construct->location, "device %d: unmapped %s", device->number,
                 describe_mapping(mapping).text);
        table_remove(device, mapping);
      }
    }
    if (!--mapping->pins && mapping->is_removed)
      construct->pinned.data[dead++] = mapping;
  }
  if (construct->is_owner) {
    construct->is_owner = false;
    device->owners--;
    if (device->is_contended)
      pthread_cond_broadcast(&device->settled);
  }
  pthread_mutex_unlock(&device->lock);
  while (dead)
    mapping_destroy(device, construct->pinned.data[--dead]);
  construct->pinned.count = 0;
}

void construct_commit(struct construct *construct) {
  plan_all(construct);
  if (construct->copies.count || construct->queue)
    unlock_and_start(construct);
  else
    let_go_and_unlock(construct);
  tell_allocations(construct, NULL);
}

void construct_take_queue(struct construct *construct) {
  pthread_mutex_lock(&construct->device->lock);
  unlock_and_start(construct);
}

void construct_upload(struct construct *construct, char *to, char *buffer, size_t size) {
  *VECTOR_ADD(construct->copies) = buffered_upload(to, buffer, size, "private data");
  construct_take_queue(construct);
}

void construct_wait_and_let_go(struct construct *construct) {
  struct device *device = construct->device;
  if (construct->queue) {
    ol_result_t error = olSyncQueueWithCodeLoc(construct->queue, construct->code_location);
    if (error)
      FATAL(construct->location, "this construct failed on device %d (%s): %s", device->number,
            device->name, error->Details);
  }
  FOR_VECTOR (const struct delivery, delivery, construct->deliveries)
    memcpy(delivery->to, delivery->from, delivery->size);
  FOR_VECTOR (const struct copy, copy, construct->copies) {
    if (copy->is_buffered)
      free(copy->host);
  }
  if (construct->landing)
    must_on(construct->device, olMemFree(construct->landing), construct->location,
            "free pinned memory");
  construct->landing = NULL;
  construct->deliveries.count = construct->copies.count = construct->copies_started = 0;
  if (!construct->queue && !construct->pinned.count)
    return;
  pthread_mutex_lock(&device->lock);
  if (construct->queue)
    device_return_queue(device, construct->queue);
  construct->queue = NULL;
  let_go_and_unlock(construct);
}
