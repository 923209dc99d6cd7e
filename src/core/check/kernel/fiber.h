// Fibers: stacks between which one thread switches.
#pragma once

#include <stddef.h>

// Its mapping is: a guard, the stack, this record.
struct fiber_stack {
  struct fiber_stack *next;
  char *bottom, *top;
  size_t size; // as asked for
};

// NULL if there is no room.
struct fiber_stack *fiber_stack_take(size_t size);
// Takes a whole list.
void fiber_stacks_return(struct fiber_stack *list);
void fiber_stacks_free(void);

// A context that calls `start`, which must not return.
void *fiber_prepare(const struct fiber_stack *stack, void (*start)(void));
void fiber_switch(void **out_own_context, void *context);
