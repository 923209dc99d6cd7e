// What a compilation's result depends on, and so when the cache can stand in for the compiler.
#include "base/macros.h"
#include "jit/internal.h"

#include <fnmatch.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// These lead offramp-cc or clang to other files. Those from the fifth on list folders of headers.
static const char *const variables[] = {
    "PATH",  "CUDA_PATH",      "ROCM_PATH",         "LIBRARY_PATH",
    "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"};
enum { FIRST_HEADER_VARIABLE = 4 };

static bool has_option(const ol_compile_desc_t *request, const char *pattern) {
  for (size_t i = 0; i < request->NumOptions; i++) {
    if (fnmatch(pattern, request->Options[i], 0) == 0)
      return true;
  }
  return false;
}

static bool tells_the_time(const void *text, size_t size) {
  return memmem(text, size, "__TIME", strlen("__TIME")) ||
         memmem(text, size, "__DATE__", strlen("__DATE__"));
}

// With these options the compiler reads files or asks the machine in ways that it does not report.
static bool may_cache(const ol_compile_desc_t *request) {
  static const char *const untracked[] = {
      "-[lL]*",     "-Wl,*",          "-X[clp]*",   "@*",           "--arch*",  "-M*",
      "-m*=native", "-f*-use*",       "-f*plugin*", "-f*list=*",    "*.ll",     "*.bc",
      "--config*",  "--emit-header*", "-fmodule*",  "-include-pch", "*__TIME*", "*__DATE__*"};
  for (size_t i = 0; i < COUNT_OF(untracked); i++) {
    if (has_option(request, untracked[i]))
      return false;
  }
  for (size_t i = 0; i < request->NumHeaders; i++) {
    if (tells_the_time(request->Headers[i].Text, strlen(request->Headers[i].Text)))
      return false;
  }
  return !(request->Flags & OL_COMPILE_FLAG_NO_CACHE) && !getenv("CCC_OVERRIDE_OPTIONS") &&
         !tells_the_time(request->Source, request->SourceSize);
}

// Each field has its length before it, so that no two requests give one key.
static void add_bytes(FILE *key, const void *bytes, size_t size) {
  fwrite(&size, sizeof size, 1, key);
  fwrite(bytes, 1, size, key);
}

static void add_text(FILE *key, const char *text) {
  add_bytes(key, text ? text : "", text ? strlen(text) + 1 : 0);
}

static bool make_key(const char *compiler, const ol_compile_desc_t *request, const char *arch,
                     struct text *out_key) {
  FILE *key = text_open(out_key);
  if (!key)
    return false;
  add_text(key, OFFRAMP_VERSION);
  add_text(key, compiler);
  add_text(key, arch);
  const size_t numbers[] = {request->Language, request->NumHeaders, request->NumOptions};
  add_bytes(key, numbers, sizeof numbers);
  add_bytes(key, request->Source, request->SourceSize);
  for (size_t i = 0; i < request->NumHeaders; i++) {
    add_text(key, request->Headers[i].Name);
    add_text(key, request->Headers[i].Text);
  }
  for (size_t i = 0; i < request->NumOptions; i++)
    add_text(key, request->Options[i]);
  for (size_t i = 0; i < COUNT_OF(variables); i++)
    add_text(key, getenv(variables[i]));
  // Debug information names the current folder. A relative path is stamped from there anyway.
  char folder[PATH_MAX];
  add_text(key, has_option(request, "-g*") ? getcwd(folder, sizeof folder) : NULL);
  return text_close(key) && out_key->bytes;
}

static void add_path(FILE *inputs, const char *path, size_t length) {
  fprintf(inputs, "%.*s%c", (int)length, path, 0);
}

// A new file in a folder of headers can hide one that was read, and changes the folder's stamp.
static void add_header_folders(FILE *inputs, const ol_compile_desc_t *request) {
  static const char *const options[] = {"-I", "-isystem", "-iquote", "-idirafter"};
  for (size_t i = 0; i < request->NumOptions; i++) {
    for (size_t j = 0; j < COUNT_OF(options); j++) {
      if (strncmp(request->Options[i], options[j], strlen(options[j])) != 0)
        continue;
      const char *folder = request->Options[i] + strlen(options[j]);
      folder = *folder || i + 1 == request->NumOptions ? folder : request->Options[i + 1];
      add_path(inputs, folder, strlen(folder));
    }
  }
  for (size_t i = FIRST_HEADER_VARIABLE; i < COUNT_OF(variables); i++) {
    for (const char *at = getenv(variables[i]); at && *at; at += *at == ':') {
      add_path(inputs, at, strcspn(at, ":"));
      at += strcspn(at, ":");
    }
  }
}

static void store(int cache, struct text key, const char *compiler,
                  const ol_compile_desc_t *request, struct text read, struct timespec start,
                  const struct jit_result *result) {
  struct text inputs = {0};
  FILE *out = text_open(&inputs);
  if (!out)
    return;
  add_path(out, compiler, strlen(compiler));
  fwrite(read.bytes, 1, read.size, out);
  add_header_folders(out, request);
  if (text_close(out) && inputs.bytes)
    cache_store(cache, key, inputs, start, result);
  free(inputs.bytes);
}

ol_result_t jit_compile(const ol_compile_desc_t *request, const char *arch,
                        struct jit_result *out_result) {
  *out_result = (struct jit_result){0};
  char compiler[PATH_MAX];
  TRY(child_find_compiler(compiler));
  // A thread that was cancelled in here would leave a process and a folder behind.
  int cancel_state;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  struct text key = {0}, inputs = {0};
  int cache = may_cache(request) && make_key(compiler, request, arch, &key) ? cache_open() : -1;
  ol_result_t result = OL_SUCCESS;
  if (cache < 0 || !cache_find(cache, key, out_result)) {
    struct timespec start;
    clock_gettime(CLOCK_REALTIME_COARSE, &start);
    result = child_compile(compiler, request, arch, out_result, &inputs);
    if (!result && cache >= 0 && inputs.size)
      store(cache, key, compiler, request, inputs, start, out_result);
  }
  if (cache >= 0)
    close(cache);
  free(key.bytes);
  free(inputs.bytes);
  pthread_setcancelstate(cancel_state, NULL);
  return result;
}
