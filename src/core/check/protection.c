#include "core/check/protection.h"

#include "base/arithmetic.h"
#include "core/memory/slab.h"

#include <cpuid.h>
#include <signal.h>
#include <sys/mman.h>

enum { PAGE = 4 * KIB };
// In the XSAVE area of a signal's frame: the set of components that it holds, and the number of the
// one with the keys' rights, whose offset a leaf of CPUID gives.
enum { XSAVE_COMPONENTS = 512, XSAVE_PKRU = 9, CPUID_XSAVE = 0xd };

static int key = -1; // never given back, since threads keep their rights to it
static _Thread_local bool is_excused;

void protection_start(void) {
  if (key < 0)
    key = pkey_alloc(0, PKEY_DISABLE_ACCESS);
}

void protection_slab_changes(const struct slab *slab, bool is_new) {
  uintptr_t begin = round_up(slab->range.begin, PAGE), end = slab->range.end / PAGE * PAGE;
  if (key >= 0 && device_is_host(slab->device) && slab->type == OL_ALLOC_TYPE_DEVICE && begin < end)
    pkey_mprotect((void *)begin, end - begin, PROT_READ | PROT_WRITE, is_new ? key : 0);
}

bool protection_set(bool is_open) {
  if (key < 0)
    return is_open;
  bool was_open = !pkey_get(key) && !is_excused;
  is_excused = false;
  pkey_set(key, is_open ? 0 : PKEY_DISABLE_ACCESS);
  return was_open;
}

bool protection_is_the_cause(const void *signal_info) {
  const siginfo_t *info = signal_info;
  return info->si_signo == SIGSEGV && info->si_code == SEGV_PKUERR && (int)info->si_pkey == key;
}

// The handler's own rights end with it, so this changes those that the return will restore.
void protection_excuse(void *signal_context, bool is_brief) {
  char *area = (char *)((ucontext_t *)signal_context)->uc_mcontext.fpregs;
  unsigned size, offset, unused;
  __cpuid_count(CPUID_XSAVE, XSAVE_PKRU, size, offset, unused, unused);
  *(uint32_t *)(area + offset) &= ~(3U << 2 * key);
  *(uint64_t *)(area + XSAVE_COMPONENTS) |= 1 << XSAVE_PKRU;
  is_excused = is_brief;
}
