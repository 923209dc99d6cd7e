// Finding races. A *cell* stands for a few bytes, and has stamps of their last plain write and of
// two of the reads and atomics since. A new access races with a stamp unless that is ordered before
// it, or both may happen at once: two reads, or two atomics.
//
// A stamp is ordered before the running item
// - by a barrier of their group or of the grid, since its time;
// - by __gpu_sync_lane, or if it is a read by any lane operation, in which both took part;
// - if its warp or group has since made a fence or a releasing atomic, and the item has since
//   observed an atomic or met one that has. Which word that was is not asked, so this errs towards
//   order. A stamp of an atomic needs no fence.
#include "base/arithmetic.h"
#include "base/spares.h"
#include "core/check/arguments.h"
#include "core/check/kernel/run.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PAGE_SHIFT = 12, PAGE = 1 << PAGE_SHIFT, MAX_CELL_SHIFT = 3, FIRST_CAPACITY = 64 };

// From the lowest bits of a stamp: its line, its item, its kind and its time. 0 is none.
enum { ITEM_SHIFT = SITE_LINE_BITS, KIND_SHIFT = 26, TIME_SHIFT = 28 };
enum kind { PLAIN_READ, ATOMIC_READ, ATOMIC_WRITE, PLAIN_WRITE };
// It takes many minutes of nothing but atomics to get here. No race is looked for after that.
#define MAX_TIME (UINT64_MAX >> TIME_SHIFT)

struct cell {
  uint64_t write, others[2];
};

// Its cells are as large as its accesses have allowed so far.
struct shadow_page {
  uintptr_t number;
  struct cell *cells; // NULL in a free slot
  unsigned shift;
};

struct access {
  uintptr_t address;
  size_t size;
  const unsigned char *new_bytes;
  uint64_t site, stamp;
  bool is_local, is_racing;
};

static uint64_t time_of(uint64_t stamp) { return stamp >> TIME_SHIFT; }
static enum kind kind_of(uint64_t stamp) { return stamp >> KIND_SHIFT & 3; }
static uint32_t item_of(uint64_t stamp) {
  return stamp >> ITEM_SHIFT & (HOST_IMAGE_GROUP_ITEMS - 1);
}

static uint64_t stamp_now(const struct run *run, enum kind kind, uint64_t site) {
  return run->time << TIME_SHIFT | (uint64_t)kind << KIND_SHIFT |
         (uint64_t)run->item->index << ITEM_SHIFT | site_line(site);
}

//===-- Pages -------------------------------------------------------------------------------===//

static inline struct shadow_page *slot_for(const struct run *run, uintptr_t number) {
  for (size_t index = number * 0x9e3779b97f4a7c15 >> 32;; index++) {
    struct shadow_page *page = &run->pages[index & (run->page_capacity - 1)];
    if (page->number == number || !page->cells)
      return page;
  }
}

// Pages' cells are kept for later launches, this much of each size. Getting new memory from Linux
// was two fifths of the time of a small triad.
enum { SPARE_BYTES = 16 * MIB };
static struct spares spare_cells[MAX_CELL_SHIFT + 1];

static size_t size_of_cells(unsigned shift) { return (PAGE >> shift) * sizeof(struct cell); }

static void drop_cells(const struct shadow_page *page) {
  struct spare *spare = (struct spare *)page->cells;
  if (!spare)
    return;
  spare->drop = free;
  if (!spares_keep(&spare_cells[page->shift], spare, spare,
                   SPARE_BYTES / size_of_cells(page->shift)))
    free(spare);
}

void shadow_free_spares(void) {
  for (size_t i = 0; i < COUNT_OF(spare_cells); i++)
    spares_drop_all(&spare_cells[i]);
}

// Linux would grant more than it has, and then kill the process.
static size_t most_bytes(void) {
  static atomic_size_t most;
  if (!most)
    most = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE) / 2;
  return most;
}

