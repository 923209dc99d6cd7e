#include "omptarget/host_teams.h"

#include "omptarget/report.h"

#include <errno.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void fork_call_if(const struct location *location, int32_t count, outlined_function *run,
                         int32_t condition, void *argument) {
  if (!condition)
    __kmpc_push_num_threads(location, __kmpc_global_thread_num(location), 1);
  __kmpc_fork_call(location, count, run, argument);
}

struct object {
  uintptr_t base;
  uintptr_t tags[DT_NUM];             // the values in its dynamic section
  uintptr_t locked_begin, locked_end; // the pages that the loader has made read-only
};

// The loader adds the base to the addresses in a dynamic section, unless that is read-only.
static const void *table_of(const struct object *object, int tag) {
  uintptr_t value = object->tags[tag];
  return (const void *)(value < object->base ? object->base + value : value);
}

static void bind_slot(const struct object *object, uintptr_t slot) {
  size_t page_size = (size_t)getpagesize();
  void *page = (void *)(slot & -page_size);
  bool is_locked = object->locked_begin <= slot && slot < (object->locked_end & -page_size);
  if (is_locked && mprotect(page, page_size, PROT_READ | PROT_WRITE)) {
    warn(NULL, "cannot mend 'parallel if' inside 'teams' on the host: %s", strerrordesc_np(errno));
    return;
  }
  *(uintptr_t *)slot = (uintptr_t)fork_call_if;
  if (is_locked)
    mprotect(page, page_size, PROT_READ);
}

static void bind_slots(const struct object *object, int table_tag, int size_tag) {
  const Elf64_Rela *relocations = table_of(object, table_tag);
  const Elf64_Sym *symbols = table_of(object, DT_SYMTAB);
  const char *names = table_of(object, DT_STRTAB);
  for (size_t i = 0; i < object->tags[size_tag] / sizeof *relocations; i++) {
    uint64_t info = relocations[i].r_info, type = ELF64_R_TYPE(info);
    if ((type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT) &&
        !strcmp(names + symbols[ELF64_R_SYM(info)].st_name, "__kmpc_fork_call_if"))
      bind_slot(object, object->base + relocations[i].r_offset);
  }
}

static int mend_if_found(struct dl_phdr_info *info, size_t size, void *dynamic) {
  (void)size;
  struct object object = {.base = info->dlpi_addr};
  bool is_found = false;
  for (int i = 0; i < info->dlpi_phnum; i++) {
    const Elf64_Phdr *segment = &info->dlpi_phdr[i];
    uintptr_t begin = object.base + segment->p_vaddr;
    is_found |= segment->p_type == PT_DYNAMIC && begin == (uintptr_t)dynamic;
    if (segment->p_type == PT_GNU_RELRO) {
      object.locked_begin = begin;
      object.locked_end = begin + segment->p_memsz;
    }
  }
  if (!is_found)
    return false;
  for (const Elf64_Dyn *entry = dynamic; entry->d_tag != DT_NULL; entry++) {
    if (entry->d_tag < DT_NUM)
      object.tags[entry->d_tag] = entry->d_un.d_val;
  }
  bind_slots(&object, DT_JMPREL, DT_PLTRELSZ);
  bind_slots(&object, DT_RELA, DT_RELASZ);
  return true;
}

void host_teams_mend(const void *dynamic) { dl_iterate_phdr(mend_if_found, (void *)dynamic); }
