#include "core/check/kernel/fiber.h"

#include "base/arithmetic.h"
#include "base/thread.h"

#include <sys/mman.h>

enum {
  PAGE = 4 * KIB,
  GUARD_SIZE = 64 * KIB,
  // Enough for the largest group. Mapping a stack anew takes three system calls and a page fault.
  MAX_SPARE_STACKS = 1024,
  SAVED_REGISTERS = 6,
};

static struct spin_lock lock; // guards the next two
static struct fiber_stack *spares;
static size_t spare_count;

static size_t mapping_size(size_t size) { return GUARD_SIZE + round_up(size, PAGE) + 2 * PAGE; }

static void unmap(struct fiber_stack *stack) {
  munmap(stack->bottom - GUARD_SIZE, mapping_size(stack->size));
}

static struct fiber_stack *map(size_t size) {
  static atomic_uint serial;
  char *start = mmap(NULL, mapping_size(size), PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED)
    return NULL;
  mprotect(start, GUARD_SIZE, PROT_NONE);
  madvise(start, mapping_size(size), MADV_NOHUGEPAGE);
  // Otherwise the tops of all stacks would compete for the same few sets of the cache.
  size_t shift = (1 + serial++ % (PAGE / CACHE_LINE)) * CACHE_LINE;
  struct fiber_stack *stack = (struct fiber_stack *)(start + mapping_size(size) - shift);
  *stack = (struct fiber_stack){NULL, start + GUARD_SIZE, (char *)stack, size};
  return stack;
}

static struct fiber_stack *take_spare(void) {
  spin_lock(&lock);
  struct fiber_stack *stack = spares;
  if (stack) {
    spares = stack->next;
    spare_count--;
  }
  spin_unlock(&lock);
  return stack;
}

struct fiber_stack *fiber_stack_take(size_t size) {
  struct fiber_stack *stack = take_spare();
  if (stack && stack->size >= size)
    return stack;
  if (stack)
    unmap(stack);
  return map(size);
}

void fiber_stacks_return(struct fiber_stack *list) {
  for (struct fiber_stack *stack; (stack = list);) {
    list = stack->next;
    spin_lock(&lock);
    bool is_kept = spare_count < MAX_SPARE_STACKS;
    if (is_kept) {
      stack->next = spares;
      spares = stack;
      spare_count++;
    }
    spin_unlock(&lock);
    if (!is_kept)
      unmap(stack);
  }
}

void fiber_stacks_free(void) {
  for (struct fiber_stack *stack; (stack = take_spare());)
    unmap(stack);
}

// As fiber_switch leaves a stack, with a return address of 0 for `start` that ends a backtrace.
void *fiber_prepare(const struct fiber_stack *stack, void (*start)(void)) {
  uintptr_t *top = (uintptr_t *)stack->top;
  top[-1] = 0;
  top[-2] = (uintptr_t)start;
  return top - 2 - SAVED_REGISTERS;
}

// swapcontext would make a system call. This ends in a jump, since the CPU would mispredict a
// return, and then every later one as well.
__asm__(".pushsection .text\n"
        ".globl fiber_switch\n"
        ".hidden fiber_switch\n"
        ".type fiber_switch, @function\n"
        "fiber_switch:\n"
        "  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "  mov %rsp, (%rdi)\n"
        "  mov %rsi, %rsp\n"
        "  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "  pop %rax\n"
        "  jmp *%rax\n"
        ".size fiber_switch, . - fiber_switch\n"
        ".popsection");
