// Memory commands: which of them our kernels do, and which the copy engines.
#include "kernels/transfer.h"
#include "amdgpu.h"
#include "base/arithmetic.h"

#include <string.h>

// The figures are of the same trades on an H100, not of an AMD GPU.
enum {
  // GPUs that cannot reach each other exchange pieces of this size through the host. 64 MiB down
  // and up again, 256 KiB: 6.4 ms, 1 MiB: 3.5 ms, 4 MiB: 2.7 ms, 16 MiB: 2.5 ms.
  AMDGPU_PEER_BUFFER_SIZE = 4 * MIB,
  // The grid of our kernels. A copy of 256 MiB, 1: 314 us, 2: 224 us, 4 to 32: 190 to 198 us.
  AMDGPU_TRANSFER_GROUPS_PER_UNIT = 8,
  // Each item has at least this many vectors to move. 4 MiB, 1 or 4: 4.0 us, 16: 5.6 us.
  AMDGPU_TRANSFER_VECTORS_PER_ITEM = 4,
};

// Hands a parcel to the plan's last operation, which is the last to need it.
static void attach(struct plugin_device *device, struct list *plan, struct parcel *parcel) {
  if (list_empty(plan))
    parcel_return(&device->parcels, parcel);
  else
    CONTAINER_OF(plan->previous, struct operation, link)->data = parcel;
}

//===-- By kernel ---------------------------------------------------------------------------===//

static struct transfer_arguments describe(const struct plugin_device *device,
                                          const struct transfer *transfer) {
  size_t most = (size_t)device->compute_units * AMDGPU_TRANSFER_GROUPS_PER_UNIT;
  size_t group_bytes =
      (size_t)AMDGPU_TRANSFER_GROUP_ITEMS * TRANSFER_VECTOR * AMDGPU_TRANSFER_VECTORS_PER_ITEM;
  size_t row_groups = smaller(divide_up(transfer->width, group_bytes), most);
  return (struct transfer_arguments){.target = (uintptr_t)transfer->target.address,
                                     .target_pitch = transfer->target.pitch,
                                     .source = (uintptr_t)transfer->source.address,
                                     .source_pitch = transfer->source.pitch,
                                     .width = transfer->width,
                                     .height = transfer->height,
                                     .row_items = row_groups * AMDGPU_TRANSFER_GROUP_ITEMS,
                                     .row_step = smaller(transfer->height, most / row_groups)};
}

static ol_result_t plan_kernel(struct plugin_kernel *kernel, const struct transfer_arguments *job,
                               struct list *plan) {
  struct launch launch = {.kernel = kernel,
                          .group_count = {(uint32_t)(job->row_items / AMDGPU_TRANSFER_GROUP_ITEMS),
                                          (uint32_t)job->row_step, 1},
                          .group_size = {AMDGPU_TRANSFER_GROUP_ITEMS, 1, 1}};
  // A short row needs only so many items, though a copy's last bytes take one each.
  if (job->row_items == AMDGPU_TRANSFER_GROUP_ITEMS)
    launch.group_size.x = (uint32_t)smaller(job->width / TRANSFER_VECTOR + TRANSFER_VECTOR,
                                            AMDGPU_TRANSFER_GROUP_ITEMS);
  return amdgpu_plan_launch(&launch, job, sizeof *job, plan);
}

static ol_result_t plan_fill(struct plugin_device *device, const struct command *command,
                             struct list *plan) {
  size_t size = command->data_size;
  struct parcel *pattern;
  TRY(parcel_take(&device->parcels, size + TRANSFER_VECTOR, &pattern));
  memcpy(pattern->bytes, command->data, size);
  for (size_t i = 0; i < TRANSFER_VECTOR; i++)
    pattern->bytes[size + i] = ((const char *)command->data)[i % size];

  struct transfer_arguments job = describe(device, &command->transfer);
  job.source = (uintptr_t)pattern->bytes;
  job.pattern_size = size;
  // The longest period that the grid covers in one step, or else the shortest there is.
  size_t shortest = size / smaller(lowest_bit(size), TRANSFER_VECTOR) * TRANSFER_VECTOR;
  size_t covered = job.row_items * TRANSFER_VECTOR;
  job.period = shortest < covered ? covered - covered % shortest : shortest;
  ol_result_t result = plan_kernel(device->fill_kernel, &job, plan);
  attach(device, plan, pattern);
  return result;
}

//===-- By copy engine ----------------------------------------------------------------------===//

static ol_result_t plan_piece(struct region target, struct region source, size_t size,
                              struct list *plan) {
  struct operation *operation;
  TRY(operation_add(plan, OPERATION_COPY, &operation));
  operation->copy.target = target.address;
  operation->copy.target_gpu = target.owner;
  operation->copy.source = source.address;
  operation->copy.source_gpu = source.owner;
  operation->copy.size = size;
  return OL_SUCCESS;
}

