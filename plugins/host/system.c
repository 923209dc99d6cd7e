#include "system.h"

#include "base/arithmetic.h"
#include "base/macros.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NO_LIMIT UINT64_MAX

static FILE *open_file(const char *folder, const char *name) {
  const char *root = secure_getenv("HWLOC_FSROOT");
  char path[PATH_MAX];
  int length = snprintf(path, sizeof path, "%s%s/%s", root ? root : "", folder, name);
  return length < PATH_MAX ? fopen(path, "re") : NULL;
}

// The process's own files are empty or gone once its main thread has ended.
static FILE *open_own_file(const char *name) {
  FILE *file = open_file("/proc/thread-self", name);
  return file ? file : open_file("/proc/self", name);
}

// The first number after `key` on the first line that starts with it, or else `fallback`.
static uint64_t read_number(const char *folder, const char *name, const char *key,
                            uint64_t fallback) {
  FILE *file = open_file(folder, name);
  if (!file)
    return fallback;
  char line[256];
  while (fgets(line, sizeof line, file)) {
    if (strncmp(line, key, strlen(key)) == 0) {
      const char *value = line + strlen(key);
      value += strspn(value, " \t:");
      if (*value >= '0' && *value <= '9')
        fallback = strtoull(value, NULL, 10);
      break;
    }
  }
  fclose(file);
  return fallback;
}

//===-- Finding a cgroup --------------------------------------------------------------------===//

struct cgroup {
  bool is_v2;
  char folder[PATH_MAX];
  size_t mount_length; // of the part of `folder` that is the mount point
};

static bool lists(const char *list, const char *word) {
  for (size_t length; *list; list += length + !!list[length]) {
    length = strcspn(list, ",");
    if (length == strlen(word) && strncmp(list, word, length) == 0)
      return true;
  }
  return false;
}

// Gives the path of the process's cgroup, which the caller frees. A controller that no v1 hierarchy
// has taken is v2's.
static char *find_path(const char *controller, bool *out_is_v2) {
  FILE *file = open_own_file("cgroup");
  if (!file)
    return NULL;
  char *line = NULL, *path = NULL;
  *out_is_v2 = true;
  for (size_t capacity = 0; *out_is_v2 && getline(&line, &capacity, file) > 0;) {
    char *rest = line;
    strsep(&rest, ":");
    const char *controllers = strsep(&rest, ":");
    if (rest && (!*controllers || lists(controllers, controller))) {
      *out_is_v2 = !*controllers;
      free(path);
      path = strndup(rest, strcspn(rest, "\n"));
    }
  }
  free(line);
  fclose(file);
  return path;
}

// The kernel writes a space or a backslash in a path as three octal digits after a backslash.
static char *unescape(char *text) {
  char *out = text;
  for (const char *in = text; *in; in++) {
    if (*in == '\\' && strspn(in + 1, "01234567") >= 3) {
      *out++ = (char)((in[1] - '0') << 6 | (in[2] - '0') << 3 | (in[3] - '0'));
      in += 3;
    } else {
      *out++ = *in;
    }
  }
  *out = '\0';
  return text;
}

// Whether a line of mountinfo shows the cgroup at `path`. A container often mounts only a branch.
static bool locate(char *line, const char *controller, const char *path, struct cgroup *cgroup) {
  enum { BRANCH = 3, MOUNT_POINT = 4, TYPE = 0, OPTIONS = 2 };
  char *tail = strstr(line, " - "), *before[MOUNT_POINT + 1], *after[OPTIONS + 1];
  if (!tail)
    return false;
  *tail = '\0';
  tail += strlen(" - ");
  for (size_t i = 0; i <= MOUNT_POINT; i++)
    before[i] = strsep(&line, " ");
  for (size_t i = 0; i <= OPTIONS; i++)
    after[i] = strsep(&tail, " \n");
  if (!before[MOUNT_POINT] || !after[OPTIONS] ||
      strcmp(after[TYPE], cgroup->is_v2 ? "cgroup2" : "cgroup") != 0 ||
      (!cgroup->is_v2 && !lists(after[OPTIONS], controller)))
    return false;

  const char *branch = unescape(before[BRANCH]), *mount_point = unescape(before[MOUNT_POINT]);
  size_t shared = strcmp(branch, "/") == 0 ? 0 : strlen(branch);
  if (strncmp(path, branch, shared) != 0 || (path[shared] && path[shared] != '/'))
    return false;
  cgroup->mount_length = strlen(mount_point);
  return snprintf(cgroup->folder, PATH_MAX, "%s%s", mount_point,
                  strcmp(path, "/") == 0 ? "" : path + shared) < PATH_MAX;
}

static bool find_cgroup(const char *controller, struct cgroup *out_cgroup) {
  char *path = find_path(controller, &out_cgroup->is_v2), *line = NULL;
  FILE *mounts = path ? open_own_file("mountinfo") : NULL;
  bool is_found = false;
  for (size_t capacity = 0; mounts && !is_found && getline(&line, &capacity, mounts) > 0;)
    is_found = locate(line, controller, path, out_cgroup);
  if (mounts)
    fclose(mounts);
  free(line);
  free(path);
  return is_found;
}

// The least that `limit` gives for the process's cgroup and those above it, since each one binds.
static uint64_t tightest(const char *controller, uint64_t (*limit)(const struct cgroup *)) {
  struct cgroup cgroup;
  if (!find_cgroup(controller, &cgroup))
    return NO_LIMIT;
  uint64_t least = limit(&cgroup);
  for (char *slash; (slash = strrchr(cgroup.folder + cgroup.mount_length, '/'));) {
    *slash = '\0';
    least = smaller(least, limit(&cgroup));
  }
  return least;
}

