// A host kernel that adds every CPU that its thread could run on to a set.
#include <sched.h>

// NOLINTNEXTLINE(misc-use-internal-linkage): it is found by name.
void note_cpus(cpu_set_t *seen) {
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  CPU_SET(sched_getcpu(), &allowed);
  CPU_OR(seen, seen, &allowed);
}
