// What the files of this folder share.
#pragma once

#include "jit/jit.h"

#include <stdio.h>
#include <time.h>

//===-- text.c ------------------------------------------------------------------------------===//

// A stream that writes `out_text`, or NULL. Closing it tells whether all was written.
FILE *text_open(struct text *out_text);
bool text_close(FILE *stream);
// These return false and set errno on failure. `folder` is a descriptor, as for openat.
bool text_read_file(int folder, const char *name, struct text *out_text);
bool write_new_file(int folder, const char *name, const void *bytes, size_t size);

//===-- child.c -----------------------------------------------------------------------------===//

// `out_path` has room for PATH_MAX bytes.
ol_result_t child_find_compiler(char *out_path);
// `out_inputs` gets the path of every other file that the result depends on, each with a NUL after
// it, or stays empty if they are not known. The caller frees it.
ol_result_t child_compile(const char *compiler, const ol_compile_desc_t *request, const char *arch,
                          struct jit_result *out_result, struct text *out_inputs);

//===-- cache.c. A cache that cannot be used is no error. -----------------------------------===//

// A descriptor of the cache's folder, or -1.
int cache_open(void);
bool cache_find(int cache, struct text key, struct jit_result *out_result);
// `start` is when compiling began, by CLOCK_REALTIME_COARSE.
void cache_store(int cache, struct text key, struct text inputs, struct timespec start,
                 const struct jit_result *result);
