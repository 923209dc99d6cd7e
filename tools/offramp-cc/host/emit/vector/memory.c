// Plain loads and stores. Where the address is linear, a fast form reads or writes whole vectors.
// It may need the guard of a guess to hold, or a full mask; otherwise a loop takes the lanes one by
// one. The CPU's gathers are no faster than scalar loads, and some CPUs' masked stores are very
// slow.
#include "host/emit/vector/access.h"

// How many groups ahead a tile's rows are prefetched. A stencil on 2,048 x 2,048 floats takes 1.38,
// 0.99, 0.98 and 1.11 ns with 1, 2, 4 and 16.
enum { CC_PREFETCH_GROUPS = 2 };

static void build_masked_store(LLVMValueRef value, LLVMValueRef address, LLVMValueRef mask) {
  build_intrinsic("llvm.masked.store", (LLVMTypeRef[]){LLVMTypeOf(value), LLVMTypeOf(address)}, 2,
                  (LLVMValueRef[]){value, address, mask});
}

// A piece with no active lane may have any address, so it gets that of scratch memory.
static LLVMValueRef safe_address(struct vectorizer *v, LLVMValueRef address, unsigned piece) {
  LLVMValueRef first = first_of(v, address, piece), is_active = is_piece_active(v, v->mask, piece);
  if (is_active == LLVMConstAllOnes(ir.i1))
    return first;
  return LLVMBuildSelect(
      ir.builder, is_active, first,
      LLVMBuildAddrSpaceCast(ir.builder, scratch_buffer(v, 0), LLVMTypeOf(first), ""), "");
}

//===-- Lane by lane ------------------------------------------------------------------------===//

static LLVMValueRef access_lane(struct vectorizer *v, const struct access *access, unsigned member,
                                struct lane_loop *loop, unsigned offset) {
  LLVMValueRef model = access->members[member].access;
  LLVMValueRef address = build_advance(lane_value(v, loop, access->address, offset),
                                       int64(access->members[member].offset * access->size));
  if (access->is_load)
    return build_load(LLVMTypeOf(model), address, model, true);
  build_store(lane_value(v, loop, stored_value(access, member), offset), address, model, true);
  return NULL;
}

static struct results access_in_loop(struct vectorizer *v, const struct access *access) {
  struct lane_loop loop = open_lane_loop(v, 1, NULL);
  if (access->has_runs) // dividing for each lane would cost more
    map_put(&loop.values[0], access->address, stored_lane_value(v, &loop, access->address, 0));
  LLVMValueRef loaded = NULL;
  LLVMTypeRef types[MAX_MEMBERS];
  for (unsigned i = 0; access->is_load && i < access->count; i++) {
    types[i] = LLVMTypeOf(access->members[i].access);
    loaded = LLVMGetPoison(LLVMStructTypeInContext(ir.context, types, i + 1, false));
  }
  for (unsigned i = 0; i < access->count; i++) {
    LLVMValueRef value = access_lane(v, access, i, &loop, 0);
    loaded = value ? with_member(loaded, value, i) : NULL;
  }
  loaded = close_lane_loop(v, &loop, loaded, loaded ? LLVMTypeOf(loaded) : NULL);
  struct results results = {0};
  for (unsigned i = 0; loaded && i < access->count; i++)
    results.at[i] = build_member(loaded, i);
  return results;
}

// Returns the loaded vector of the round's lanes, or NULL.
static LLVMValueRef access_round(struct vectorizer *v, const struct access *access,
                                 struct lane_loop *round) {
  LLVMValueRef loaded = LLVMGetPoison(LLVMVectorType(access->type, MIN_PIECE));
  for (unsigned i = 0; i < MIN_PIECE; i++) {
    LLVMValueRef value = access_lane(v, access, 0, round, i);
    loaded = value ? with_member(loaded, value, i) : NULL;
  }
  return loaded;
}

