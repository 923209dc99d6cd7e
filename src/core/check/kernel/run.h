// One launch of a checked kernel; see formats/checked_kernel.h.
//
// A single thread runs it, so the same launch always gives the same reports. Each item is a fiber,
// which runs until it ends, comes to a meeting (a barrier or a lane operation), or has polled
// memory for long enough that it may be waiting for another. Groups run one after another, but for
// those that poll: others are then started beside them.
//
// A logical clock ticks whenever something orders accesses. shadow.c keeps the last accesses to
// each byte with their times, and compares those with the times in here.
#pragma once

#include "core/check/report.h"
#include "formats/checked_kernel.h"
#include "formats/host_image.h"
#include "plugin.h"

enum { MAX_LANES = 64, MAX_WARPS = HOST_IMAGE_GROUP_ITEMS / 32 };

#define DECLARE_IMPORT(result, name, parameters) result checked_##name parameters;
CHECKED_IMPORTS(DECLARE_IMPORT)

enum space {
  SPACE_UNKNOWN, // a page of ordinary memory
  SPACE_STACK,   // of the item, in no variable that is known
  SPACE_FREED,
  // The rest have bounds.
  SPACE_ALLOCATION,
  SPACE_VARIABLE,
  SPACE_CONSTANT,
  SPACE_LOCAL,
  SPACE_PRIVATE,
};

// What a pointer points into, or lies closest to.
struct object_range {
  uintptr_t begin, end;
  enum space space;
  const char *name; // of a variable; NULL for dynamic local memory
};

enum item_state { ITEM_NEW, ITEM_READY, ITEM_AT_BARRIER, ITEM_AT_LANES, ITEM_ENDED };
enum lane_operation { LANES_BALLOT, LANES_SHUFFLE, LANES_SYNC, LANES_CONVERGE };

// Any lane operation orders earlier reads, but only __gpu_sync_lane orders writes.
enum lane_order { ORDER_OF_READS, ORDER_OF_WRITES, LANE_ORDERS };

struct item {
  void *context; // while it is not running
  struct fiber_stack *stack;
  enum item_state state;
  bool has_returned; // by a statement, since its last meeting
  uint32_t index, id[3], warp, lane;
  uint32_t polls;
  uint64_t site; // of its latest operation

  // At a lane operation. `value` is its operand, and then its result.
  enum lane_operation operation;
  uint32_t source;
  uint64_t mask, value;

  struct object_range *privates;
  size_t private_count, private_capacity;

  // When it last learnt of other items' work through an atomic; and when it was last ordered after
  // each lane, by an operation of only a part of its warp.
  uint64_t observed_at;
  uint64_t ordered_at[LANE_ORDERS][MAX_LANES];
};

// A read of local memory that nothing had written, which is reported at the next barrier. If a race
// is found before that, the write has only come too late, and the race says it better.
struct early_read {
  uint64_t site, count;
  uintptr_t address;
  size_t size;
  const struct item *item;
};

struct group {
  struct group *next;
  uint64_t serial;
  uint32_t id[3];
  char *local_memory;
  uint64_t started_at, resumed_at, barrier_at;
  struct warp {
    uint64_t released_at;             // the last fence or releasing atomic of a lane
    uint64_t ordered_at[LANE_ORDERS]; // by an operation of all of it
    unsigned polling_turns;
  } warps[MAX_WARPS];
  struct early_read early_reads[8];
  size_t early_read_count;
  bool has_raced; // since its last barrier
  struct item items[];
};

// The turn of a group that began at a time.
struct turn {
  uint64_t began_at, serial;
};

struct run {
  // Constant.
  const struct checked_kernel *kernel;
  const char *name;
  const void *arguments;
  struct launch launch;
  uint32_t item_count;
  bool finds_races, pairs_any_calls;
  size_t *local_offsets, local_size; // by number

  struct item *item; // that is running
  struct group *group;
  void *scheduler; // its context, while an item runs
  uint64_t time;