//===-- Limits ------------------------------------------------------------------------------===//

static uint64_t cpu_limit(const struct cgroup *cgroup) {
  const char *folder = cgroup->folder;
  uint64_t quota = read_number(folder, cgroup->is_v2 ? "cpu.max" : "cpu.cfs_quota_us", "", 0);
  if (!quota)
    return NO_LIMIT;
  char key[24] = ""; // v2 has the period after the quota
  if (cgroup->is_v2)
    snprintf(key, sizeof key, "%" PRIu64, quota);
  uint64_t period = read_number(folder, cgroup->is_v2 ? "cpu.max" : "cpu.cfs_period_us", key, 0);
  return period ? (quota - 1) / period + 1 : NO_LIMIT;
}

static const struct memory_files {
  const char *limit, *usage, *reclaimable_key;
} memory_files[] = {
    {"memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file "},
    {"memory.max", "memory.current", "inactive_file "},
};

static uint64_t memory_limit(const struct cgroup *cgroup) {
  return read_number(cgroup->folder, memory_files[cgroup->is_v2].limit, "", NO_LIMIT);
}

static uint64_t memory_room(const struct cgroup *cgroup) {
  const struct memory_files *files = &memory_files[cgroup->is_v2];
  uint64_t limit = memory_limit(cgroup);
  if (limit == NO_LIMIT)
    return NO_LIMIT;
  // Cached files count as used, but the kernel gives the idle ones up before it refuses anything.
  uint64_t used = read_number(cgroup->folder, files->usage, "", 0);
  used -= smaller(used, read_number(cgroup->folder, "memory.stat", files->reclaimable_key, 0));
  return limit - smaller(limit, used);
}

static uint64_t pages(int which) { return (uint64_t)sysconf(which) * (uint64_t)getpagesize(); }

uint64_t system_cpu_quota(void) { return tightest("cpu", cpu_limit); }

uint64_t system_memory_size(void) {
  return smaller(pages(_SC_PHYS_PAGES), tightest("memory", memory_limit));
}

uint64_t system_memory_free(void) {
  uint64_t kib = read_number("/proc", "meminfo", "MemAvailable", pages(_SC_AVPHYS_PAGES) / KIB);
  return smaller(kib * KIB, tightest("memory", memory_room));
}

uint64_t system_cpu_clock(const cpu_set_t *cpus) {
  uint64_t fastest = 0;
  for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
    if (!CPU_ISSET(cpu, cpus))
      continue;
    char folder[64];
    snprintf(folder, sizeof folder, "/sys/devices/system/cpu/cpu%d/cpufreq", cpu);
    uint64_t khz = read_number(folder, "cpuinfo_max_freq", "", 0);
    fastest = larger(khz, fastest);
  }
  // A virtual machine has no frequency driver, and its rate is fixed.
  return fastest ? fastest / 1000 : read_number("/proc", "cpuinfo", "cpu MHz", 0);
}

// These two give the millions of transfers a second at which the firmware says that the module in a
// slot runs: 0 if it does not say, and NO_LIMIT if there is no such slot.
static uint64_t read_firmware_table(unsigned slot) {
  enum { LENGTH = 1, CONFIGURED_SPEED = 0x20, SEE_ELSEWHERE = 0xffff }; // of SMBIOS type 17
  char name[32];
  snprintf(name, sizeof name, "17-%u/raw", slot);
  FILE *file = open_file("/sys/firmware/dmi/entries", name);
  if (!file)
    return NO_LIMIT;
  uint8_t entry[CONFIGURED_SPEED + 2];
  bool is_whole = fread(entry, sizeof entry, 1, file) && entry[LENGTH] >= sizeof entry;
  fclose(file);
  unsigned speed = is_whole ? entry[CONFIGURED_SPEED] | entry[CONFIGURED_SPEED + 1] << 8 : 0;
  return speed == SEE_ELSEWHERE ? 0 : speed;
}

// Only root may read those tables, but udev keeps a copy.
static uint64_t read_udev_record(unsigned slot) {
  static const char folder[] = "/run/udev/data", name[] = "+dmi:id";
  if (slot >= read_number(folder, name, "E:MEMORY_ARRAY_NUM_DEVICES=", 0))
    return NO_LIMIT;
  char key[64];
  snprintf(key, sizeof key, "E:MEMORY_DEVICE_%u_CONFIGURED_SPEED_MTS=", slot);
  return read_number(folder, name, key, 0);
}

static uint64_t slowest_module(uint64_t (*read_slot)(unsigned)) {
  enum { MAX_SLOTS = 256 };
  uint64_t slowest = 0, speed;
  for (unsigned slot = 0; slot < MAX_SLOTS && (speed = read_slot(slot)) != NO_LIMIT; slot++)
    slowest = speed && (!slowest || speed < slowest) ? speed : slowest;
  return slowest;
}

uint64_t system_memory_clock(void) {
  uint64_t speed = slowest_module(read_udev_record);
  return (speed ? speed : slowest_module(read_firmware_table)) / 2; // two transfers a cycle
}

bool system_shows_ecc(void) {
  return read_number("/sys/devices/system/edac/mc/mc0", "ce_count", "", NO_LIMIT) != NO_LIMIT;
}
