// The cache is a folder with one file for each key. An entry holds its whole key, so the hash in
// its name only has to spread them. It also holds a stamp of each file that compiling read or
// looked for, and is a hit only while they all still fit.
//
// Entries are renamed into place and never changed, so processes need no lock. The time of an
// entry's last change is that of its last use, and a store removes the oldest ones over the limit.
#include "base/macros.h"
#include "jit/internal.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

// About 10,000 small kernels, whose entries a store looks through in 30 ms.
enum { DEFAULT_CACHE_MIB = 256, NAME_SIZE = 48 };

enum part { PART_KEY, PART_INPUTS, PART_STAMPS, PART_LOG, PART_FILE, PART_COUNT };

// The parts follow it. The key names the release, so no other release reads further than that.
struct entry_header {
  uint64_t checksum; // of all after it
  uint64_t sizes[PART_COUNT];
};

// All zero if there is no such file.
struct stamp {
  uint64_t inode, size, seconds, nanoseconds;
};

static uint64_t size_limit(void) {
  const char *text = secure_getenv("OFFRAMP_CACHE_MIB");
  char *end = NULL;
  uint64_t mib = text && *text >= '0' && *text <= '9' ? strtoull(text, &end, 10) : 0;
  return (end && !*end && mib <= UINT32_MAX ? mib : DEFAULT_CACHE_MIB) * MIB;
}

int cache_open(void) {
  const char *base = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
  bool has_base = base && *base == '/';
  char path[PATH_MAX];
  if (!size_limit() || (!has_base && (!home || *home != '/')) ||
      snprintf(path, sizeof path, has_base ? "%s/offramp" : "%s/.cache/offramp",
               has_base ? base : home) >= PATH_MAX)
    return -1;
  int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) {
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
      *slash = '\0';
      mkdir(path, S_IRWXU);
    }
    mkdir(path, S_IRWXU);
    folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  }
  // Whoever can write here can run code as this user, and whoever can read sees the sources.
  struct stat status;
  if (folder >= 0 && (fstat(folder, &status) != 0 || status.st_uid != geteuid() ||
                      status.st_mode & (S_IRWXG | S_IRWXO))) {
    close(folder);
    return -1;
  }
  return folder;
}

static void name_entry(struct text key, char *out_name) {
  const Bytef *bytes = (const Bytef *)key.bytes;
  snprintf(out_name, NAME_SIZE, "%08lx%08lx", crc32_z(0, bytes, key.size),
           adler32_z(1, bytes, key.size));
}

static uint64_t checksum_of(struct text entry) {
  return crc32_z(0, (const Bytef *)entry.bytes + sizeof(uint64_t), entry.size - sizeof(uint64_t));
}

// The time is that of the last change of any kind, which no tool can set back.
static struct stamp stamp_of(const char *path) {
  struct stat status;
  if (stat(path, &status) != 0)
    return (struct stamp){0};
  return (struct stamp){status.st_ino, (uint64_t)status.st_size, (uint64_t)status.st_ctim.tv_sec,
                        (uint64_t)status.st_ctim.tv_nsec};
}

//===-- Finding -----------------------------------------------------------------------------===//

static bool split_entry(struct text entry, struct text out_parts[PART_COUNT]) {
  struct entry_header header;
  if (entry.size < sizeof header)
    return false;
  memcpy(&header, entry.bytes, sizeof header);
  size_t at = sizeof header;
  for (enum part part = 0; part < PART_COUNT; at += header.sizes[part++]) {
    if (header.sizes[part] > entry.size - at)
      return false;
    out_parts[part] = (struct text){entry.bytes + at, header.sizes[part]};
  }
  return at == entry.size && header.checksum == checksum_of(entry);
}

static bool are_unchanged(struct text inputs, struct text stamps) {
  size_t used = 0;
  for (size_t at = 0; at < inputs.size; at += strlen(inputs.bytes + at) + 1) {
    struct stamp now = stamp_of(inputs.bytes + at);
    if (stamps.size - used < sizeof now || memcmp(&now, stamps.bytes + used, sizeof now) != 0)
      return false;
    used += sizeof now;
  }
  return true;
}

static bool copy_text(struct text from, struct text *out_text) {
  if (!(out_text->bytes = malloc(from.size + 1)))
    return false;
  *(char *)mempcpy(out_text->bytes, from.bytes, from.size) = '\0';
  out_text->size = from.size;
  return true;
}