static void *zeroed(struct run *run, size_t count, size_t size) {
  run->shadow_bytes += count * size;
  void *memory = run->shadow_bytes <= most_bytes() ? calloc(count, size) : NULL;
  if (!memory)
    run_abort(run, fail(OL_ERRC_OUT_OF_RESOURCES,
                        "kernel '%s' touches too much memory to find its races; give it a smaller "
                        "input, or set OFFRAMP_CHECK_IGNORE=race",
                        run->name));
  return memory;
}

static void grow_table(struct run *run) {
  struct shadow_page *old = run->pages;
  size_t old_capacity = run->page_capacity, capacity = 4 * old_capacity;
  run->pages = zeroed(run, capacity, sizeof *old);
  run->page_capacity = capacity;
  for (size_t i = 0; i < old_capacity; i++)
    if (old[i].cells)
      *slot_for(run, old[i].number) = old[i];
  free(old);
}

// Gives a page cells of at most 1 << `shift` bytes. NULL if nothing is there, so that the access is
// about to fault.
__attribute__((noinline)) static struct shadow_page *make_page(struct run *run, uintptr_t number,
                                                               unsigned shift) {
  if (4 * run->page_count >= run->page_capacity)
    grow_table(run);
  struct shadow_page *page = slot_for(run, number);
  if (!page->cells && !address_is_mapped(number << PAGE_SHIFT))
    return NULL;
  struct cell *cells = spares_take(&spare_cells[shift]);
  cells =
      cells ? memset(cells, 0, size_of_cells(shift)) : zeroed(run, PAGE >> shift, sizeof *cells);
  for (size_t i = 0; page->cells && i < (size_t)PAGE >> shift; i++)
    cells[i] = page->cells[i >> (page->shift - shift)];
  run->page_count += !page->cells;
  drop_cells(page);
  *page = (struct shadow_page){number, cells, shift};
  return page;
}

// The cells of as much of a range as lies in its first page. Moves the range on past that.
static inline struct cell *take_cells(struct run *run, uintptr_t *address, size_t *size,
                                      size_t *out_count) {
  uintptr_t number = *address >> PAGE_SHIFT, offset = *address % PAGE;
  size_t part = smaller(*size, PAGE - offset);
  unsigned shift = (unsigned)__builtin_ctzl(offset | part | 1 << MAX_CELL_SHIFT);
  struct shadow_page *page = slot_for(run, number);
  if (!page->cells || page->shift > shift)
    page = make_page(run, number, shift);
  *address += part;
  *size = page ? *size - part : 0;
  *out_count = page ? part >> page->shift : 0;
  return page ? page->cells + (offset >> page->shift) : NULL;
}

bool shadow_start(struct run *run) {
  run->pages = calloc(FIRST_CAPACITY, sizeof *run->pages);
  run->page_capacity = run->pages ? FIRST_CAPACITY : 0;
  return run->pages;
}

void shadow_destroy(struct run *run) {
  for (size_t i = 0; i < run->page_capacity; i++)
    drop_cells(&run->pages[i]);
  free(run->pages);
}

//===-- Order -------------------------------------------------------------------------------===//

// The serial number of the group that was running.
static uint64_t group_at(const struct run *run, uint64_t time) {
  size_t low = 0, high = run->turn_count;
  while (high - low > 1) {
    size_t middle = low + (high - low) / 2;
    *(run->turns[middle].began_at <= time ? &low : &high) = middle;
  }
  return run->turns[low].serial;
}

static bool is_ordered(const struct run *run, uint64_t stamp) {
  const struct group *group = run->group;
  const struct item *item = run->item;
  uint64_t time = time_of(stamp), serial = group_at(run, time), released_at;
  const struct item *other = &group->items[item_of(stamp)];
  if (time < run->grid_barrier_at || run->time > MAX_TIME)
    return true;
  if (serial == group->serial) {
    enum lane_order order = kind_of(stamp) <= ATOMIC_READ ? ORDER_OF_READS : ORDER_OF_WRITES;
    const struct warp *warp = &group->warps[other->warp];
    uint64_t met_at = larger(warp->ordered_at[order], item->ordered_at[order][other->lane]);
    if (time < group->barrier_at || other == item || (other->warp == item->warp && time < met_at))
      return true;
    released_at = warp->released_at;
  } else {
    released_at = serial < run->released_capacity ? run->released_at[serial] : 0;
  }
  bool is_atomic = kind_of(stamp) == ATOMIC_READ || kind_of(stamp) == ATOMIC_WRITE;
  return time < item->observed_at && (is_atomic || time < released_at);
}