// A lane that is not active loads what the first active one does.
static struct results gather(struct vectorizer *v, const struct access *access) {
  if (v->is_cold || (!access->is_load && !is_full(v)))
    return access_in_loop(v, access);
  // Straight code is a little faster than a loop, and four times as long.
  if (!is_full(v) || !v->shapes->is_whole || v->emitter->version->has_parts) {
    struct lane_loop loop =
        open_lane_loop(v, MIN_PIECE, is_full(v) ? NULL : lowest_lane(v->mask->bits));
    LLVMValueRef loaded = access_round(v, access, &loop);
    // LLVM would store its halves apart, and a load of the whole would then wait for the cache.
    if (loaded && access->size == sizeof(float) &&
        v->machine->vector_bytes >= MIN_PIECE * sizeof(float))
      loaded = build_pinned(loaded);
    return (struct results){{close_lane_loop(v, &loop, loaded, access->type)}};
  }
  LLVMValueRef parts[MAX_PIECES];
  for (unsigned i = 0; i < v->width / MIN_PIECE; i++)
    parts[i] = access_round(v, access,
                            &(struct lane_loop){.step = MIN_PIECE, .index = int32(i * MIN_PIECE)});
  return (struct results){
      {access->is_load ? build_concatenation(parts, v->width / MIN_PIECE) : NULL}};
}

//===-- Runs of neighbours ------------------------------------------------------------------===//

// Whether the MIN_PIECE lanes from `first` on are active, and have neighbouring addresses.
static LLVMValueRef is_run(struct vectorizer *v, LLVMValueRef addresses, unsigned first,
                           int64_t size) {
  LLVMTypeRef byte = integer_type(MIN_PIECE);
  LLVMValueRef expected = build_advance(build_slice(addresses, (int)first, MIN_PIECE, 0),
                                        sequence(ir.i64, MIN_PIECE, MIN_PIECE, size));
  LLVMValueRef holds = LLVMBuildICmp(
      ir.builder, LLVMIntEQ, build_slice(addresses, (int)first, MIN_PIECE, 1), expected, "");
  LLVMValueRef active = LLVMBuildTrunc(
      ir.builder, LLVMBuildLShr(ir.builder, v->mask->bits, int_like(v->all, first), ""), byte, "");
  holds = LLVMBuildAnd(ir.builder, LLVMBuildBitCast(ir.builder, holds, byte, ""), active, "");
  return LLVMBuildICmp(ir.builder, LLVMIntEQ, holds, LLVMConstAllOnes(byte), "");
}

// Each run is one access. Lanes that are in none use scratch memory for that, and then go one by
// one.
static struct results access_in_runs(struct vectorizer *v, const struct access *access) {
  LLVMValueRef addresses = LLVMBuildFreeze(ir.builder, vector_of(v, access->address), "");
  LLVMValueRef spare =
      LLVMBuildAddrSpaceCast(ir.builder, scratch_buffer(v, 0), LLVMTypeOf(access->address), "");
  LLVMValueRef parts[MAX_PIECES], left = v->mask->bits;
  for (unsigned first = 0; first < v->width; first += MIN_PIECE) {
    LLVMValueRef holds = is_run(v, addresses, first, access->size);
    LLVMValueRef at = LLVMBuildSelect(ir.builder, holds, build_member(addresses, first), spare, "");
    if (access->is_load)
      parts[first / MIN_PIECE] =
          build_load(LLVMVectorType(access->type, MIN_PIECE), at, access->instruction, false);
    else
      build_store(build_slice(vector_of(v, stored_value(access, 0)), (int)first, MIN_PIECE, 1), at,
                  access->instruction, false);
    uint64_t lanes = (((uint64_t)1 << MIN_PIECE) - 1) << first;
    left = LLVMBuildSelect(ir.builder, holds,
                           LLVMBuildAnd(ir.builder, left, int_like(left, (int64_t)~lanes), ""),
                           left, "");
  }
  LLVMValueRef runs = access->is_load ? build_concatenation(parts, v->width / MIN_PIECE) : NULL;

