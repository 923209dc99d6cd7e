// Reads the outline of PTX: its target, its visible symbols and their parameters and group sizes,
// and whether its last statement ends.
#include "formats/cuda_image.h"

#include "base/arithmetic.h"
#include "formats/signature.h"

#include <stdlib.h>
#include <string.h>

struct text {
  const char *at, *end;
};

static size_t length_of(struct text text) { return (size_t)(text.end - text.at); }

static bool starts_with(struct text text, const char *word) {
  return length_of(text) >= strlen(word) && memcmp(text.at, word, strlen(word)) == 0;
}

static bool take(struct text *text, const char *word) {
  bool is_there = starts_with(*text, word);
  text->at += is_there ? strlen(word) : 0;
  return is_there;
}

static bool is(struct text token, const char *word) {
  return length_of(token) == strlen(word) && starts_with(token, word);
}

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static bool is_in_word(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' ||
         c == '%';
}

static void skip_past(struct text *text, const char *ending) {
  const char *found = memmem(text->at, length_of(*text), ending, strlen(ending));
  text->at = found ? found + strlen(ending) : text->end;
}

// A word, a directive, a string or one other character; empty at the end.
static struct text next_token(struct text *text) {
  while (text->at < text->end) {
    if (*text->at == ' ' || (*text->at >= '\t' && *text->at <= '\r'))
      text->at++;
    else if (*text->at == '/' && take(text, "//"))
      skip_past(text, "\n");
    else if (*text->at == '/' && take(text, "/*"))
      skip_past(text, "*/");
    else
      break;
  }
  const char *start = text->at;
  if (start == text->end)
    return *text;
  text->at++;
  if (*start == '"')
    skip_past(text, "\"");
  while ((*start == '.' || is_in_word(*start)) && text->at < text->end && is_in_word(*text->at))
    text->at++;
  return (struct text){start, text->at};
}

static struct text text_of(const char *bytes, size_t size) {
  return (struct text){bytes, bytes + strnlen(bytes, size)};
}

bool cuda_is_ptx(const char *bytes, size_t size) {
  struct text text = text_of(bytes, size);
  return is(next_token(&text), ".version");
}

static struct cuda_target read_target(struct text name) {
  struct cuda_target target = {0};
  if (!(take(&name, "sm_") || take(&name, "compute_")) || length_of(name) > strlen("1000a"))
    return target;
  for (; name.at < name.end && is_digit(*name.at); name.at++)
    target.architecture = 10 * target.architecture + (unsigned)(*name.at - '0');
  if (name.at < name.end)
    target.suffix = *name.at;
  return target;
}

// Returns 0 for anything but a small decimal number.
static size_t number_in(struct text token) {
  size_t number = 0;
  if (length_of(token) > 5 || starts_with(token, "0"))
    return 0;
  for (; token.at < token.end; token.at++) {
    if (!is_digit(*token.at))
      return 0;
    number = 10 * number + (size_t)(*token.at - '0');
  }
  return number;
}

// The bytes of a type such as .u32, or 0.
static size_t width_of(struct text type) {
  bool is_scalar = starts_with(type, ".b") || starts_with(type, ".u") || starts_with(type, ".s") ||
                   starts_with(type, ".f");
  return is_scalar ? number_in((struct text){type.at + 2, type.end}) / 8 : 0;
}

// Compilers give pointers the type of an integer, and need not say more.
static ol_kernel_parameter_kind_t kind_of(struct text type, bool is_pointer, bool is_array) {
  if (is_pointer || is_array)
    return is_array ? OL_KERNEL_PARAMETER_KIND_STRUCT : OL_KERNEL_PARAMETER_KIND_POINTER;
  if (starts_with(type, ".f"))
    return OL_KERNEL_PARAMETER_KIND_FLOATING_POINT;
  return starts_with(type, ".b") || is(type, ".u64") ? OL_KERNEL_PARAMETER_KIND_UNKNOWN
                                                     : OL_KERNEL_PARAMETER_KIND_INTEGER;
}

// Takes such as ".param .align 8 .b8 name[16]", and the token after it, which it returns. Adds the
// parameter to `*size` and writes it to `out`, which may be NULL, or returns nothing if it is of
// any other form.
static struct text read_parameter(struct text *text, size_t *size, FILE *out) {
  // Beyond this, an offset depends on where the GPU keeps its parameters.
  enum { MAX_ALIGNMENT = 16 };
  const struct text nothing = {text->end, text->end};
  if (!is(next_token(text), ".param"))
    return nothing;
  size_t alignment = 1, count = 1;
  struct text token = next_token(text);
  if (is(token, ".align")) {
    alignment = number_in(next_token(text));
    token = next_token(text);
  }
  struct text type = token, ahead = *text;
  size_t width = width_of(type);
  bool is_pointer = is(next_token(&ahead), ".ptr");
  // What lies between the type and the name is about a pointer's target.
  do
    token = next_token(text);
  while (is(token, ".ptr") || is(token, ".global") || is(token, ".const") || is(token, ".shared") ||
         is(token, ".local") || is(token, ".align") || number_in(token));
  struct text name = token;
  bool is_array = is(token = next_token(text), "[");
  if (is_array) {
    count = number_in(next_token(text));
    next_token(text);
    token = next_token(text);
  }
  if (!alignment || alignment > MAX_ALIGNMENT || !width || !count)
    return nothing;
  size_t offset = round_up(*size, larger(alignment, width));
  *size = offset + count * width;
  if (out)
    signature_write_parameter(out,
                              (struct kernel_parameter){(uint32_t)offset, (uint32_t)(count * width),
                                                        kind_of(type, is_pointer, is_array),
                                                        .name = name.at},
                              length_of(name));
  return token;
}