// A quick test that decides most stamps. Earlier groups had other local memory at that address.
static inline bool is_plainly_past(const struct run *run, uint64_t stamp, bool is_local) {
  const struct group *group = run->group;
  uint64_t time = time_of(stamp);
  if (!is_local && time < group->resumed_at)
    return !stamp;
  return time < group->barrier_at || item_of(stamp) == run->item->index;
}

// Items that all set a flag, or the same part of a table, do no harm.
static bool changes_nothing(const struct access *access) {
  const unsigned char *bytes = (const unsigned char *)access->address;
  if (!(access->site & SITE_FILLS))
    return memcmp(bytes, access->new_bytes, access->size) == 0;
  return *bytes == *access->new_bytes && memcmp(bytes, bytes + 1, access->size - 1) == 0;
}

__attribute__((noinline)) static void judge(struct run *run, struct access *access,
                                            uint64_t stamp) {
  static const char *const does[] = {"reads", "atomically reads", "atomically updates", "writes"};
  static const char *const did[] = {"read", "atomically read", "atomically updated", "wrote"};
  enum kind kind = kind_of(access->stamp), old = kind_of(stamp);
  if (access->is_racing || is_ordered(run, stamp) ||
      (kind == PLAIN_WRITE && old == PLAIN_WRITE && changes_nothing(access)))
    return;
  access->is_racing = true;
  run->group->has_raced |= access->is_local && run->finds_races;
  struct finding_key key = {REPORT_RACE, 0, access->site, stamp};
  if (finding_is_old(run, key))
    return;
  uint64_t serial = group_at(run, time_of(stamp));
  bool is_near = serial == run->group->serial;
  finding_report(
      run, key, run->item, "%s %s, which %s%s%s %s at %s, %s", does[kind],
      describe_bytes(object_at(run, access->address), access->address, access->size).text,
      is_near ? "" : describe_group(run, serial).text, is_near ? "" : ", ",
      describe_item(run, item_of(stamp)).text, did[old], describe_line(run, stamp).text,
      is_near ? "with no barrier between" : "and groups run in any order");
}

static inline void visit(struct run *run, struct access *access, struct cell *cell) {
  enum kind kind = kind_of(access->stamp);
  bool is_local = access->is_local;
  if (!is_plainly_past(run, cell->write, is_local))
    judge(run, access, cell->write);
  for (size_t i = 0; i < COUNT_OF(cell->others); i++) {
    // The kinds are so numbered that two which conflict differ by 2, or one is a plain write.
    uint64_t other = cell->others[i];
    if ((kind == PLAIN_WRITE || ((kind ^ kind_of(other)) == 2 && kind != ATOMIC_READ)) &&
        !is_plainly_past(run, other, is_local))
      judge(run, access, other);
  }
  if (kind == PLAIN_WRITE) {
    *cell = (struct cell){.write = access->stamp};
    return;
  }
  // The first keeps an access that may still race, and the second has the latest.
  uint64_t first = cell->others[0];
  bool is_covered = is_plainly_past(run, first, is_local) &&
                    (time_of(first) < run->group->barrier_at || kind_of(first) == kind);
  cell->others[!is_covered] = access->stamp;
}

//===-- Local memory that nothing wrote -----------------------------------------------------===//

static bool is_written(const struct run *run, const struct cell *cell) {
  return time_of(cell->write) >= run->group->started_at;
}

// A group's first barrier counts as later than this.
static void give(const struct run *run, struct cell *cell) {
  if (!is_written(run, cell))
    cell->write = run->group->started_at << TIME_SHIFT | (uint64_t)PLAIN_WRITE << KIND_SHIFT;
}

