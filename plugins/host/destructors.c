// When the destructors of a loaded library run.
//
// Left to the C library, `exit` would run them under kernels that are still at work, and before the
// exit handlers that wait for those. So an image is edited before it loads, and its destructors are
// kept here. They run when it is unloaded, or else after the application's exit handlers, provided
// that none of its kernels is running then. No kernel of it starts after that.
#include "program.h"

#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

// NOLINTNEXTLINE(bugprone-reserved-identifier): the C++ ABI's name
void __cxa_finalize(void *owner);

// What a library has registered, the newest first. `owner` is its __dso_handle.
struct registration {
  void *owner;
  void (*destroy)(void *);
  void *object;
  struct registration *older;
};

static pthread_mutex_t lock; // guards these two, and is not held while a destructor runs
static void *newest;         // a tsearch tree of each owner's newest registration
static struct list libraries = LIST_INITIALIZER(libraries);

static int compare_owners(const void *left, const void *right) {
  uintptr_t a = (uintptr_t)((const struct registration *)left)->owner;
  uintptr_t b = (uintptr_t)((const struct registration *)right)->owner;
  return (a > b) - (a < b);
}

// A library's __cxa_atexit, which its atexit calls too.
static int add_destructor(void (*destroy)(void *), void *object, void *owner) {
  struct registration *added = malloc(sizeof *added);
  if (!added)
    return -1;
  *added = (struct registration){owner, destroy, object, NULL};
  pthread_mutex_lock(&lock);
  struct registration **slot = (struct registration **)tsearch(added, &newest, compare_owners);
  if (slot && *slot != added) {
    added->older = *slot;
    *slot = added;
  }
  pthread_mutex_unlock(&lock);
  if (!slot)
    free(added);
  return slot ? 0 : -1;
}

static struct registration *take_newest(void *owner) {
  pthread_mutex_lock(&lock);
  struct registration **slot = (struct registration **)tfind(&(struct registration){.owner = owner},
                                                             &newest, compare_owners);
  struct registration *taken = slot ? *slot : NULL;
  if (taken && taken->older)
    *slot = taken->older;
  else if (taken)
    tdelete(taken, &newest, compare_owners);
  pthread_mutex_unlock(&lock);
  return taken;
}

// A library's __cxa_finalize.
static void finalize(void *owner) {
  for (struct registration *taken; (taken = take_newest(owner)); free(taken))
    taken->destroy(taken->object);
  __cxa_finalize(owner); // which forgets its fork handlers
}

// Takes the array of finalizers out of the dynamic section.
static void hide_finalizers(const struct elf_image *elf, char *copy, struct library *library) {
  for (int i = 0; i < elf->header.e_phnum; i++) {
    GElf_Phdr segment;
    if (!gelf_getphdr(elf->elf, i, &segment) || segment.p_type != PT_DYNAMIC)
      continue;
    Elf64_Dyn entry;
    for (size_t at = 0; at + sizeof entry <= segment.p_filesz; at += sizeof entry) {
      char *place = copy + segment.p_offset + at;
      memcpy(&entry, place, sizeof entry);
      if (entry.d_tag == DT_NULL)
        break;
      if (entry.d_tag == DT_FINI_ARRAY)
        library->finalizers = entry.d_un.d_ptr;
      if (entry.d_tag == DT_FINI_ARRAYSZ) {
        library->finalizer_count = entry.d_un.d_val / sizeof(void *);
        memcpy(place, &(Elf64_Dyn){.d_tag = DT_FINI_ARRAYSZ}, sizeof entry);
      }
    }
  }
}

// g++ makes an inline function's static variable unique. All loads would then share the first
// one's, and lose it with that load's destructors.
static bool unshare_symbol(const struct elf_symbol *symbol, void *copy) {
  if (GELF_ST_BIND(symbol->entry.st_info) == STB_GNU_UNIQUE) {
    Elf64_Sym entry = symbol->entry;
    entry.st_info = GELF_ST_INFO(STB_WEAK, GELF_ST_TYPE(entry.st_info));
    memcpy((char *)copy + symbol->offset, &entry, sizeof entry);
  }
  return true;
}

void destructors_take_over(const struct elf_image *elf, char *copy, struct library *library) {
  library->registers_destructors =
      elf_image_define_import(elf, copy, "__cxa_atexit", (uintptr_t)add_destructor);
  elf_image_define_import(elf, copy, "__cxa_finalize", (uintptr_t)finalize);
  elf_image_visit_symbols(elf, SHT_DYNSYM, unshare_symbol, copy);
  hide_finalizers(elf, copy, library);
}

void destructors_keep(struct library *library) {
  pthread_mutex_lock(&lock);
  list_append(&libraries, &library->link);
  pthread_mutex_unlock(&lock);
}

static void run_finalizers(const char *array, size_t count) {
  while (count)
    ((void (*const *)(void))array)[--count]();
}

void destructors_run(struct library *library) {
  pthread_mutex_lock(&lock);
  list_remove(&library->link);
  pthread_mutex_unlock(&lock);
  if (library->kernels_running >= 0)
    run_finalizers(library->base + library->finalizers, library->finalizer_count);
}

// In the child of a fork the lock may be held for good.
__attribute__((destructor)) static void run_at_exit(void) {
  struct timespec deadline;
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_sec += UNLOAD_PATIENCE_SECONDS;
  while (pthread_mutex_timedlock(&lock, &deadline) == 0) {
    bool is_last = list_empty(&libraries);
    const char *array = NULL;
    size_t count = 0;
    if (!is_last) {
      struct library *library = CONTAINER_OF(libraries.previous, struct library, link);
      list_remove(&library->link);
      array = library->base + library->finalizers;
      if (atomic_compare_exchange_strong(&library->kernels_running, &(int){0}, INT_MIN))
        count = library->finalizer_count;
    }
    pthread_mutex_unlock(&lock);
    if (is_last)
      return;
    run_finalizers(array, count);
  }
}
