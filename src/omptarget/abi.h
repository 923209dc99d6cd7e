// The layouts that clang 22 and 23 emit, and what is used of libomp.
#pragma once

#include "formats/openmp_device.h"

#include <stddef.h>
#include <stdint.h>

// libomp defines some of the same names and may come first, so exports never call one another.
#define EXPORT __attribute__((visibility("default")))
// NOLINTNEXTLINE(bugprone-macro-parentheses,readability-redundant-parentheses): a declaration
#define ALIAS(name, target) EXPORT __typeof__(target) name __attribute__((alias(#target)))

struct location {
  int32_t reserved[4];
  const char *text; // ";file;function;line;column;;"
};

// For our own calls of libomp.
static const struct location nowhere = {.text = ";unknown;unknown;0;0;;"};

//===-- Registration ------------------------------------------------------------------------===//

enum { ENTRY_KIND_OPENMP = 1 };
enum { ENTRY_INDIRECT = 0x8, ENTRY_REQUIRES = 0x10, ENTRY_INDIRECT_VTABLE = 0x20 };
enum {
  REQUIRES_NONE = 0x1,
  REQUIRES_REVERSE_OFFLOAD = 0x2,
  REQUIRES_UNIFIED_ADDRESS = 0x4,
  REQUIRES_UNIFIED_SHARED_MEMORY = 0x8,
};

// A kernel if it has an address and no size.
struct offload_entry {
  uint64_t reserved;
  uint16_t version, kind;
  uint32_t flags;
  void *address;
  const char *name;
  uint64_t size, data;
  void *auxiliary;
};

struct device_image {
  const char *begin, *end;
  const struct offload_entry *entries, *entries_end;
};

// One for each executable or shared library.
struct descriptor {
  int32_t image_count;
  const struct device_image *images;
  const struct offload_entry *entries, *entries_end;
};

//===-- Constructs --------------------------------------------------------------------------===//

enum {
  DEFAULT_DEVICE = -1, // in a construct
  INITIAL_DEVICE = -1, // to a routine
  ALL_DEVICES = -11,   // from libomp
};

enum {
  TYPE_TO = 0x1,
  TYPE_FROM = 0x2,
  TYPE_ALWAYS = 0x4,
  TYPE_DELETE = 0x8,
  TYPE_POINTER_AND_OBJECT = 0x10,
  TYPE_ARGUMENT = 0x20,
  TYPE_RETURN = 0x40,
  TYPE_PRIVATE = 0x80,
  TYPE_LITERAL = 0x100,
  TYPE_IMPLICIT = 0x200,
  TYPE_CLOSE = 0x400,
  TYPE_PRESENT = 0x1000,
  TYPE_HOLD = 0x2000,
  TYPE_ATTACH = 0x4000,
  TYPE_NULL_IF_ABSENT = 0x8000, // with TYPE_RETURN
};
#define TYPE_STRIDED ((uint64_t)1 << 44)
// These bits count the clause of the struct that an item is a member of, from 1.
#define TYPE_MEMBER_SHIFT 48
#define TYPE_MEMBER ((uint64_t)0xffff << TYPE_MEMBER_SHIFT)

typedef void mapper_function(void *handle, void *base, void *begin, int64_t size, int64_t type,
                             const char *name);

// The list items of a construct's clauses, as parallel arrays.
struct clauses {
  uint32_t count;
  void **bases, **begins;
  const int64_t *sizes, *types;
  const char *const *names;        // ";expression;file;line;column;;". May be NULL.
  mapper_function *const *mappers; // may be NULL
};

#define CLAUSE_PARAMETERS                                                                          \
  int32_t count, void **bases, void **begins, const int64_t *sizes, const int64_t *types
#define MAPPER_PARAMETERS const char *const *names, mapper_function *const *mappers
#define CLAUSES(names, mappers)                                                                    \
  (&(struct clauses){(uint32_t)count, bases, begins, sizes, types, names, mappers})

