// A circular, doubly linked list whose nodes live inside their owners.
#pragma once

#include "base/macros.h"

#include <stdbool.h>

struct list {
  struct list *next, *previous;
};

#define LIST_INITIALIZER(name) {&(name), &(name)}

// The body may remove `node`, but no other.
// NOLINTBEGIN(bugprone-macro-parentheses): `node` is declared here.
#define FOR_LIST(node, head)                                                                       \
  for (struct list *node = (head)->next, *node##_next = node->next; node != (head);                \
       node = node##_next, node##_next = node->next)
// NOLINTEND(bugprone-macro-parentheses)

static inline void list_init(struct list *list) { list->next = list->previous = list; }
static inline bool list_empty(const struct list *list) { return list->next == list; }

static inline void list_append(struct list *list, struct list *node) {
  *node = (struct list){.next = list, .previous = list->previous};
  list->previous->next = node;
  list->previous = node;
}

static inline void list_prepend(struct list *list, struct list *node) {
  list_append(list->next, node);
}

// Leaves `node` as an empty list, so `list_empty(node)` tells whether it is on one.
static inline void list_remove(struct list *node) {
  node->previous->next = node->next;
  node->next->previous = node->previous;
  list_init(node);
}

// Moves all of `from` to the end of `list`.
static inline void list_splice(struct list *list, struct list *from) {
  if (list_empty(from))
    return;
  from->next->previous = list->previous;
  from->previous->next = list;
  list->previous->next = from->next;
  list->previous = from->previous;
  list_init(from);
}
