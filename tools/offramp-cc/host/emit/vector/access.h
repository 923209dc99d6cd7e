// A plain load or store, for memory.c and records.c.
#pragma once

#include "host/emit/vector/vectorizer.h"

struct access {
  LLVMValueRef instruction, address;
  LLVMTypeRef type;
  int64_t size;
  bool is_load, has_runs;
  unsigned count; // of its members
  const struct member *members;
};

// The results of a load's members.
struct results {
  LLVMValueRef at[MAX_MEMBERS];
};

// `keeps_type` says that it touches only what `model` would, so LLVM may rely on the type of that.
static inline LLVMValueRef like(LLVMValueRef copy, LLVMValueRef model, bool keeps_type) {
  uint64_t size = size_of(accessed_type(model));
  LLVMSetAlignment(copy, LLVMGetAlignment(model) < size ? LLVMGetAlignment(model) : size);
  if (keeps_type)
    set_metadata(copy, "tbaa", get_metadata(model, "tbaa"));
  return copy;
}

static inline LLVMValueRef build_load(LLVMTypeRef type, LLVMValueRef address, LLVMValueRef model,
                                      bool keeps_type) {
  return like(LLVMBuildLoad2(ir.builder, type, address, ""), model, keeps_type);
}

static inline void build_store(LLVMValueRef value, LLVMValueRef address, LLVMValueRef model,
                               bool keeps_type) {
  like(LLVMBuildStore(ir.builder, value, address), model, keeps_type);
}

static inline LLVMValueRef stored_value(const struct access *access, unsigned member) {
  return LLVMGetOperand(access->members[member].access, 0);
}

// The elements that the members of some neighbouring lanes touch, and those between. They are
// counted from the first lane's address.
struct span {
  int64_t lowest, count;
};

// records.c. The last two are for METHOD_STRIDED, under a full mask.
struct span span_of(const struct vectorizer *v, const struct access *access, unsigned lanes);
struct results load_strided(struct vectorizer *v, const struct access *access);
void store_strided(struct vectorizer *v, const struct access *access);
