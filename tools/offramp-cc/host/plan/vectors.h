// How a kernel's regions are vectorised, once each has its region function.
//
// The shape of a group is not known until the launch, so a kernel has up to three versions, and its
// entry runs the first that fits. In each, a region runs in vectors or one item at a time.
#pragma once

#include "host/analysis/shapes.h"
#include "host/plan/plan.h"

enum version_kind {
  VERSION_WHOLE,  // rows are made of whole pieces, and the group of whole vectors
  VERSION_PADDED, // rows are padded to whole pieces; vectors are narrower, and there is less code
  VERSION_SCALAR, // fits any group, and has no vectors
};

enum { MAX_WIDTH = 64, MIN_PIECE = 8, MAX_PIECES = MAX_WIDTH / MIN_PIECE };

// The most private memory of an item in a vector, in bytes. The lanes' copies should stay in the
// cache.
enum { CC_PRIVATE_LIMIT = 16 << 10 };

// How an instruction is done for a vector.
enum method {
  METHOD_ONCE,     // it is uniform
  METHOD_BY_PIECE, // for each piece's first lane, since it is linear
  METHOD_VECTOR,
  METHOD_MATH,     // by the math library's vector functions
  METHOD_LANES,    // a lane operation
  METHOD_COMBINED, // the lanes' atomic updates of one address, as one
  METHOD_BY_LANE,  // in a loop over the active lanes
  // The rest are for plain loads and stores, by the shape of the address.
  METHOD_SAME,       // stride 0
  METHOD_CONTIGUOUS, // one element
  METHOD_STRIDED,    // a few elements, or minus one: whole vectors, and shuffles
  METHOD_GROUPED,    // along with the strided access that it is a member of
  METHOD_GATHER,     // or scatter: a scalar access for each lane
};

enum { MAX_MEMBERS = 8 };

struct operation {
  enum method method;
  bool prefetches;
  bool has_runs; // see runs.c
  // A strided access does those to the other members of the same records too, itself among them.
  unsigned member_count;
  struct member {
    LLVMValueRef access;
    int offset; // from the address of the access that does it, in elements
  } members[MAX_MEMBERS];
};

struct vector_region {
  const struct shapes *shapes; // NULL if the region runs one item at a time
  struct map operations;       // from instructions to their struct operation
  const char *reason;          // why it does so
  LLVMValueRef culprit;        // the instruction that this is about
};

struct version {
  struct version *next;
  enum version_kind kind;
  const struct plan *plan;
  unsigned axes;                 // that may have more than one item
  unsigned piece;                // rows are padded to a multiple of this
  unsigned width;                // of the widest vector
  unsigned shortest_row;         // with which a padded version beats the scalar one
  bool needs_true_slots;         // so that slots give the lanes, only a single row may be padded
  bool has_parts;                // each region is a function of its own
  bool is_unoptimized;           // those functions are, to save time in compiling
  struct vector_region *regions; // like the plan's
};

static inline struct operation *operation_of(const struct vector_region *region,
                                             LLVMValueRef instruction) {
  return map_get(&region->operations, instruction);
}

// versions.c. The step that gives each kernel its versions, and heeds --explain.
bool plan_vectors(struct program *program);

// vector_print.c
void print_versions(FILE *file, const struct program *program);

// explain.c. Tells the user what is slow in a kernel, on standard error. `whole` is NULL if the
// options rule out vectors.
void explain_kernel(const struct kernel *kernel, const struct version *whole);

// widths.c
// A region's rough time for each slot, in vectors and one item at a time. `is_padded` if no vector
// is full.
struct cost {
  double vector, scalar;
  LLVMValueRef dearest; // instruction, in vectors
};
struct cost estimate_cost(const struct machine *machine, const struct vector_region *region,
                          bool is_padded);
unsigned choose_width(const struct machine *machine, const struct vector_region *region);

// fission.c. How many of a loop's results each pass of it gives, or 0 if it runs once.
unsigned sums_per_pass(const struct machine *machine, const struct vector_region *region,
                       const struct node *head);

// serial.c. The instructions of a node's body, from `first` up to `end`, whose varying ones are
// best done in a single loop over the lanes. The others among them can go before that loop. `end`
// may be 0.
struct stretch {
  size_t first, end;
};
struct stretch find_serial_stretch(const struct vector_region *region, const struct node *node);

// runs.c. Whether a gather, or a contiguous access whose guard fails, should look for runs of
// neighbours.
bool has_runs(const struct shapes *shapes, LLVMValueRef access, enum method method);

// prefetch.c. Marks the accesses that prefetch for later groups along x.
void choose_prefetches(const struct vector_region *region);

// methods.c
void choose_methods(struct vector_region *region);
// Whether vectors can hold values of a type. A struct, an array or a short vector becomes one of
// vectors.
bool has_vector_form(LLVMTypeRef type);
// Whether an address is in local memory, or in a buffer. Only this thread touches those.
bool is_in_frame(LLVMValueRef address);
// Older GPU code passes values between a warp's lanes by such accesses, and counts on lanes that
// run in step.
bool is_volatile_local(LLVMValueRef instruction);

// calls.c
// The name in C of the function that a call stands for, if glibc has vector forms of it; or NULL.
const char *math_function_of(LLVMValueRef call);
// An intrinsic that takes vectors as it does scalars.
struct elementwise {
  const char *names;
  bool is_typed_by_result, is_typed_by_operand;
  bool has_flag; // its second operand is a constant, which stays scalar
};
const struct elementwise *elementwise_form_of(LLVMValueRef call); // or NULL
