// Texts in memory and in files.
#include "jit/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

FILE *text_open(struct text *out_text) { return open_memstream(&out_text->bytes, &out_text->size); }

bool text_close(FILE *stream) {
  bool is_whole = !ferror(stream) && fflush(stream) == 0;
  return fclose(stream) == 0 && is_whole;
}

static bool read_all(int file, struct text *text) {
  struct stat status;
  if (fstat(file, &status) != 0 || !(text->bytes = malloc((size_t)status.st_size + 1)))
    return false;
  for (ssize_t got = 1; got && text->size < (size_t)status.st_size; text->size += (size_t)got) {
    got = TEMP_FAILURE_RETRY(read(file, text->bytes + text->size, status.st_size - text->size));
    if (got < 0)
      return false;
  }
  text->bytes[text->size] = '\0';
  return true;
}

bool text_read_file(int folder, const char *name, struct text *out_text) {
  *out_text = (struct text){0};
  int file = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0)
    return false;
  bool is_read = read_all(file, out_text);
  int error = errno;
  close(file);
  if (!is_read) {
    free(out_text->bytes);
    *out_text = (struct text){0};
  }
  errno = error;
  return is_read;
}

bool write_new_file(int folder, const char *name, const void *bytes, size_t size) {
  int file = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (file < 0)
    return false;
  ssize_t put = 0;
  for (size_t done = 0; done < size && put >= 0; done += (size_t)put)
    put = TEMP_FAILURE_RETRY(write(file, (const char *)bytes + done, size - done));
  int error = put < 0 ? errno : 0;
  if (close(file) != 0 && !error)
    error = errno;
  if (error)
    unlinkat(folder, name, 0);
  errno = error;
  return !error;
}