  const struct mask *mask = v->mask;
  struct fork fork = open_if(v->frame, LLVMBuildIsNull(ir.builder, left, ""), ODDS_UNKNOWN);
  open_else(&fork);
  v->mask = &(struct mask){.bits = left};
  LLVMValueRef all = access_in_loop(v, access).at[0];
  v->mask = mask;
  if (all)
    all = build_blend(vector_of_bits(v, left, 0, v->width, access->type), all, runs);
  close_if(&fork);
  return (struct results){{all ? join_sides(&fork, runs, all) : NULL}};
}

// For an access whose guard has failed.
static struct results access_slowly(struct vectorizer *v, const struct access *access) {
  return (access->has_runs ? access_in_runs : access_in_loop)(v, access);
}

//===-- Contiguous --------------------------------------------------------------------------===//

// Whether the lanes that are not active may be read, and written back: no other thread touches the
// memory, and it has room for a whole piece around any lane.
static bool has_room(const struct vectorizer *v, LLVMValueRef address) {
  LLVMValueRef base = base_of(address);
  if (is_call_to(base, BUILTIN_LOCAL))
    return constant_operand(base, 0) != 0;
  if (!is_call_to(base, BUILTIN_BUFFER))
    return false;
  const struct buffer *buffer = &v->emitter->plan->buffers[constant_operand(base, 0)];
  return buffer->kind < BUFFER_PRIVATE || buffer->element_size;
}

static bool has_masked_move(const struct vectorizer *v, const struct access *access) {
  return v->machine->has_mask_registers || (v->machine->has_masked_moves && access->size >= 4);
}

// A store prefetches for writing, or it would still wait for a line that another core holds. On two
// cores, enlarging an image then takes 1.2 ms in place of 1.9.
static void prefetch(struct vectorizer *v, const struct access *access) {
  enum { SECOND_LEVEL = 2, DATA = 1 };
  LLVMValueRef ahead =
      LLVMBuildMul(ir.builder, LLVMBuildZExt(ir.builder, v->frame->ids[ID_GROUP_SIZE], ir.i64, ""),
                   int64(CC_PREFETCH_GROUPS * access->size), "");
  for (unsigned i = 0; i < v->pieces; i++)
    build_intrinsic("llvm.prefetch", (LLVMTypeRef[]){LLVMTypeOf(access->address)}, 1,
                    (LLVMValueRef[]){build_advance(first_of(v, access->address, i), ahead),
                                     int32(!access->is_load), int32(SECOND_LEVEL), int32(DATA)});
}

static LLVMValueRef load_contiguous(struct vectorizer *v, const struct access *access) {
  LLVMTypeRef type = LLVMVectorType(access->type, v->piece);
  LLVMValueRef parts[MAX_PIECES];
  bool is_plain = is_full(v) || has_room(v, access->address);
  for (unsigned i = 0; i < v->pieces; i++)
    parts[i] =
        is_plain
            ? build_load(type, safe_address(v, access->address, i), access->instruction, true)
            : build_intrinsic(
                  "llvm.masked.load", (LLVMTypeRef[]){type, LLVMTypeOf(access->address)}, 2,
                  (LLVMValueRef[]){first_of(v, access->address, i),
                                   selector_of_piece(v, i, access->type), LLVMGetPoison(type)});
  return build_concatenation(parts, v->pieces);
}

// Only a register that has some of its lanes active takes a masked store.
static void store_by_register(struct vectorizer *v, const struct access *access) {
  unsigned step = v->machine->vector_bytes / access->size;
  struct lane_loop loop = open_lane_loop(v, step, NULL);
  LLVMValueRef start = loop.index, value = round_vector(v, &loop, stored_value(access, 0));
  LLVMValueRef address = linear_at(v, access->address, start),
               all = int_like(v->all, (1 << step) - 1);
  LLVMValueRef bits = LLVMBuildLShr(ir.builder, loop.left,
                                    LLVMBuildZExt(ir.builder, start, LLVMTypeOf(all), ""), "");
  struct fork fork = open_if(
      v->frame,
      LLVMBuildICmp(ir.builder, LLVMIntEQ, LLVMBuildAnd(ir.builder, bits, all, ""), all, ""),
      ODDS_UNKNOWN);
  build_store(value, address, access->instruction, true);
  open_else(&fork);
  build_masked_store(value, address, vector_of_bits(v, bits, 0, step, access->type));
  close_if(&fork);
  close_lane_loop(v, &loop, NULL, NULL);
}

