#include "core/queue/trace_file.h"

#include "base/api_types.h"
#include "base/json_bytes.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static const char beginning[] = "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[",
                  ending[] = "\n]}\n";
enum { ENDING_SIZE = sizeof ending - 1 };

static bool give_up(struct trace_file *file, const char *reason) {
  fputs("offramp: cannot write the profile '", stderr);
  print_escaped(stderr, file->path);
  fprintf(stderr, "': %s\n", reason);
  if (file->descriptor >= 0) {
    // Keep the file valid JSON: put the ending back where it was.
    if (file->written && pwrite(file->descriptor, ending, ENDING_SIZE, file->written) > 0)
      (void)!ftruncate(file->descriptor, file->written + ENDING_SIZE);
    close(file->descriptor);
  }
  file->descriptor = -1;
  return false;
}

bool trace_file_flush(struct trace_file *file) {
  if (file->descriptor < 0)
    return false;
  struct rlimit limit; // writing past it would raise SIGXFSZ
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
      (size_t)file->written + file->used + ENDING_SIZE > limit.rlim_cur)
    return give_up(file, strerrordesc_np(EFBIG));
  memcpy(file->buffer + file->used, ending, ENDING_SIZE);
  for (size_t done = 0, size = file->used + ENDING_SIZE; done < size;) {
    ssize_t count =
        pwrite(file->descriptor, file->buffer + done, size - done, file->written + (off_t)done);
    if (count < 0 && errno != EINTR)
      return give_up(file, strerrordesc_np(errno));
    done += count < 0 ? 0 : (size_t)count;
  }
  file->written += (off_t)file->used;
  file->used = 0;
  return true;
}

bool trace_file_open(struct trace_file *file, const char *path) {
  const char *pid = strstr(path, "%p");
  if (pid)
    snprintf(file->path, sizeof file->path, "%.*s%d%s", (int)(pid - path), path, getpid(), pid + 2);
  else
    snprintf(file->path, sizeof file->path, "%s", path);
  file->written = 0;
  file->has_events = false;
  file->used = sizeof beginning - 1;
  memcpy(file->buffer, beginning, file->used);
  // Not blocking, so that a FIFO with no reader is an error and not a hang.
  file->descriptor = open(file->path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
  struct stat status;
  if (file->descriptor < 0 || fstat(file->descriptor, &status) != 0)
    return give_up(file, strerrordesc_np(errno));
  if (S_ISREG(status.st_mode)) {
    // Child processes and MPI ranks inherit OFFRAMP_PROFILE, and must not share the file.
    if (flock(file->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
      return give_up(file, "another process is writing it; put %p in its name");
    if (ftruncate(file->descriptor, 0) != 0)
      return give_up(file, strerrordesc_np(errno));
  }
  return trace_file_flush(file);
}

static size_t room_left(const struct trace_file *file) {
  return sizeof file->buffer - ENDING_SIZE - file->used;
}

bool trace_file_begin_event(struct trace_file *file) {
  // Escaping makes a text up to six times as long.
  enum { MAX_EVENT = 4 * 6 * TRACE_MAX_TEXT + KIB };
  _Static_assert(sizeof file->buffer > MAX_EVENT + ENDING_SIZE, "any event fits the buffer");
  if (file->descriptor < 0 || (room_left(file) < MAX_EVENT && !trace_file_flush(file)))
    return false;
  if (file->has_events)
    file->buffer[file->used++] = ',';
  file->buffer[file->used++] = '\n';
  file->has_events = true;
  return true;
}

void trace_file_print(struct trace_file *file, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  file->used += (size_t)vsnprintf(file->buffer + file->used, room_left(file), format, arguments);
  va_end(arguments);
}

void trace_file_text(struct trace_file *file, const char *text) {
  size_t length = strnlen(text, TRACE_MAX_TEXT);
  while (length && (text[length] & 0xc0) == 0x80) // do not cut a UTF-8 character in two
    length--;
  json_t *string = json_from_bytes(text, length);
  size_t size = json_dumpb(string, file->buffer + file->used, room_left(file), JSON_ENCODE_ANY);
  json_decref(string);
  file->used += size;
  if (!size) // memory has run out
    trace_file_print(file, "\"\"");
}