// One dimension of a strided item. `stride` is in bytes, and from clang 23 on so is `offset`.
struct dimension {
  uint64_t offset, count, stride;
};

// In clang 22's version, a kernel's first parameter is its launch environment. In clang 23's it is
// the last, a placeholder for it ends the clauses, and the CPU's kernel takes just one parameter:
// an array of pointers to those. No release has the version between.
enum { ARGUMENTS_OF_CLANG_22 = 3, ARGUMENTS_OF_CLANG_23 = 5 };
enum { KERNEL_NOWAIT = 0x1, NOT_A_TEAMS_REGION = -1 };

struct kernel_arguments {
  uint32_t version, count;
  void **bases, **begins;
  const int64_t *sizes, *types;
  const char *const *names;
  mapper_function *const *mappers;
  uint64_t trip_count; // version 1 ends here
  uint64_t flags;
  uint32_t teams[3], threads[3];
  uint32_t dynamic_memory;
};

//===-- libomp ------------------------------------------------------------------------------===//

enum offload_policy { OFFLOAD_DISABLED, OFFLOAD_DEFAULT, OFFLOAD_MANDATORY };
enum { TASK_TIED = 0x1, INTEROP_TARGETSYNC = 2 };

// An `omp_depend_t` points to an array of these, whose length is the `address` of the one before.
struct dependence {
  uintptr_t address;
  size_t size;
  uint8_t flags;
};

struct task {
  void *shared;
  int32_t (*run)(int32_t thread, struct task *task);
  int32_t part;
  void *reserved[2];
};

typedef void outlined_function(int32_t *thread, int32_t *bound, void *argument);

void __kmpc_fork_call(const struct location *location, int32_t count, outlined_function *run, ...);
void __kmpc_push_num_threads(const struct location *location, int32_t thread, int32_t threads);
void __kmpc_push_proc_bind(const struct location *location, int32_t thread, int binding);
void __kmpc_barrier(const struct location *location, int32_t thread);
int32_t __kmpc_reduce(const struct location *location, int32_t thread, int32_t count, size_t size,
                      void *list, void *combine, void *lock);
void __kmpc_end_reduce(const struct location *location, int32_t thread, void *lock);
int32_t __kmpc_reduce_nowait(const struct location *location, int32_t thread, int32_t count,
                             size_t size, void *list, void *combine, void *lock);
void __kmpc_end_reduce_nowait(const struct location *location, int32_t thread, void *lock);
int32_t __kmpc_in_parallel(const struct location *location);
uint64_t __kmpc_get_parent_taskid(void);
struct task *__kmpc_omp_task_alloc(const struct location *location, int32_t thread, int32_t flags,
                                   size_t task_size, size_t shared_size,
                                   int32_t (*run)(int32_t, struct task *));
void __kmpc_omp_task_begin_if0(const struct location *location, int32_t thread, struct task *task);
void __kmpc_omp_task_complete_if0(const struct location *location, int32_t thread,
                                  struct task *task);
void __kmpc_set_thread_limit(const struct location *location, int32_t thread, int32_t limit);
int __kmpc_get_target_offload(void);
int32_t __kmpc_global_thread_num(const struct location *location);
int32_t __kmpc_global_num_threads(const struct location *location);
int32_t __kmpc_omp_taskwait(const struct location *location, int32_t thread);
struct task *__kmpc_omp_target_task_alloc(const struct location *location, int32_t thread,
                                          int32_t flags, size_t task_size, size_t shared_size,
                                          int32_t (*run)(int32_t, struct task *), int64_t device);
int32_t __kmpc_omp_task_with_deps(const struct location *location, int32_t thread,
                                  struct task *task, int32_t count, struct dependence *dependences,
                                  int32_t unaliased_count, struct dependence *unaliased);
void __kmpc_omp_wait_deps(const struct location *location, int32_t thread, int32_t count,
                          struct dependence *dependences, int32_t unaliased_count,
                          struct dependence *unaliased);