static void store_contiguous(struct vectorizer *v, const struct access *access) {
  LLVMValueRef vector = vector_of(v, stored_value(access, 0));
  for (unsigned i = 0; i < v->pieces; i++) {
    LLVMValueRef value = build_slice(vector, (int)(i * v->piece), v->piece, 1);
    LLVMValueRef own = is_full(v) ? NULL : selector_of_piece(v, i, access->type);
    if (own && (v->machine->has_mask_registers || !has_room(v, access->address))) {
      build_masked_store(value, first_of(v, access->address, i), own);
      continue;
    }
    LLVMValueRef address = safe_address(v, access->address, i);
    if (own) // the old values are frozen, since LLVM would make a masked store of this
      value = build_blend(
          own, value,
          LLVMBuildFreeze(ir.builder,
                          build_load(LLVMTypeOf(value), address, access->instruction, false), ""));
    build_store(value, address, access->instruction, !own);
  }
}

//===-- Choosing ----------------------------------------------------------------------------===//

static void load_by_piece(struct vectorizer *v, const struct access *access,
                          LLVMValueRef *out_values) {
  for (unsigned i = 0; i < v->pieces; i++)
    out_values[i] =
        build_load(access->type, safe_address(v, access->address, i), access->instruction, true);
}

static struct results access_fast(struct vectorizer *v, const struct access *access,
                                  enum method method) {
  struct results results = {0};
  if (method == METHOD_STRIDED && access->is_load) {
    results = load_strided(v, access);
  } else if (method == METHOD_STRIDED) {
    store_strided(v, access);
  } else if (method == METHOD_CONTIGUOUS && access->is_load) {
    results.at[0] = load_contiguous(v, access);
  } else if (method == METHOD_CONTIGUOUS) {
    store_contiguous(v, access);
  } else if (access->is_load) {
    LLVMValueRef values[MAX_PIECES];
    load_by_piece(v, access, values);
    results.at[0] = build_spread(values, v->pieces, v->piece);
  } else {
    LLVMValueRef last = LLVMBuildExtractElement(ir.builder, vector_of(v, stored_value(access, 0)),
                                                highest_lane(v->mask->bits), "");
    build_store(last, first_of(v, access->address, 0), access->instruction, true);
  }
  return results;
}

static bool needs_full_mask(const struct vectorizer *v, const struct access *access,
                            enum method method) {
  if (is_full(v) || method != METHOD_CONTIGUOUS)
    return !is_full(v) && method == METHOD_STRIDED;
  return !has_room(v, access->address) &&
         !(access->is_load ? has_masked_move(v, access) : v->machine->has_mask_registers);
}

// Whether a load of whole pieces would stay within pages that active lanes read, and so cannot
// fault.
static LLVMValueRef stays_in_pages(struct vectorizer *v, const struct access *access) {
  enum { PAGE = 4096 };
  struct span span = span_of(v, access, v->piece);
  LLVMValueRef lowest = int64(span.lowest * access->size);
  LLVMValueRef holds = LLVMConstAllOnes(ir.i1);
  for (unsigned i = 0; i < v->pieces; i++) {
    LLVMValueRef start = LLVMBuildPtrToInt(
        ir.builder, build_advance(first_of(v, access->address, i), lowest), ir.i64, "");
    LLVMValueRef fits = LLVMBuildICmp(
        ir.builder, LLVMIntSLE,
        LLVMBuildAnd(ir.builder, LLVMBuildFreeze(ir.builder, start, ""), int64(PAGE - 1), ""),
        int64(PAGE - span.count * access->size), "");
    holds = LLVMBuildAnd(
        ir.builder, LLVMBuildAnd(ir.builder, fits, is_piece_active(v, v->mask, i), ""), holds, "");
  }
  return holds;
}

