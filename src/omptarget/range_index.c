#include "omptarget/range_index.h"

#include "omptarget/report.h"

#include <stdlib.h>
#include <string.h>

// Children per node. Enter + exit among 100,000, 8: 2.2 us, 32 or 128: 1.8 us, 512: 2.0 us.
enum { OPENMP_INDEX_FANOUT = 32 };

// Neighbours merge only well below this, so that one range coming and going reshapes nothing.
enum { MERGED_SIZE = OPENMP_INDEX_FANOUT * 3 / 4, LONG_STEP = OPENMP_INDEX_FANOUT / 4 };
_Static_assert(LONG_STEP > 1, "a search takes long steps, and then steps of one");

// Only the root can be empty.
struct index_node {
  size_t count;
  struct slot {
    uintptr_t end; // of the range, or of the last range below
    void *below;   // a range in a leaf, else a node
  } slots[OPENMP_INDEX_FANOUT];
};

static uintptr_t end_of(const struct index_node *node) { return node->slots[node->count - 1].end; }

// How many of the slots end at or before `address`.
static size_t rank(const struct index_node *node, uintptr_t address) {
  size_t count = 0;
  for (size_t step = LONG_STEP; step; step /= LONG_STEP) {
    while (count + step <= node->count && node->slots[count + step - 1].end <= address)
      count += step;
  }
  return count;
}

struct range *range_index_from(const struct range_index *index, uintptr_t address) {
  void *below = index->root;
  for (unsigned level = 0; below && level <= index->height; level++) {
    const struct index_node *node = below;
    size_t i = rank(node, address);
    below = i < node->count ? node->slots[i].below : NULL;
  }
  return below;
}

struct range *range_index_before(const struct range_index *index, uintptr_t address) {
  uintptr_t end = 0;
  const struct index_node *node = index->root;
  for (unsigned level = 0; node; level++) {
    size_t i = rank(node, address);
    if (i)
      end = node->slots[i - 1].end;
    node = level < index->height && i < node->count ? node->slots[i].below : NULL;
  }
  return end ? range_index_from(index, end - 1) : NULL;
}

static void add_slot(struct index_node *node, size_t i, struct slot slot) {
  memmove(&node->slots[i + 1], &node->slots[i], (node->count++ - i) * sizeof slot);
  node->slots[i] = slot;
}

static void drop_slot(struct index_node *node, size_t i) {
  memmove(&node->slots[i], &node->slots[i + 1], (--node->count - i) * sizeof *node->slots);
}

// Moves the slots from `first` on to the end of `to`.
static void move_slots(struct index_node *to, struct index_node *from, size_t first) {
  memcpy(&to->slots[to->count], &from->slots[first], (from->count - first) * sizeof *to->slots);
  to->count += from->count - first;
  from->count = first;
}

static struct index_node *new_node(void) { return allocated(calloc(1, sizeof(struct index_node))); }

static void split_child(struct index_node *parent, size_t i) {
  struct index_node *left = parent->slots[i].below, *right = new_node();
  move_slots(right, left, OPENMP_INDEX_FANOUT / 2);
  parent->slots[i].below = right;
  add_slot(parent, i, (struct slot){end_of(left), left});
}

// Full nodes are split on the way down, so a parent always has room.
void range_index_insert(struct range_index *index, struct range *range) {
  if (!index->root)
    *index = (struct range_index){.root = new_node()};
  struct index_node *node = index->root;
  if (node->count == OPENMP_INDEX_FANOUT) {
    index->root = new_node();
    index->root->slots[index->root->count++] = (struct slot){end_of(node), node};
    index->height++;
    node = index->root;
  }
  for (unsigned level = 0; level < index->height; level++) {
    size_t i = rank(node, range->end);
    i -= i == node->count;
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): above the leaves no node is empty
    if (((struct index_node *)node->slots[i].below)->count == OPENMP_INDEX_FANOUT) {
      split_child(node, i);
      i += node->slots[i].end < range->end;
    }
    if (node->slots[i].end < range->end)
      node->slots[i].end = range->end;
    node = node->slots[i].below;
  }
  add_slot(node, rank(node, range->end), (struct slot){range->end, range});
}

static void remove_below(struct index_node *node, unsigned height, const struct range *range) {
  size_t i = rank(node, range->begin);
  struct index_node *child = height ? node->slots[i].below : NULL;
  if (child)
    remove_below(child, height - 1, range);
  if (!child || !child->count) {
    free(child);
    drop_slot(node, i);
    return;
  }
  node->slots[i].end = end_of(child);
  if (child->count >= OPENMP_INDEX_FANOUT / 2 || node->count == 1)
    return;
  i -= i > 0;
  struct index_node *left = node->slots[i].below, *right = node->slots[i + 1].below;
  if (left->count + right->count <= MERGED_SIZE) {
    move_slots(left, right, 0);
    free(right);
    node->slots[i + 1].below = left;
    drop_slot(node, i);
  }
}

void range_index_remove(struct range_index *index, const struct range *range) {
  remove_below(index->root, index->height, range);
  for (; index->height && index->root->count == 1; index->height--) {
    struct index_node *old = index->root;
    index->root = old->slots[0].below;
    free(old);
  }
}
