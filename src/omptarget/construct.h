// One execution of a construct: its list items, and the copies that they lead to.
//
// A step (enter, exit or update) does all its bookkeeping at once under the device's lock, and
// starts its copies after. It first waits for the owners of any mapping that it needs, and owns
// nothing while it waits, so constructs are atomic to one another and cannot deadlock.
#pragma once

#include "formats/openmp_section.h"
#include "omptarget/table.h"
#include "omptarget/tool.h"

// A construct with up to this many list items needs no malloc for its lists. A region with eight
// arrays, 1: 9.0 us, 24: 8.3 us (EPYC).
enum { OPENMP_INLINE_ITEMS = 24 };

enum role {
  ROLE_MAP,
  ROLE_STRIDED, // of an update; `host` is the whole extent
  ROLE_MAPPER,  // stands for the items that its mapper made, and is only translated
  ROLE_ATTACH,
  ROLE_CAPTURE, // a pointer or reference inside a lambda
  ROLE_LITERAL,
  ROLE_PRIVATE,
  ROLE_PRIVATE_POINTER, // a private copy of `pointer`, translated
};

struct item {
  enum role role;
  uint32_t clause; // its index in the clauses
  uint64_t type;
  const char *name;
  struct range host;
  uintptr_t base;
  struct range pointer; // what holds `base`, if anything: a pointer, or a Fortran descriptor

  // Found by the current step.
  struct mapping *mapping;
  char *device_base;
  size_t private_offset;         // in the launch's private block
  bool is_reduced;               // it is the original of a reduction across teams
  bool is_done, is_pointer_done; // the exit has no count of theirs left to drop
  uint8_t lost_motion;           // TYPE_TO or TYPE_FROM, which its mapper should have passed on
  uint8_t rank;                  // of a strided item; set once, by `strided_measure`
};

enum direction { TO_DEVICE, TO_HOST };

// `rows` rows of the size of `host`, which is the first.
struct request {
  struct mapping *mapping;
  struct range host;
  size_t rows, pitch;
  enum direction direction;
  const char *name;
};

struct copy {
  char *host, *device;
  size_t size, rows, pitch;
  enum direction direction;
  bool is_direct;   // `device` is in the host's memory, so this thread does the copy
  bool is_buffered; // `host` is a buffer of the construct's, freed when it settles
  const char *name;
};

static inline struct copy buffered_upload(char *to, char *buffer, size_t size, const char *name) {
  return (struct copy){
      buffer, to, size, .rows = 1, .direction = TO_DEVICE, .is_buffered = true, .name = name};
}

// A part of a buffer that goes to the program's memory once the copies are done.
struct delivery {
  void *to;
  const void *from;
  size_t size;
};

struct construct {
  struct device *device;
  const struct location *location;
  ol_code_location_t *code_location;
  const struct clauses *clauses;
  VECTOR(struct item, OPENMP_INLINE_ITEMS) items;
  bool has_mapper, has_attached;
  uint64_t types; // those of all its items, or-ed

  ol_queue_handle_t queue; // on a GPU, while work is in flight
  bool is_owner, is_contended;
  VECTOR(struct mapping *, OPENMP_INLINE_ITEMS) pinned;
  VECTOR(struct request, OPENMP_INLINE_ITEMS) requests;
  VECTOR(struct copy, OPENMP_INLINE_ITEMS) copies;
  size_t copies_started;
  VECTOR(struct delivery, OPENMP_INLINE_ITEMS) deliveries;
  char *landing; // pinned memory that small copies come back through, or NULL

  // For a tool, which hears of them once the device is unlocked.
  VECTOR(struct operation, 1) allocations;
  size_t allocations_told;
};

//===-- construct.c -------------------------------------------------------------------------===//

// Turns the clauses into items, calling their mappers. Only a construct that enters may read the
// pointers that they name.
void construct_begin(struct construct *construct, struct device *device,
                     const struct location *location, const struct clauses *clauses, bool enters);
// Settles it, and frees it.
void construct_end(struct construct *construct);

//===-- map.c: the steps --------------------------------------------------------------------===//

// Sets each item's `device_base`.
void map_enter(struct construct *construct);
// With `only_owned` it may follow work that is still in flight, and a full exit must follow it.
void map_exit(struct construct *construct, bool only_owned);
void map_update(struct construct *construct);

//===-- copies.c ----------------------------------------------------------------------------===//

// For a step, which holds the device's lock.
void construct_own(struct construct *construct, struct mapping *mapping);
void construct_request(struct construct *construct, struct request request);
// Ends a step: unlocks the device and starts the copies.
void construct_commit(struct construct *construct);

// Makes sure that a GPU's construct has a queue.
void construct_take_queue(struct construct *construct);
// Starts a copy of a buffer from malloc, which the construct then frees.
void construct_upload(struct construct *construct, char *to, char *buffer, size_t size);
// Waits for its work, and lets go of its mappings.
void construct_wait_and_let_go(struct construct *construct);

// The same, and quick if there is nothing to do, as at most calls on the CPU.
static inline void construct_settle(struct construct *construct) {
  if (construct->queue || construct->pinned.count || construct->copies.count)
    construct_wait_and_let_go(construct);
}

//===-- strided.c ---------------------------------------------------------------------------===//

// How many of the clauses after this one only describe it, as formats/openmp_section.h has it.
static inline uint32_t strided_description_size(const struct clauses *clauses, uint32_t clause) {
  uint32_t end = clause + 1;
  while (end < clauses->count && has_section_mark(clauses->begins[end], SECTION_DIMENSION_MARK))
    end++;
  end += end < clauses->count && has_section_mark(clauses->begins[end], SECTION_NAME_MARK);
  return end - clause - 1;
}

// Sets a strided item's `rank`, and its `host` to the range from its first byte to its last. A
// described one also gets its `name`.
void strided_measure(const struct construct *construct, struct item *item);
// Ends the program if an item that clang passes as contiguous has a step in its name.
void strided_check_contiguous(const struct construct *construct, const struct item *item);
// Calls `visit` for each rectangle of a strided item, which is `model` but for its rows.
void strided_visit(const struct construct *construct, const struct item *item, struct request model,
                   void (*visit)(void *argument, struct request rectangle), void *argument);

//===-- cut_sections.c ----------------------------------------------------------------------===//

// Ends the program if an update's source shows that clang has dropped an item's inner bounds.
// Caller holds the device's lock.
void check_cut_sections(const struct construct *construct);

//===-- fortran_sections.c ------------------------------------------------------------------===//

// Ends the program if the item's name shows that flang has passed other elements than it names.
void check_fortran_section(const struct construct *construct, const struct item *item,
                           bool is_update);
