// Accesses with a small stride, as to the members of an array of structs: whole vectors and
// shuffles.
#include "host/emit/vector/access.h"

// A shuffle is quick only within each 16 bytes of a register. So each such part does its own lanes:
// their records are read as chunks of 16 bytes, each into that part of one register.
enum { PART_BYTES = 16 };

struct records {
  int stride, lowest;    // in elements; the second from a part's first lane to its first chunk
  unsigned part, lanes;  // the lanes of a part, and of a register
  unsigned span, chunks; // the elements of a part's records, and the chunks that cover them
};

struct span span_of(const struct vectorizer *v, const struct access *access, unsigned lanes) {
  int64_t stride = shape_in(v, access->address).stride / access->size, lowest = 0, highest = 0;
  for (unsigned i = 0; i < access->count; i++) {
    int64_t offset = access->members[i].offset;
    lowest = offset < lowest ? offset : lowest;
    highest = offset > highest ? offset : highest;
  }
  *(stride < 0 ? &lowest : &highest) += stride * (lanes - 1);
  return (struct span){lowest, highest - lowest + 1};
}

static struct records records_of(const struct vectorizer *v, const struct access *access) {
  unsigned part = PART_BYTES / access->size, lanes = v->machine->vector_bytes / access->size;
  struct records records = {.stride = (int)(shape_in(v, access->address).stride / access->size),
                            .part = part < v->piece ? part : v->piece,
                            .lanes = lanes < v->piece ? lanes : v->piece};
  struct span span = span_of(v, access, records.part);
  records.lowest = (int)span.lowest;
  records.span = (unsigned)span.count;
  records.chunks = (records.span + records.part - 1) / records.part;
  return records;
}

// The last chunk may overlap the one before, so as to end with the last element.
static unsigned start_of_chunk(const struct records *records, unsigned chunk) {
  return chunk + 1 < records->chunks ? chunk * records->part : records->span - records->part;
}

static LLVMValueRef chunk_address(struct vectorizer *v, const struct access *access,
                                  const struct records *records, unsigned lane, unsigned chunk) {
  int element = (int)(lane % v->piece) * records->stride + records->lowest +
                (int)start_of_chunk(records, chunk);
  return build_advance(first_of(v, access->address, lane / v->piece),
                       int64(element * access->size));
}

// Where a member of a register's lane is, in the chunks' registers end to end.
static unsigned place_of(const struct records *records, const struct member *member,
                         unsigned lane) {
  unsigned element =
      (int)(lane % records->part) * records->stride + member->offset - records->lowest;
  unsigned chunk = element / records->part;
  return chunk * records->lanes + lane / records->part * records->part + element -
         start_of_chunk(records, chunk);
}

// Otherwise LLVM would merge the shuffles on its two sides.
static LLVMValueRef pin(const struct records *records, LLVMValueRef vector) {
  return records->lanes == records->part ? vector : build_pinned(vector);
}

static LLVMValueRef build_shuffle(const struct values *registers, LLVMValueRef *indices,
                                  unsigned count) {
  LLVMValueRef whole = build_concatenation(registers->at, registers->count);
  return LLVMBuildShuffleVector(ir.builder, whole, LLVMGetPoison(LLVMTypeOf(whole)),
                                LLVMConstVector(indices, count), "");
}

struct results load_strided(struct vectorizer *v, const struct access *access) {
  struct records records = records_of(v, access);
  struct values members[MAX_MEMBERS] = {0};
  for (unsigned first = 0; first < v->width; first += records.lanes) {
    struct values registers = {0};
    for (unsigned chunk = 0; chunk < records.chunks; chunk++) {
      struct values parts = {0};
      for (unsigned lane = first; lane < first + records.lanes; lane += records.part)
        values_add(&parts, build_load(LLVMVectorType(access->type, records.part),
                                      chunk_address(v, access, &records, lane, chunk),
                                      access->instruction, false));
      values_add(&registers, pin(&records, build_concatenation(parts.at, parts.count)));
    }
    for (unsigned i = 0; i < access->count; i++) {
      LLVMValueRef indices[MAX_WIDTH];
      for (unsigned lane = 0; lane < records.lanes; lane++)
        indices[lane] = int32(place_of(&records, &access->members[i], lane));
      values_add(&members[i], build_shuffle(&registers, indices, records.lanes));
    }
  }
  struct results results = {0};
  for (unsigned i = 0; i < access->count; i++)
    results.at[i] =
        LLVMBuildBitCast(ir.builder, build_concatenation(members[i].at, members[i].count),
                         vector_type(LLVMTypeOf(access->members[i].access), v->width), "");
  return results;
}

// The members fill the records.
void store_strided(struct vectorizer *v, const struct access *access) {
  struct records records = records_of(v, access);
  LLVMValueRef indices[MAX_MEMBERS * MAX_WIDTH];
  for (unsigned i = 0; i < access->count * records.lanes; i++)
    indices[place_of(&records, &access->members[i / records.lanes], i % records.lanes)] = int32(i);
  for (unsigned first = 0; first < v->width; first += records.lanes) {
    struct values members = {0};
    for (unsigned i = 0; i < access->count; i++)
      values_add(&members, LLVMBuildBitCast(ir.builder,
                                            build_slice(vector_of(v, stored_value(access, i)),
                                                        (int)first, records.lanes, 1),
                                            LLVMVectorType(access->type, records.lanes), ""));
    for (unsigned chunk = 0; chunk < records.chunks; chunk++) {
      LLVMValueRef whole = build_shuffle(&members, &indices[chunk * records.lanes], records.lanes);
      whole = pin(&records, whole);
      for (unsigned lane = 0; lane < records.lanes; lane += records.part)
        build_store(build_slice(whole, (int)lane, records.part, 1),
                    chunk_address(v, access, &records, first + lane, chunk), access->instruction,
                    false);
    }
  }
}