static struct region offset(struct region region, size_t x, size_t y) {
  region.address += y * region.pitch + x;
  return region;
}

// With a `peer_buffer`, everything passes through that buffer of `piece` bytes.
static ol_result_t plan_rows(const struct transfer *transfer, size_t piece,
                             const struct parcel *peer_buffer, struct list *plan) {
  for (size_t y = 0; y < transfer->height; y++) {
    for (size_t x = 0; x < transfer->width; x += piece) {
      size_t size = smaller(piece, transfer->width - x);
      struct region source = offset(transfer->source, x, y);
      if (peer_buffer) {
        struct region buffer = {.address = peer_buffer->bytes};
        TRY(plan_piece(buffer, source, size, plan));
        source = buffer;
      }
      TRY(plan_piece(offset(transfer->target, x, y), source, size, plan));
    }
  }
  return OL_SUCCESS;
}

// A stream runs in order, so however many large copies are pending, one buffer serves them all.
static ol_result_t take_peer_buffer(struct plugin_stream *stream, size_t size,
                                    struct parcel **out_peer_buffer) {
  struct plugin_device *device = stream->device;
  if (size <= AMDGPU_PARCEL_CHUNK)
    return parcel_take(&device->parcels, size, out_peer_buffer);
  schedule_lock(device);
  if ((*out_peer_buffer = stream->peer_buffer))
    stream->peer_buffer->users++;
  schedule_unlock(device);
  if (*out_peer_buffer)
    return OL_SUCCESS;
  TRY(parcel_take(&device->parcels, AMDGPU_PEER_BUFFER_SIZE, out_peer_buffer));
  (*out_peer_buffer)->users++;
  schedule_lock(device);
  stream->peer_buffer = *out_peer_buffer;
  schedule_unlock(device);
  return OL_SUCCESS;
}

static ol_result_t plan_copy(struct plugin_stream *stream, const struct transfer *transfer,
                             struct list *plan) {
  struct plugin_device *device = stream->device;
  struct region target = transfer->target, source = transfer->source;
  // Within one GPU, ROCr too would use a kernel, but on a queue of its own.
  bool suits_kernel = transfer->height > 1 || transfer->width < AMDGPU_COPY_ENGINE_MIN_BYTES ||
                      target.owner == source.owner;
  if (suits_kernel && amdgpu_can_reach(device, target) && amdgpu_can_reach(device, source)) {
    struct transfer_arguments job = describe(device, transfer);
    return plan_kernel(device->copy_kernel, &job, plan);
  }
  // ROCr may choose either GPU's engine.
  if (!target.owner || !source.owner ||
      (amdgpu_can_reach(target.owner, source) && amdgpu_can_reach(source.owner, target)))
    return plan_rows(transfer, transfer->width, NULL, plan);

  size_t piece = smaller(transfer->width, AMDGPU_PEER_BUFFER_SIZE);
  struct parcel *peer_buffer;
  TRY(take_peer_buffer(stream, piece, &peer_buffer));
  ol_result_t result = plan_rows(transfer, piece, peer_buffer, plan);
  attach(device, plan, peer_buffer);
  return result;
}

static ol_result_t plan_write(struct plugin_stream *stream, const struct command *command,
                              struct list *plan) {
  struct plugin_device *device = stream->device;
  struct parcel *data;
  TRY(parcel_take(&device->parcels, command->data_size, &data));
  struct transfer transfer = command->transfer;
  transfer.source =
      (struct region){.address = memcpy(data->bytes, command->data, command->data_size)};
  ol_result_t result = plan_copy(stream, &transfer, plan);
  attach(device, plan, data);
  return result;
}

static ol_result_t plan_prefetch(const struct plugin_device *device,
                                 const struct transfer *transfer, struct list *plan) {
  struct operation *operation;
  TRY(operation_add(plan, OPERATION_PREFETCH, &operation));
  operation->copy.target = transfer->target.address;
  operation->copy.target_gpu = transfer->flags & OL_USM_MIGRATION_FLAG_TO_HOST ? NULL : device;
  operation->copy.size = transfer->width;
  return OL_SUCCESS;
}

ol_result_t amdgpu_plan_transfer(struct plugin_stream *stream, const struct command *command,
                                 struct list *plan) {
  struct plugin_device *device = stream->device;
  const struct transfer *transfer = &command->transfer;
  if (command->kind == COMMAND_COPY)
    return plan_copy(stream, transfer, plan);
  if (command->kind == COMMAND_WRITE)
    return plan_write(stream, command, plan);
  if (command->kind == COMMAND_FILL)
    return plan_fill(device, command, plan);
  if (!amdgpu_can_migrate(transfer->target.address))
    return OL_SUCCESS;
  // Advice changes no result, so it need not wait for its turn.
  return command->kind == COMMAND_ADVISE ? amdgpu_advise(device, transfer)
                                         : plan_prefetch(device, transfer, plan);
}
