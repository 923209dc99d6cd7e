// The common half of every query: turning an answer into the type that the API declares.
#pragma once

#include "api_tables.h"
#include "plugin.h"

// Where an answer goes: a value of at most `capacity` bytes, or only its size.
struct reply {
  void *value;
  size_t capacity;
  size_t *size;
};

// `names` is the query's enum, which has `name`.
ol_result_t info_reply(const struct api_type *names, uint32_t name, const struct answer *answer,
                       struct reply reply);

// Answers with an object's handle, or with NULL.
ol_result_t answer_handle(struct answer *answer, const void *object);

// Defines api_get_WHAT and api_get_WHAT_size over
// `ol_result_t query(Subject, Names, struct answer *)`.
#define DEFINE_INFO_QUERY(what, Subject, Names, query)                                             \
  static ol_result_t reply_##what(Subject subject, Names name, struct reply reply) {               \
    struct answer answer;                                                                          \
    answer_number(&answer, 0);                                                                     \
    TRY(query(subject, name, &answer));                                                            \
    return info_reply(&api_type_##Names, name, &answer, reply);                                    \
  }                                                                                                \
  ol_result_t api_get_##what(Subject subject, Names name, size_t capacity, void *value) {          \
    return reply_##what(subject, name, (struct reply){.value = value, .capacity = capacity});      \
  }                                                                                                \
  ol_result_t api_get_##what##_size(Subject subject, Names name, size_t *out_size) {               \
    return reply_##what(subject, name, (struct reply){.size = out_size});                          \
  }
