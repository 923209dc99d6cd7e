// Takes a loaded image away from the dynamic loader.
//
// The loader walks its whole list of libraries at each load and unload, so with 4,000 programs each
// took three times as long. An image of offramp-cc needs the loader only to find its imports. So
// once it is loaded, it can be copied to new memory, and the loader's copy closed.
#include "base/arithmetic.h"
#include "program.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE = 4 * KIB };

struct move {
  const struct elf_image *elf;
  const char *from;
  char *to;
  size_t size;
  struct library *library;
};

static bool visit_segments(struct move *move, bool (*visit)(struct move *, const GElf_Phdr *)) {
  for (int i = 0; i < move->elf->header.e_phnum; i++) {
    GElf_Phdr segment;
    // Thread-local variables live in the loader's tables.
    if (!gelf_getphdr(move->elf->elf, i, &segment) || segment.p_type == PT_TLS ||
        (segment.p_type == PT_LOAD && !visit(move, &segment)))
      return false;
  }
  return true;
}

static bool measure(struct move *move, const GElf_Phdr *segment) {
  bool has_own_pages = segment->p_vaddr >= move->size;
  move->size = round_up(segment->p_vaddr + segment->p_memsz, PAGE);
  return has_own_pages && segment->p_align <= PAGE && segment->p_flags & PF_R;
}

static bool set_access(const struct move *move, const GElf_Phdr *segment, int access) {
  size_t lead = segment->p_vaddr % PAGE;
  return mprotect(move->to + segment->p_vaddr - lead, lead + segment->p_memsz, access) == 0;
}

static bool copy(struct move *move, const GElf_Phdr *segment) {
  if (!set_access(move, segment, PROT_READ | PROT_WRITE))
    return false;
  memcpy(move->to + segment->p_vaddr, move->from + segment->p_vaddr, segment->p_filesz);
  return true;
}

static bool protect(struct move *move, const GElf_Phdr *segment) {
  if (segment->p_flags & PF_W)
    return !(segment->p_flags & PF_X); // `copy` left it writable
  return set_access(move, segment, PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0));
}

// Pointers into the image move with it, and those to its imports stay.
static bool relocate(struct move *move, Elf_Data *relocations, Elf_Data *symbols) {
  GElf_Rela relocation;
  for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
    unsigned type = GELF_R_TYPE(relocation.r_info);
    bool has_symbol =
        type == R_X86_64_64 || type == R_X86_64_GLOB_DAT || type == R_X86_64_JUMP_SLOT;
    GElf_Sym symbol = {0};
    if (has_symbol ? !gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol)
                   : type != R_X86_64_RELATIVE)
      return false;
    if (has_symbol && (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx == SHN_ABS))
      continue;
    uintptr_t pointer = (uintptr_t)move->to + symbol.st_value + (uintptr_t)relocation.r_addend;
    memcpy(move->to + relocation.r_offset, &pointer, sizeof pointer);
  }
  return true;
}

static bool hold_dependencies(struct move *move, Elf_Data *entries, size_t names) {
  struct library *library = move->library;
  GElf_Dyn entry;
  for (int i = 0; gelf_getdyn(entries, i, &entry); i++) {
    // The C runtime's own initializer leaves no state behind, but any other might.
    if (entry.d_tag == DT_RELR ||
        (entry.d_tag == DT_INIT_ARRAYSZ && entry.d_un.d_val > sizeof(void *)))
      return false;
    if (entry.d_tag != DT_NEEDED)
      continue;
    const char *name = elf_strptr(move->elf->elf, names, entry.d_un.d_val);
    void *handle = name && library->dependency_count < COUNT_OF(library->dependencies)
                       ? dlopen(name, RTLD_NOW | RTLD_NOLOAD)
                       : NULL;
    if (!handle)
      return false;
    library->dependencies[library->dependency_count++] = handle;
  }
  return true;
}

static bool apply_sections(struct move *move) {
  Elf *elf = move->elf->elf;
  for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
    GElf_Shdr info;
    if (!gelf_getshdr(section, &info) ||
        (info.sh_type == SHT_DYNAMIC &&
         !hold_dependencies(move, elf_getdata(section, NULL), info.sh_link)) ||
        (info.sh_type == SHT_RELA && info.sh_flags & SHF_ALLOC &&
         !relocate(move, elf_getdata(section, NULL),
                   elf_getdata(elf_getscn(elf, info.sh_link), NULL))))
      return false;
  }
  return true;
}

static void release(struct library *library, void *memory, size_t size) {
  munmap(memory, size);
  while (library->dependency_count)
    dlclose(library->dependencies[--library->dependency_count]);
}

bool library_detach(const struct elf_image *elf, struct library *library) {
  static const char catches[] = "__gxx_personality_v0"; // the unwinder asks the loader for frames
  struct move move = {.elf = elf, .from = library->base, .library = library};
  if (memmem(elf->bytes, elf->size, catches, sizeof catches) || !visit_segments(&move, measure) ||
      !move.size)
    return false;
  move.to = mmap(NULL, move.size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (move.to == MAP_FAILED)
    return false;
  if (!visit_segments(&move, copy) || !apply_sections(&move) || !visit_segments(&move, protect)) {
    release(library, move.to, move.size);
    return false;
  }
  dlclose(library->handle);
  library->handle = NULL;
  library->base = move.to;
  library->detached_size = move.size;
  return true;
}

void library_free_detached(struct library *library) {
  release(library, library->base, library->detached_size);
}
