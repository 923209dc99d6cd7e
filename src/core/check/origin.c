#include "core/check/origin.h"

#include "base/range_map.h"
#include "core/check/names.h"
#include "core/object/current_call.h"

#include <errno.h>
#include <execinfo.h>
#include <link.h>
#include <string.h>

enum { MAX_FRAMES = 24 }; // the runtime's own calls go no deeper

// The linker puts these around this library's code.
__attribute__((visibility("hidden"))) extern const char __ehdr_start[], __etext[];

static struct range openmp_code; // constant while the runtime is up

static int find_openmp(struct dl_phdr_info *library, size_t size, void *unused) {
  (void)size, (void)unused;
  for (size_t i = 0; strstr(library->dlpi_name, "omptarget.so") && i < library->dlpi_phnum; i++) {
    const Elf64_Phdr *segment = &library->dlpi_phdr[i];
    uintptr_t begin = library->dlpi_addr + segment->p_vaddr;
    if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
      openmp_code = (struct range){begin, begin + segment->p_memsz};
  }
  return 0;
}

void origins_start(void) {
  dl_iterate_phdr(find_openmp, NULL);
  backtrace(&(void *){NULL}, 1); // the first one loads the unwinder; see file_of
}

struct code_file {
  uintptr_t code, base;
  struct phrase name; // without its folder; empty if no file has that code
};

static int find_file(struct dl_phdr_info *library, size_t size, void *argument) {
  (void)size;
  struct code_file *file = argument;
  for (size_t i = 0; i < library->dlpi_phnum; i++) {
    const Elf64_Phdr *segment = &library->dlpi_phdr[i];
    if (segment->p_type != PT_LOAD ||
        file->code - library->dlpi_addr - segment->p_vaddr >= segment->p_memsz)
      continue;
    file->base = library->dlpi_addr;
    file->name = phrase("%s", *library->dlpi_name ? basename(library->dlpi_name)
                                                  : program_invocation_short_name);
    return 1;
  }
  return 0;
}

// Our callers hold check_lock, which a library's constructor may be waiting for. So this cannot use
// dladdr, which like dlopen waits until that constructor has ended.
static struct code_file file_of(const void *code) {
  struct code_file file = {.code = (uintptr_t)code};
  dl_iterate_phdr(find_file, &file);
  return file;
}

static bool is_ours(const void *code) {
  struct range byte = {(uintptr_t)code, (uintptr_t)code + 1};
  return range_contains((struct range){(uintptr_t)__ehdr_start, (uintptr_t)__etext}, byte) ||
         range_contains(openmp_code, byte);
}

bool code_is_known(const void *code) { return *file_of(code).name.text; }

bool code_is_in_c_library(const void *code) {
  struct phrase name = file_of(code).name;
  return strstr(name.text, "libc.so") == name.text || strstr(name.text, "ld-linux") == name.text;
}

struct origin origin_before(const void *code) {
  return (struct origin){.code = (const char *)code - 1};
}

bool call_is_from_openmp(void) {
  void *frames[MAX_FRAMES];
  for (int i = openmp_code.end ? backtrace(frames, MAX_FRAMES) : 0; i--;)
    if ((uintptr_t)frames[i] - openmp_code.begin < range_size(openmp_code))
      return true;
  return false;
}

struct origin origin_of_call(void) {
  const ol_code_location_t *location = current_call ? current_call->location : NULL;
  if (location && location->SourceFile)
    return (struct origin){lasting_text(location->SourceFile), location->LineNumber, NULL};
  void *frames[MAX_FRAMES];
  bool was_inside = false; // a sanitizer's frame may come first
  for (int i = 0, count = backtrace(frames, MAX_FRAMES); i < count; i++) {
    if (was_inside && !is_ours(frames[i]))
      return origin_before(frames[i]);
    was_inside |= is_ours(frames[i]);
  }
  return (struct origin){0};
}

struct origin origin_of_fault(const void *code) {
  void *frames[MAX_FRAMES];
  int count = code_is_in_c_library(code) ? backtrace(frames, MAX_FRAMES) : 0, i = 0;
  while (i < count && frames[i] != code)
    i++;
  while (i < count && code_is_in_c_library(frames[i]))
    i++;
  return i < count ? origin_before(frames[i]) : (struct origin){.code = code};
}

bool origin_is_ours(struct origin origin) { return is_ours(origin.code); }

struct phrase origin_describe(struct origin origin) {
  if (origin.file)
    return phrase("%s:%u", origin.file, origin.line);
  struct code_file file = file_of(origin.code);
  return *file.name.text ? phrase("%s+%#lx", file.name.text, file.code - file.base)
                         : phrase("an unknown place");
}