bool cache_find(int cache, struct text key, struct jit_result *out_result) {
  char name[NAME_SIZE];
  name_entry(key, name);
  struct text entry, parts[PART_COUNT];
  struct jit_result found = {0};
  bool is_hit = text_read_file(cache, name, &entry) && split_entry(entry, parts) &&
                parts[PART_KEY].size == key.size &&
                memcmp(parts[PART_KEY].bytes, key.bytes, key.size) == 0 &&
                are_unchanged(parts[PART_INPUTS], parts[PART_STAMPS]) &&
                copy_text(parts[PART_LOG], &found.log) && copy_text(parts[PART_FILE], &found.file);
  free(entry.bytes);
  if (!is_hit) {
    free(found.log.bytes);
    return false;
  }
  utimensat(cache, name, NULL, 0);
  *out_result = found;
  return true;
}

//===-- Storing -----------------------------------------------------------------------------===//

struct listed {
  char name[NAME_SIZE];
  struct timespec used;
  uint64_t size;
};

static int compare_newest_first(const void *left, const void *right) {
  struct timespec a = ((const struct listed *)left)->used, b = ((const struct listed *)right)->used;
  return a.tv_sec != b.tv_sec ? (a.tv_sec < b.tv_sec) - (a.tv_sec > b.tv_sec)
                              : (a.tv_nsec < b.tv_nsec) - (a.tv_nsec > b.tv_nsec);
}

// The draft of a process that was killed goes in the same way. Files with other names are left.
static void trim(int cache, uint64_t limit) {
  struct dirent **names;
  int count = scandirat(cache, ".", &names, NULL, NULL);
  if (count < 0)
    return;
  struct listed *entries = calloc((size_t)count + 1, sizeof *entries);
  size_t known = 0;
  for (int i = 0; i < count; free(names[i++])) {
    const char *name = names[i]->d_name;
    size_t length = strspn(name, "0123456789abcdef");
    struct stat status;
    if (entries && (length == 16 || length == 32) && !name[length] &&
        fstatat(cache, name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
      entries[known] = (struct listed){.used = status.st_mtim, .size = (uint64_t)status.st_size};
      memcpy(entries[known++].name, name, length);
    }
  }
  free((void *)names);
  if (entries)
    qsort(entries, known, sizeof *entries, compare_newest_first);
  for (uint64_t i = 0, total = 0; i < known; i++) {
    if ((total += entries[i].size) > limit)
      unlinkat(cache, entries[i].name, 0);
  }
  free(entries);
}

// False if a file has changed since `start`, for then the compiler may have seen it otherwise.
static bool write_stamps(struct text inputs, struct timespec start, FILE *out) {
  for (size_t at = 0; at < inputs.size; at += strlen(inputs.bytes + at) + 1) {
    struct stamp stamp = stamp_of(inputs.bytes + at);
    if (stamp.seconds > (uint64_t)start.tv_sec ||
        (stamp.seconds == (uint64_t)start.tv_sec && stamp.nanoseconds >= (uint64_t)start.tv_nsec))
      return false;
    fwrite(&stamp, sizeof stamp, 1, out);
  }
  return true;
}

static bool join_entry(const struct text parts[PART_COUNT], struct text *out_entry) {
  struct entry_header header = {0};
  size_t size = sizeof header;
  for (enum part part = 0; part < PART_COUNT; part++)
    size += header.sizes[part] = parts[part].size;
  // Writing past the process's limit on files would raise SIGXFSZ.
  struct rlimit files;
  if (size > size_limit() || (getrlimit(RLIMIT_FSIZE, &files) == 0 && size > files.rlim_cur) ||
      !(out_entry->bytes = malloc(size)))
    return false;
  out_entry->size = size;
  char *end = mempcpy(out_entry->bytes, &header, sizeof header);
  for (enum part part = 0; part < PART_COUNT; part++)
    end = mempcpy(end, parts[part].bytes, parts[part].size);
  header.checksum = checksum_of(*out_entry);
  memcpy(out_entry->bytes, &header, sizeof header);
  return true;
}

void cache_store(int cache, struct text key, struct text inputs, struct timespec start,
                 const struct jit_result *result) {
  struct text stamps = {0}, entry = {0};
  FILE *out = text_open(&stamps);
  bool is_settled = out && write_stamps(inputs, start, out);
  uint64_t random;
  if (out && text_close(out) && is_settled && stamps.bytes &&
      join_entry((struct text[]){key, inputs, stamps, result->log, result->file}, &entry) &&
      getrandom(&random, sizeof random, GRND_NONBLOCK) == sizeof random) {
    char name[NAME_SIZE], draft[NAME_SIZE];
    name_entry(key, name);
    snprintf(draft, sizeof draft, "%.16s%016lx", name, random);
    trim(cache, size_limit() - entry.size);
    if (write_new_file(cache, draft, entry.bytes, entry.size) &&
        renameat(cache, draft, cache, name) != 0)
      unlinkat(cache, draft, 0);
  }
  free(stamps.bytes);
  free(entry.bytes);
}
