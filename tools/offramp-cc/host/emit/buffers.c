// The memory of a plan's buffers, and each item's place in it.
//
// An interleaved array has the copies of one element side by side, for a warp's worth of slots. An
// index that the lanes agree on then gives a contiguous access.
#include "device/host/schedule.h"
#include "host/emit/emitter.h"

enum {
  // The alignment of the arrays that hold a value for each item. A kernel that saves 16 values
  // across 64 barriers takes 220, 181, 136 and 136 ns with 4, 16, 32 and 64. 64 also suits AVX-512.
  CC_ARRAY_ALIGNMENT = 64,
  // Elements added to each such array, so that they do not lie whole pages apart and compete for
  // the same cache sets. That kernel takes 925 ns with 0, 135 with 16 and 141 with 80.
  CC_ARRAY_PADDING = 16,
  // The bytes between two items' copies of a private variable, which AddressSanitizer watches.
  GUARDED_GAP = 32,
};

static bool has_vectors(const struct emitter *emitter) {
  return !emitter->version || emitter->version->kind != VERSION_SCALAR;
}

static unsigned lanes_of(const struct emitter *emitter) {
  return emitter->frame->program->compilation->lanes;
}

// AddressSanitizer would see all the items' copies as one object, so they get gaps of their own.
static uint64_t gap_of(const struct emitter *emitter, const struct buffer *buffer) {
  return emitter->frame->program->checks_addresses && buffer->kind == BUFFER_PRIVATE ? GUARDED_GAP
                                                                                     : 0;
}

static uint64_t copy_size(const struct emitter *emitter, const struct buffer *buffer) {
  uint64_t gap = gap_of(emitter, buffer),
           alignment = buffer->alignment < gap ? gap : buffer->alignment;
  return (size_of(buffer->type) + gap + alignment - 1) / alignment * alignment;
}

static LLVMValueRef add_private_memory(struct emitter *emitter, const struct buffer *buffer) {
  uint64_t size = copy_size(emitter, buffer);
  LLVMBasicBlockRef block = begin_setup(emitter->frame);
  LLVMValueRef count = emitter->slots;
  if (has_vectors(emitter))
    count = LLVMBuildAdd(ir.builder, count, int32(MAX_LANES), "");
  LLVMValueRef memory = LLVMBuildArrayAlloca(ir.builder, LLVMArrayType2(ir.i8, size), count, "");
  emitter->private_bytes += size;
  if (gap_of(emitter, buffer))
    build_call(named_function("__offramp_guard_gaps"),
               (LLVMValueRef[]){memory, int64(size_of(buffer->type)), int64(size), count});
  build_in(block);
  return memory;
}

static LLVMValueRef add_memory(struct emitter *emitter, const struct buffer *buffer) {
  LLVMTypeRef type = buffer->type;
  unsigned least =
      buffer->kind == BUFFER_BY_SLOT || (buffer->kind != BUFFER_SHARED && has_vectors(emitter))
          ? CC_ARRAY_ALIGNMENT
          : gap_of(emitter, buffer);
  if (buffer->kind == BUFFER_BY_SLOT)
    type = LLVMArrayType2(type, CC_ARRAY_PADDING + (emitter->version->kind == VERSION_PADDED
                                                        ? MAX_SLOTS
                                                        : HOST_IMAGE_GROUP_ITEMS));
  else if (buffer->kind == BUFFER_TEMPORARY && has_vectors(emitter) &&
           size_of(type) <= CC_PRIVATE_LIMIT)
    type = LLVMArrayType2(ir.i8, copy_size(emitter, buffer) * lanes_of(emitter));
  LLVMValueRef memory = buffer->kind == BUFFER_PRIVATE ? add_private_memory(emitter, buffer)
                                                       : add_buffer(emitter->frame, type);
  unsigned own = buffer->alignment ? buffer->alignment : LLVMGetAlignment(memory);
  LLVMSetAlignment(memory, own < least ? least : own);
  return memory;
}

LLVMValueRef buffer_address(struct emitter *emitter, unsigned number) {
  if (emitter->frame->is_region)
    return build_call(named_function(BUILTIN_BUFFER), (LLVMValueRef[]){int32(number)});
  if (!emitter->buffers[number])
    emitter->buffers[number] = add_memory(emitter, &emitter->plan->buffers[number]);
  return emitter->buffers[number];
}

static LLVMValueRef build_element(LLVMTypeRef type, LLVMValueRef array, LLVMValueRef index) {
  index = LLVMBuildZExt(ir.builder, index, ir.i64, "");
  return LLVMBuildInBoundsGEP2(ir.builder, type, array, &index, 1, "");
}

LLVMValueRef element_address(const struct emitter *emitter, LLVMTypeRef type, LLVMValueRef array) {
  return build_element(type, array, emitter->frame->ids[ID_SLOT]);
}

// Every region must agree on the layout of what outlasts a cut.
static bool is_interleaved(const struct emitter *emitter, const struct buffer *buffer) {
  return buffer && buffer->element_size &&
         (buffer->kind == BUFFER_PRIVATE ? has_vectors(emitter) : emitter->frame->is_region);
}

unsigned spacing_of(const struct emitter *emitter, LLVMValueRef address) {
  return is_interleaved(emitter, buffer_of(emitter->plan, base_of(address))) ? lanes_of(emitter)
                                                                             : 1;
}

LLVMValueRef private_address(struct emitter *emitter, LLVMValueRef alloca) {
  const struct buffer *buffer = buffer_of(emitter->plan, alloca);
  LLVMValueRef memory = buffer_address(emitter, info_of(emitter->cfg, alloca)->buffer);
  LLVMTypeRef copy = LLVMArrayType2(ir.i8, copy_size(emitter, buffer));
  if (buffer->kind == BUFFER_PRIVATE && !is_interleaved(emitter, buffer))
    return element_address(emitter, copy, memory);
  if (buffer->kind == BUFFER_TEMPORARY && !emitter->frame->is_region)
    return memory;
  LLVMValueRef slot = emitter->frame->ids[ID_SLOT];
  if (buffer->kind == BUFFER_PRIVATE)
    memory =
        build_element(copy, memory, LLVMBuildAnd(ir.builder, slot, int32(-lanes_of(emitter)), ""));
  return build_element(is_interleaved(emitter, buffer) ? LLVMArrayType2(ir.i8, buffer->element_size)
                                                       : copy,
                       memory, LLVMBuildAnd(ir.builder, slot, int32(lanes_of(emitter) - 1), ""));
}
