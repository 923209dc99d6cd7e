// The API's records, read from llvm-tblgen's JSON and checked, the names that derive from them, and
// the files that are written from them.
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef json_t record;

// Loops over the records of a class, in the order of the source.
#define FOR_RECORDS(item, class_name) FOR_ARRAY (item, records_of(class_name))
// Loops over a field that is a list of records or of strings.
#define FOR_FIELD(item, owner, field) FOR_ARRAY (item, json_object_get(owner, field))
// NOLINTBEGIN(bugprone-macro-parentheses): `item` is declared here.
#define FOR_ARRAY(item, array)                                                                     \
  for (record *item##_list = (array), *item; item##_list; item##_list = NULL)                      \
    for (size_t item##_index = 0; (item = element(item##_list, item##_index)); item##_index++)
// NOLINTEND(bugprone-macro-parentheses)

// As in APIDefs.td.
enum { PARAM_IN = 1, PARAM_OUT = 2, PARAM_OPTIONAL = 4 };

// Both print each problem, with the name of the record at fault, and return whether there was none.
bool model_load(const char *path);
bool model_check(void);

json_t *records_of(const char *class_name);
// The record of that name, if it is of that class.
record *record_find(const char *name, const char *class_name);
record *element(const json_t *array, size_t index);
record *child(const record *owner, const char *field);
const char *text(const record *owner, const char *field);
long long number(const record *owner, const char *field);
size_t length(const record *owner, const char *field);
const char *name_of(const record *item);
const char *file_of(const record *item);
// The position of the parameter with that name, or -1.
int param_position(const record *function, const char *name);

// The strings below last until the program ends.
const char *format(const char *pattern, ...) __attribute__((format(printf, 1, 2)));
const char *upper(const char *string);
bool ends_with(const char *string, const char *suffix);

// olUSMHostAlloc -> usm_host_alloc
const char *snake_name(const record *function);
// ol_queue_handle_t -> queue
const char *object_name(const char *handle_type);
// "const char *" -> "char"; "size_t[3]" -> "size_t"
const char *base_type(const char *type);
int pointer_depth(const char *type);
// ("void*", "Data") -> "void *Data"
const char *declare(const char *type, const char *name);
// The parameters as C declares them, then `extra`.
const char *parameter_list(const record *function, const char *extra);
// The C between the backticks, or NULL for a condition in prose.
const char *condition_code(const json_t *condition);
// The code that a NULL argument gives, or NULL if the parameter is not checked.
const char *null_error(const record *param);

// The function that takes this one's name in the API of LLVM 23, or NULL.
const record *replacement_of(const record *function);

const char *etor_prefix(const record *enumeration);
const char *etor_name(const record *enumeration, const record *etor);
long long etor_value(const record *enumeration, size_t index);
// The value of `_LAST`, or -1 if the first enumerator already has an explicit value.
long long enum_last(const record *enumeration);

// One for each value of --emit.
void emit_header(FILE *out);
void emit_print_header(FILE *out);
void emit_declarations(FILE *out);
void emit_entry_points(FILE *out);
void emit_exports(FILE *out);
void emit_table_declarations(FILE *out);
void emit_tables(FILE *out);
void emit_reference(FILE *out);