// `text` follows a kernel's name.
static size_t measure_parameters(struct text text, FILE *out) {
  if (!is(next_token(&text), "("))
    return 0;
  struct text ahead = text, token = next_token(&ahead);
  size_t size = 0;
  while (!is(token, ")")) {
    token = read_parameter(&text, &size, out);
    if (!is(token, ",") && !is(token, ")"))
      return CUDA_SIZE_UNKNOWN;
  }
  return size;
}

void cuda_ptx_write_signature(struct cuda_symbol symbol, const char *end, FILE *out) {
  if (signature_write_kernel(out, symbol.name, symbol.length))
    measure_parameters((struct text){symbol.name + symbol.length, end}, out);
}

// Takes an integer in any base that PTX has. Returns 0 for anything else, or if it is too large.
static uint32_t read_side(struct text *text) {
  struct text token = next_token(text);
  char digits[40] = "", *end;
  bool is_binary = take(&token, "0b") || take(&token, "0B");
  memcpy(digits, token.at, smaller(length_of(token), sizeof digits - 1));
  unsigned long side = strtoul(digits, &end, is_binary ? 2 : 0);
  return side <= UINT16_MAX && (!*end || *end == 'U') ? (uint32_t)side : 0;
}

// `text` follows a kernel's name. The directive lies before its body, and has one to three sides.
static ol_dimensions_t find_required_size(struct text text) {
  for (struct text token; !is(token = next_token(&text), ".reqntid");) {
    if (!length_of(token) || is(token, "{") || is(token, "}") || is(token, ".entry"))
      return (ol_dimensions_t){0};
  }
  uint32_t sides[3] = {read_side(&text), 1, 1};
  for (size_t i = 1; i < 3 && is(next_token(&text), ","); i++)
    sides[i] = read_side(&text);
  return sides[0] && sides[1] && sides[2] ? (ol_dimensions_t){sides[0], sides[1], sides[2]}
                                          : (ol_dimensions_t){0};
}

// The header's directives and .file have no semicolon, so each ends where the next one starts.
static void skip_operands(struct text *text) {
  struct text ahead = *text;
  for (struct text token; length_of(token = next_token(&ahead)); *text = ahead) {
    bool is_fraction = length_of(token) > 1 && is_digit(token.at[1]); // of a version
    if (*token.at == '.' && !is_fraction)
      return;
  }
}

// A statement outside all functions.
struct statement {
  bool has_begun, is_extern, is_visible, awaits_name, has_initializer;
  ol_symbol_kind_t kind;
};

// Takes a token that is outside all brackets. Returns whether it names a visible symbol.
static bool follow(struct statement *statement, struct text token) {
  statement->has_begun = true;
  if (is(token, ".visible") || is(token, ".weak") || is(token, ".common")) {
    statement->is_visible = true;
  } else if (is(token, ".extern")) {
    statement->is_extern = true;
  } else if (is(token, ".entry")) {
    statement->is_visible = !statement->is_extern;
    statement->awaits_name = true;
    statement->kind = OL_SYMBOL_KIND_KERNEL;
  } else if (is(token, "=")) {
    statement->has_initializer = true;
  } else if (is(token, ",")) {
    statement->awaits_name = statement->kind == OL_SYMBOL_KIND_GLOBAL_VARIABLE;
  } else if (is(token, ".global") || is(token, ".const")) {
    statement->awaits_name = true;
    statement->kind = OL_SYMBOL_KIND_GLOBAL_VARIABLE;
  } else if (statement->awaits_name && is_in_word(*token.at) && !is_digit(*token.at)) {
    statement->awaits_name = false;
    return statement->is_visible;
  }
  return false;
}

const char *cuda_ptx_scan(const char *bytes, size_t size, struct cuda_target *out_target,
                          cuda_symbol_visitor *visit, void *argument) {
  struct text text = text_of(bytes, size);
  struct statement statement = {0};
  size_t depth = 0, statements = 0;
  *out_target = (struct cuda_target){0};
  for (struct text token; length_of(token = next_token(&text));) {
    if (*token.at == '{' || *token.at == '(') {
      depth++;
    } else if (*token.at == '}' || *token.at == ')') {
      if (!depth--)
        return "the PTX closes a bracket that is not open";
    } else if (depth) {
      continue;
    } else if (is(token, ".target") || is(token, ".version") || is(token, ".address_size") ||
               is(token, ".file")) {
      if (is(token, ".target"))
        *out_target = read_target(next_token(&text));
      skip_operands(&text);
    } else if (follow(&statement, token) && visit) {
      struct cuda_symbol symbol = {token.at, length_of(token), statement.kind,
                                   .argument_size = measure_parameters(text, NULL)};
      if (symbol.kind == OL_SYMBOL_KIND_KERNEL)
        symbol.required_group_size = find_required_size(text);
      visit(symbol, argument);
    }
    if (!depth && (*token.at == ';' || (*token.at == '}' && !statement.has_initializer))) {
      statement = (struct statement){0};
      statements++;
    }
  }
  if (depth || statement.has_begun)
    return "the PTX is cut short inside a statement";
  if (!statements)
    return "the PTX is empty, or cut short after its header";
  return out_target->architecture ? NULL : "the PTX names no target";
}