  // The object that each access used last, by its serial number.
  struct recent_object {
    uintptr_t begin, size;
    uintptr_t first_base, base_count; // that it is known to be right for
    enum space space;
  } recent[256];
  struct shadow_page *pages; // a hash table
  size_t page_count, page_capacity, shadow_bytes;
  struct turn *turns;
  size_t turn_count, turn_capacity;
  uint64_t *released_at; // by a group's serial number
  size_t released_capacity;

  uint64_t groups_started, groups_ended;
  uint64_t grid_arrivals, grid_barrier_at;
  struct group *active, *spare_groups;
  struct fiber_stack *spare_stacks;

  struct finding {
    uint64_t key;
    struct report *report;
  } findings[64]; // so that a repeat costs no text
  ol_result_t error;
  bool has_lost_item; // to a bad access, so that what others now miss is no news
  bool is_over;
};

extern _Thread_local struct run *current_run; // NULL outside a kernel, as in a destructor at exit

static inline uint32_t site_line(uint64_t site) { return site & ((1 << SITE_LINE_BITS) - 1); }
static inline uint32_t site_serial(uint64_t site) { return site >> SITE_SERIAL_SHIFT; }

//===-- run.c -------------------------------------------------------------------------------===//

// Ends the launch as soon as the scheduler looks, with `error` unless it has one.
void run_stop(struct run *run, ol_result_t error);
// These go back to the scheduler. The last also stops the run.
void item_pause(struct run *run, enum item_state state);
_Noreturn void item_end(struct run *run);
_Noreturn void run_abort(struct run *run, ol_result_t error);
// The item has looked at memory that another may change.
void item_poll(struct run *run);
// For an array of the run: sees to it that it has more than `count` elements, the new ones zero.
void *run_grow(struct run *run, void *array, size_t count, size_t *capacity, size_t element_size);

struct phrase describe_line(const struct run *run, uint64_t site);
struct phrase describe_item(const struct run *run, uint32_t index);
struct phrase describe_group(const struct run *run, uint64_t serial);

// What makes two findings the same. `variant` tells apart those of one kind at the same lines.
struct finding_key {
  enum report_kind kind;
  unsigned variant;
  uint64_t site, other_site;
};

// Whether it needs no text, since its kind is ignored or it is a repeat, which this counts.
bool finding_is_old(struct run *run, struct finding_key key);
// Reports what an item of the running group did, and fails the launch. NULL if the kind is ignored.
struct report *finding_report(struct run *run, struct finding_key key, const struct item *item,
                              const char *format, ...) __attribute__((format(printf, 4, 5), cold));

//===-- objects.c ---------------------------------------------------------------------------===//

// Sets `local_offsets` and `local_size`. False if memory has run out.
bool objects_lay_out_locals(struct run *run);
struct object_range object_at(const struct run *run, uintptr_t address);
// As "4 bytes at offset 8 of" the object.
struct phrase describe_bytes(struct object_range object, uintptr_t address, size_t size);

//===-- shadow.c ----------------------------------------------------------------------------===//

// Checks an access for races, and records it. `new_bytes` is that of the import.
void shadow_access(struct run *run, uintptr_t address, size_t size, const void *new_bytes,
                   uint64_t site, bool is_local);
// Takes local memory for written, by nobody in particular; and forgets all accesses to any memory.
void shadow_give(struct run *run, uintptr_t address, size_t size);
void shadow_forget(struct run *run, uintptr_t address, size_t size);
// As the running group passes a barrier or ends.
void shadow_report_early_reads(struct run *run);
// The first gives false if memory has run out.
bool shadow_start(struct run *run);
void shadow_destroy(struct run *run);
void shadow_free_spares(void);

//===-- meetings.c --------------------------------------------------------------------------===//

// For a warp none of whose lanes can go on, but for those that poll: completes the lane operations
// that it can.
void meet_lanes(struct run *run, struct item *lanes, uint32_t count, struct warp *warp);
// Every item of the running group has ended or is at a barrier.
void meet_at_barrier(struct run *run);
