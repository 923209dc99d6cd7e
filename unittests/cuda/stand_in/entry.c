// Entry points, errors, handles and injected failures.
#include "internal.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

pthread_mutex_t lock;
_Thread_local CUcontext current;

static struct range_map objects;
static size_t object_count;
static uint64_t calls_until_failure;
static bool is_initialised;

void misuse(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fputs("CUDA stand-in: ", stderr);
  vfprintf(stderr, format, arguments);
  fputs("\n", stderr);
  va_end(arguments);
  abort();
}

uint64_t setting(const char *name, uint64_t otherwise) {
  const char *text = getenv(name);
  return text ? strtoull(text, NULL, 0) : otherwise;
}

bool has_quirk(const char *name) {
  const char *quirk = getenv("CUDA_STAND_IN_QUIRK");
  return quirk && strcmp(quirk, name) == 0;
}

void *object_create(enum kind kind, size_t size) {
  struct object *object = calloc(1, size);
  if (!object)
    return NULL;
  *object = (struct object){
      {(uintptr_t)object, (uintptr_t)object + 1}, kind, kind == CONTEXT ? NULL : current};
  if (!range_map_insert(&objects, &object->range)) {
    free(object);
    return NULL;
  }
  if (object->context)
    object->context->owned[kind]++;
  object_count++;
  return object;
}

void *object_find(const void *handle, enum kind kind) {
  struct object *object = (struct object *)range_map_at(&objects, handle);
  return object && object->kind == kind ? object : NULL;
}

void object_end(struct object *object) {
  range_map_remove(&objects, &object->range);
  if (object->context)
    object->context->owned[object->kind]--;
  object_count--;
}

size_t stand_in_live_objects(void) {
  LOCK();
  return object_count;
}

uint64_t stand_in_fail_call(uint64_t n) {
  LOCK();
  uint64_t left = calls_until_failure;
  calls_until_failure = n;
  return left;
}

static const char *interrupted_call;
static void (*interruption)(void);

void stand_in_interrupt(const char *call, void (*function)(void)) {
  LOCK();
  interrupted_call = call;
  interruption = function;
}

void allow_interruption(const char *name) {
  void (*function)(void) = interruption;
  if (!function || strcmp(name, interrupted_call) != 0)
    return;
  interruption = NULL;
  pthread_mutex_unlock(&lock);
  function();
  pthread_mutex_lock(&lock);
}

void stand_in_stop_context(int status) {
  LOCK();
  current->fault = (CUresult)status;
}

CUresult admit(enum needs needs, const char *name) {
  if (needs >= NEEDS_INIT && !is_initialised)
    misuse("cu%s was called before cuInit", name);
  if (needs == NEEDS_CONTEXT && !object_find(current, CONTEXT))
    misuse("cu%s was called with no live context current", name);
  if (calls_until_failure)
    EXPECT(--calls_until_failure, UNKNOWN);
  return needs == NEEDS_CONTEXT ? current->fault : CUDA_SUCCESS;
}

CUresult Init(unsigned flags) {
  ENTER(NOTHING);
  EXPECT(!flags, INVALID_VALUE);
  CHECK((CUresult)setting("CUDA_STAND_IN_INIT_ERROR", CUDA_SUCCESS));
  is_initialised = true;
  return CUDA_SUCCESS;
}

int driver_version(void) { return (int)setting("CUDA_STAND_IN_VERSION", 13000); }

CUresult DriverGetVersion(int *out_version) {
  ENTER(NOTHING);
  *out_version = driver_version();
  return CUDA_SUCCESS;
}

CUresult GetErrorName(CUresult status, const char **out_name) {
#define ERROR(name)                                                                                \
  {                                                                                                \
    CUDA_ERROR_##name, "CUDA_ERROR_" #name                                                         \
  }
  static const struct {
    CUresult status;
    const char *name;
  } names[] = {
      ERROR(INVALID_VALUE),   ERROR(OUT_OF_MEMORY),           ERROR(NO_DEVICE),
      ERROR(INVALID_DEVICE),  ERROR(INVALID_IMAGE),           ERROR(NO_BINARY_FOR_GPU),
      ERROR(INVALID_PTX),     ERROR(INVALID_HANDLE),          ERROR(NOT_FOUND),
      ERROR(ILLEGAL_ADDRESS), ERROR(LAUNCH_OUT_OF_RESOURCES), ERROR(LAUNCH_FAILED),
      ERROR(NOT_SUPPORTED),   ERROR(SYSTEM_DRIVER_MISMATCH),  ERROR(UNKNOWN),
      ERROR(CONTAINED),       ERROR(TENSOR_MEMORY_LEAK),      ERROR(MPS_CLIENT_TERMINATED),
      ERROR(EXTERNAL_DEVICE), ERROR(DEINITIALIZED),
  };
#undef ERROR
  for (size_t i = 0; i < COUNT_OF(names); i++) {
    if (names[i].status == status) {
      *out_name = names[i].name;
      return CUDA_SUCCESS;
    }
  }
  return CUDA_ERROR_INVALID_VALUE;
}

// The conformance suite skips a test that meets the first of these.
CUresult GetErrorString(CUresult status, const char **out_text) {
  *out_text = status == CUDA_ERROR_NOT_SUPPORTED ? "the stand-in does not run this kernel"
                                                 : "from the stand-in";
  return CUDA_SUCCESS;
}

static CUresult get_address(const char *name, void **out_function, int release, cuuint64_t flags) {
  static const struct {
    const char *name;
    int release;
    void *function;
  } entry_points[] = {
#define X(name, release) {"cu" #name, release, name},
      CUDA_REQUIRED(X) CUDA_OPTIONAL(X) CUDA_FOR_TESTS(X)
#undef X
  };
  ENTER(NOTHING);
  EXPECT(release <= driver_version() && !(flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM),
         INVALID_VALUE);
  for (size_t i = 0; i < COUNT_OF(entry_points); i++) {
    if (entry_points[i].release == release && strcmp(entry_points[i].name, name) == 0) {
      *out_function =
          release > 12000 && has_quirk("few-functions") ? NULL : entry_points[i].function;
      return CUDA_SUCCESS;
    }
  }
  return CUDA_ERROR_NOT_FOUND;
}

#define EXPORT(function, name)                                                                     \
  extern __typeof__(function) exported_##function __asm__(name)                                    \
      __attribute__((alias(#function), visibility("default")))
EXPORT(get_address, "cuGetProcAddress");
EXPORT(DriverGetVersion, "cuDriverGetVersion");
