#include "gpu/packet.h"
#include "machine.h"
#include "report.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { VENDOR_FORMAT_PM4 = 1, ARGUMENT_ALIGNMENT = 16, HEADER_BITS = 13 };

void packet_stop(const struct packet *packet, const char *format, ...) {
  char text[400];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  stop("queue %u, packet %lu: %s", packet->queue->id, packet->index, text);
}

static void *reach(const struct packet *packet, uint64_t address, size_t size, const char *what) {
  void *bytes = memory_at(packet->queue->gpu, address, size);
  if (!bytes)
    packet_stop(packet, "%s, at %#lx, is not mapped on GPU %u", what, address, packet->queue->gpu);
  return bytes;
}

amd_signal_t *packet_signal(const struct packet *packet, hsa_signal_t signal, const char *what) {
  amd_signal_t *object = reach(packet, signal.handle, sizeof *object, what);
  if (signal.handle % AMD_SIGNAL_ALIGN_BYTES || object->kind != AMD_SIGNAL_KIND_USER)
    packet_stop(packet, "%s, %#lx, is not a signal", what, signal.handle);
  return object;
}

static enum packet_kind kind_of(const struct packet *packet) {
  uint8_t type = (uint8_t)packet->bytes.header, format = packet->bytes.value.header.AmdFormat;
  switch (type) {
  case HSA_PACKET_TYPE_KERNEL_DISPATCH:
    return DISPATCH;
  case HSA_PACKET_TYPE_BARRIER_AND:
    return BARRIER_AND;
  case HSA_PACKET_TYPE_BARRIER_OR:
    return BARRIER_OR;
  case HSA_PACKET_TYPE_VENDOR_SPECIFIC:
    if (format != VENDOR_FORMAT_PM4 && format != HSA_AMD_PACKET_TYPE_BARRIER_VALUE)
      packet_stop(packet, "there is no vendor's packet of format %u", format);
    return format == VENDOR_FORMAT_PM4 ? CACHE_FLUSH : BARRIER_VALUE;
  default:
    packet_stop(packet, "a GPU takes no packet of type %u", type);
  }
}

static void read_header(struct packet *packet) {
  uint16_t header = packet->bytes.header;
  packet->kind = kind_of(packet);
  packet->barrier = header >> HSA_PACKET_HEADER_BARRIER & 1;
  packet->acquire = header >> HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE & 3;
  packet->release = header >> HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE & 3;
  if (packet->acquire > HSA_FENCE_SCOPE_SYSTEM || packet->release > HSA_FENCE_SCOPE_SYSTEM)
    packet_stop(packet, "the header %#x has a fence of no known scope", header);
  if (packet->kind == CACHE_FLUSH)
    packet->acquire = HSA_FENCE_SCOPE_SYSTEM;
  if (header >> HEADER_BITS)
    packet_stop(packet, "the header %#x has reserved bits set", header);
}

static void check_reserved(const struct packet *packet) {
  const union packet_bytes *bytes = &packet->bytes;
  uint64_t reserved = 0;
  if (packet->kind == DISPATCH)
    reserved = bytes->dispatch.reserved0 | bytes->dispatch.reserved2;
  else if (packet->kind == BARRIER_VALUE)
    reserved = bytes->value.header.reserved | bytes->value.reserved0 | bytes->value.reserved1 |
               bytes->value.reserved2 | bytes->value.reserved3;
  else if (packet->kind != CACHE_FLUSH)
    reserved = bytes->barrier.reserved0 | bytes->barrier.reserved1 | bytes->barrier.reserved2;
  if (reserved)
    packet_stop(packet, "a reserved field is not 0");
}

static void check_shape(const struct packet *packet) {
  const hsa_kernel_dispatch_packet_t *p = &packet->bytes.dispatch;
  uint64_t group[] = {p->workgroup_size_x, p->workgroup_size_y, p->workgroup_size_z};
  uint32_t grid[] = {p->grid_size_x, p->grid_size_y, p->grid_size_z};
  if (p->setup < 1 || p->setup > 3)
    packet_stop(packet, "the setup field gives %u dimensions", p->setup);
  for (unsigned i = 0; i < 3; i++) {
    if (!group[i] || !grid[i])
      packet_stop(packet, "a size in dimension %u is 0", i);
    if (i >= p->setup && (group[i] != 1 || grid[i] != 1))
      packet_stop(packet, "a size in dimension %u, which is unused, is not 1", i);
  }
  if (group[0] * group[1] * group[2] > MAX_GROUP_SIZE)
    packet_stop(packet, "a work-group of %lu items is larger than %d",
                group[0] * group[1] * group[2], MAX_GROUP_SIZE);
}

static void read_kernel(struct packet *packet) {
  const hsa_kernel_dispatch_packet_t *p = &packet->bytes.dispatch;
  struct kernel_descriptor *kernel = &packet->kernel;
  memory_move(kernel, reach(packet, p->kernel_object, sizeof *kernel, "the kernel object"),
              sizeof *kernel);
  if (p->kernel_object % sizeof *kernel || !kernel->entry_offset ||
      (p->kernel_object + kernel->entry_offset) % 256)
    packet_stop(packet, "the kernel object, %#lx, is not a kernel descriptor", p->kernel_object);
  if (p->group_segment_size < kernel->local_size || p->group_segment_size > LOCAL_MEMORY_SIZE)
    packet_stop(packet, "the group segment has %u bytes, but must have from %u to %d",
                p->group_segment_size, kernel->local_size, LOCAL_MEMORY_SIZE);
  if (p->private_segment_size < kernel->private_size)
    packet_stop(packet, "the private segment has %u bytes, but the kernel needs %u",
                p->private_segment_size, kernel->private_size);
  if ((uint64_t)p->kernarg_address % ARGUMENT_ALIGNMENT)
    packet_stop(packet, "the kernel's arguments, at %p, are not aligned to %d bytes",
                p->kernarg_address, ARGUMENT_ALIGNMENT);
}

static const char *arguments_of(const struct packet *packet) {
  return reach(packet, (uint64_t)packet->bytes.dispatch.kernarg_address,
               packet->kernel.argument_size, "the kernel's argument block");
}

struct packet *packet_read(const struct queue *queue, uint64_t index,
                           const union packet_bytes *slot) {
  struct packet read = {.queue = queue, .index = index};
  memory_move(&read.bytes, slot, sizeof *slot);
  read_header(&read);
  check_reserved(&read);
  if (read.kind == DISPATCH) {
    check_shape(&read);
    read_kernel(&read);
  }
  if (read.bytes.dispatch.completion_signal.handle)
    packet_signal(&read, read.bytes.dispatch.completion_signal, "the completion signal");

  struct packet *packet = allocate(sizeof *packet + read.kernel.argument_size);
  *packet = read;
  if (read.kernel.argument_size)
    memory_move(packet->arguments, arguments_of(packet), read.kernel.argument_size);
  return packet;
}

void packet_check_slot(const struct packet *packet, const union packet_bytes *slot) {
  for (size_t i = 0; i < COUNT_OF(slot->words); i++)
    if (slot->words[i] != packet->bytes.words[i])
      packet_stop(packet, "it was overwritten before the read index had passed it");
}

void packet_check_arguments(const struct packet *packet) {
  uint32_t size = packet->kernel.argument_size;
  const char *now = size ? arguments_of(packet) : NULL;
  for (uint32_t i = 0; i < size; i++)
    if (now[i] != packet->arguments[i])
      packet_stop(packet, "byte %u of the kernel's arguments changed before completion", i);
}
