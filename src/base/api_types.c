#include "base/api_types.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define BUILTIN(type, its_kind)                                                                    \
  const struct api_type api_type_##type = {.kind = (its_kind), .name = #type, .size = sizeof(type)}

typedef void *pointer;
typedef const char *string;

BUILTIN(bool, API_BOOL);
BUILTIN(char, API_CHAR);
BUILTIN(int, API_SIGNED);
BUILTIN(float, API_FLOAT);
BUILTIN(double, API_FLOAT);
BUILTIN(size_t, API_UNSIGNED);
BUILTIN(uintptr_t, API_UNSIGNED);
BUILTIN(int8_t, API_SIGNED);
BUILTIN(int16_t, API_SIGNED);
BUILTIN(int32_t, API_SIGNED);
BUILTIN(int64_t, API_SIGNED);
BUILTIN(uint8_t, API_UNSIGNED);
BUILTIN(uint16_t, API_UNSIGNED);
BUILTIN(uint32_t, API_UNSIGNED);
BUILTIN(uint64_t, API_UNSIGNED);
BUILTIN(pointer, API_POINTER);
BUILTIN(string, API_STRING);

static int compare_values(const void *key, const void *element) {
  uint32_t wanted = *(const uint32_t *)key, value = ((const struct api_enumerator *)element)->value;
  return (wanted > value) - (wanted < value);
}

const struct api_enumerator *api_enumerator_find(const struct api_type *type, uint32_t value) {
  if (value < type->count && type->enumerators[value].value == value) // most count up from 0
    return &type->enumerators[value];
  return bsearch(&value, type->enumerators, type->count, sizeof *type->enumerators, compare_values);
}

uint32_t api_known_flags(const struct api_type *type) {
  uint32_t known = 0;
  for (size_t i = 0; i < type->target->count; i++)
    known |= type->target->enumerators[i].value;
  return known;
}

uint64_t api_read_number(const struct api_type *type, const void *value) {
  uint64_t number = 0; // little-endian, as every supported host is
  memcpy(&number, value, type->size);
  return number;
}

void print_escaped(FILE *out, const char *text) {
  for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
    if (*c < ' ' || *c == 0x7f)
      fprintf(out, "\\x%02x", *c);
    else
      fputc(*c, out);
  }
}

static void print_struct(FILE *out, const struct api_type *type, const char *value) {
  size_t size =
      type->kind == API_DESCRIPTOR ? api_read_number(&api_type_size_t, value) : type->size;
  fprintf(out, "(struct %s){", type->name);
  for (size_t i = 0; i < type->count; i++) {
    const struct api_member *member = &type->members[i];
    if (i && member->offset + member->type->size > size)
      break;
    fprintf(out, "%s.%s = ", i ? ", " : "", member->name);
    api_print(out, member->type, value + member->offset);
  }
  fputc('}', out);
}

static void print_pointer(FILE *out, const void *value, bool is_string) {
  const char *address;
  memcpy((void *)&address, value, sizeof address);
  if (!address) {
    fputs("nullptr", out);
    return;
  }
  fprintf(out, "%p", (const void *)address);
  if (is_string) {
    fputs(" (", out);
    print_escaped(out, address);
    fputc(')', out);
  }
}

static void print_real(FILE *out, const struct api_type *type, const void *value) {
  union {
    float narrow;
    double wide;
  } real;
  memcpy(&real, value, type->size);
  fprintf(out, "%g", type->size == sizeof(float) ? real.narrow : real.wide);
}

void api_print(FILE *out, const struct api_type *type, const void *value) {
  switch (type->kind) {
  case API_ALIAS:
    api_print(out, type->target, value);
    break;
  case API_STRUCT:
  case API_DESCRIPTOR:
    print_struct(out, type, value);
    break;
  case API_POINTER:
  case API_STRING:
    print_pointer(out, value, type->kind == API_STRING);
    break;
  case API_FLOAT:
    print_real(out, type, value);
    break;
  case API_ENUM: {
    const struct api_enumerator *found = api_enumerator_find(type, api_read_number(type, value));
    fputs(found ? found->name : "unknown enumerator", out);
    break;
  }
  case API_SIGNED: {
    size_t unused_bits = 64 - 8 * type->size;
    fprintf(out, "%" PRId64, (int64_t)(api_read_number(type, value) << unused_bits) >> unused_bits);
    break;
  }
  default:
    fprintf(out, "%" PRIu64, api_read_number(type, value));
  }
}