__attribute__((noinline)) static void note_early_read(struct run *run,
                                                      const struct access *access) {
  struct group *group = run->group;
  struct early_read *read = group->early_reads, *end = read + group->early_read_count;
  while (read < end && site_line(read->site) != site_line(access->site))
    read++;
  if (read < end)
    read->count++;
  else if (group->early_read_count < COUNT_OF(group->early_reads))
    group->early_reads[group->early_read_count++] =
        (struct early_read){access->site, 1, access->address, access->size, run->item};
}

void shadow_report_early_reads(struct run *run) {
  struct group *group = run->group;
  for (size_t i = 0; i < group->early_read_count && !group->has_raced && !run->has_lost_item; i++) {
    const struct early_read *read = &group->early_reads[i];
    struct report *made = finding_report(
        run, (struct finding_key){REPORT_UNINITIALIZED, 0, read->site, 0}, read->item,
        "reads %s, which nothing in the group has written",
        describe_bytes(object_at(run, read->address), read->address, read->size).text);
    if (made)
      made->repeats += read->count - 1;
  }
  group->early_read_count = 0;
  group->has_raced = false;
}

//===-- The interface -----------------------------------------------------------------------===//

__attribute__((noinline)) static void record(struct run *run, uintptr_t address, size_t size,
                                             const void *new_bytes, uint64_t site, bool is_local) {
  bool is_atomic = site & SITE_ATOMIC;
  enum kind kind = site & SITE_WRITES ? (is_atomic ? ATOMIC_WRITE : PLAIN_WRITE)
                                      : (is_atomic ? ATOMIC_READ : PLAIN_READ);
  uint64_t stamp = stamp_now(run, kind, site);
  struct access access = {address, size, new_bytes, site, stamp, is_local, false};
  // One written byte will do, since a copy of a struct also reads its padding.
  bool is_early = is_local && (site & (SITE_READS | SITE_MERGES)) == SITE_READS;
  for (size_t count; size;) {
    for (struct cell *cell = take_cells(run, &address, &size, &count); count--; cell++) {
      is_early = is_early && !is_written(run, cell);
      visit(run, &access, cell);
      if (is_local && kind == ATOMIC_WRITE)
        give(run, cell);
    }
  }
  if (is_early && run->time <= MAX_TIME)
    note_early_read(run, &access);
}

// Most accesses are plain, to one cell, and plainly race with nothing. With those decided here, a
// tiled matrix product takes 13 ns for each access in place of 19.
void shadow_access(struct run *run, uintptr_t address, size_t size, const void *new_bytes,
                   uint64_t site, bool is_local) {
  const struct shadow_page *page = slot_for(run, address >> PAGE_SHIFT);
  if (page->cells && size == (size_t)1 << page->shift && !(address & (size - 1)) &&
      !(site & SITE_ATOMIC)) {
    struct cell *cell = &page->cells[address % PAGE >> page->shift];
    uint64_t *others = cell->others;
    bool is_settled = is_plainly_past(run, cell->write, is_local);
    if (is_settled && site & SITE_WRITES && is_plainly_past(run, others[0], is_local) &&
        is_plainly_past(run, others[1], is_local)) {
      *cell = (struct cell){.write = stamp_now(run, PLAIN_WRITE, site)};
      return;
    }
    if (is_settled && !(site & SITE_WRITES) && kind_of(others[0] | others[1]) == PLAIN_READ &&
        (!is_local || is_written(run, cell))) {
      others[!is_plainly_past(run, others[0], is_local)] = stamp_now(run, PLAIN_READ, site);
      return;
    }
  }
  record(run, address, size, new_bytes, site, is_local);
}

void shadow_give(struct run *run, uintptr_t address, size_t size) {
  for (size_t count; size;)
    for (struct cell *cell = take_cells(run, &address, &size, &count); count--; cell++)
      give(run, cell);
}

void shadow_forget(struct run *run, uintptr_t address, size_t size) {
  for (size_t count; size;)
    for (struct cell *cell = take_cells(run, &address, &size, &count); count--; cell++)
      *cell = (struct cell){0};
}