// Where data chooses the lanes, few masks are full. LLVM must not know the size of the memory.
static bool may_read_idle_lanes(const struct vectorizer *v, const struct access *access) {
  LLVMValueRef base = base_of(access->address);
  return access->is_load && !v->mask->is_likely_full && !v->is_cold && LLVMIsALoadInst(base) &&
         is_in_arguments(base);
}

static struct results join_results(struct fork *fork, struct results fast, struct results slow) {
  close_if(fork);
  for (unsigned i = 0; i < MAX_MEMBERS && fast.at[i]; i++)
    fast.at[i] = join_sides(fork, fast.at[i], slow.at[i]);
  return fast;
}

// `guard` is NULL if the address is known to be linear.
static struct results access_linear(struct vectorizer *v, const struct access *access,
                                    enum method method, LLVMValueRef guard) {
  bool needs_full = needs_full_mask(v, access, method);
  bool has_middle = needs_full && method == METHOD_CONTIGUOUS && has_masked_move(v, access);
  if (!guard && !needs_full)
    return access_fast(v, access, method);
  if (guard && (has_middle || !needs_full)) {
    struct fork fork = open_if(v->frame, guard, ODDS_LIKELY);
    struct results fast = access_linear(v, access, method, NULL);
    open_else(&fork);
    return join_results(&fork, fast, access_slowly(v, access));
  }
  const struct mask *mask = v->mask;
  LLVMValueRef is_fast = LLVMBuildICmp(ir.builder, LLVMIntEQ, mask->bits, v->all, "");
  if (may_read_idle_lanes(v, access))
    is_fast = LLVMBuildOr(ir.builder, is_fast, stays_in_pages(v, access), "");
  struct fork fork =
      open_if(v->frame, guard ? LLVMBuildAnd(ir.builder, is_fast, guard, "") : is_fast,
              mask->is_likely_full ? ODDS_LIKELY : ODDS_UNKNOWN);
  v->mask = &(struct mask){.bits = v->all};
  struct results fast = access_fast(v, access, method), slow = {0};
  v->mask = mask;
  open_else(&fork);
  if (has_middle && !mask->is_likely_full) // most registers are then partly active
    store_contiguous(v, access);
  else if (has_middle)
    store_by_register(v, access);
  else
    slow = access_slowly(v, access);
  return join_results(&fork, fast, slow);
}

void emit_access(struct vectorizer *v, LLVMValueRef instruction) {
  const struct operation *operation = operation_of(v->region, instruction);
  struct access access = {instruction,
                          address_of(instruction),
                          accessed_type(instruction),
                          (int64_t)size_of(accessed_type(instruction)),
                          LLVMIsALoadInst(instruction) != NULL,
                          operation->has_runs,
                          operation->member_count ? operation->member_count : 1,
                          operation->member_count ? operation->members
                                                  : &(struct member){instruction, 0}};
  if (operation->method == METHOD_BY_PIECE) {
    if (access.is_load)
      load_by_piece(v, &access, lanes_for(v, instruction)->first);
    for (unsigned i = 0; !access.is_load && i < v->pieces; i++)
      build_store(first_of(v, stored_value(&access, 0), i), safe_address(v, access.address, i),
                  instruction, true);
    return;
  }
  if (operation->prefetches && !v->is_cold)
    prefetch(v, &access);
  LLVMValueRef guard =
      shape_in(v, access.address).guess_depth ? lanes_for(v, access.address)->guard : NULL;
  struct results results = operation->method != METHOD_GATHER
                               ? access_linear(v, &access, operation->method, guard)
                           : access.has_runs ? access_in_runs(v, &access)
                                             : gather(v, &access);
  for (unsigned i = 0; access.is_load && i < access.count; i++)
    lanes_for(v, access.members[i].access)->vector = results.at[i];
}
