// A function template as a kernel. Except for NVIDIA, clang refuses the kernel attribute on a
// template, but takes it on a member of a class inside one. So the preprocessed source
//
//   template <class T> KERNEL void twice(T *values) { BODY }
//
// is rewritten as
//
//   template <class T> inline MARK void twice(T *values) {
//     struct __offramp_kernel { KERNEL static void twice(T *values) { BODY } };
//     auto volatile __offramp_address = &__offramp_kernel::twice;
//   }
//
// and in the IR, each instance of the member then takes the place of the function around it.
#include "frontend/frontend.h"
#include "frontend/tokens.h"

#include <ctype.h>
#include <llvm-c/Comdat.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MARK_SECTION "offramp.template"

struct definition {
  struct token name, parameters, body; // the last two are the opening brackets
};

// Reads on from the parenthesis that ends the kernel attribute. False if no body follows.
static bool find_definition(struct token token, struct definition *out) {
  *out = (struct definition){0};
  bool is_past_parameters = false, is_constrained = false, has_requirements = false;
  for (struct token previous = token;
       token = next_token(previous), *token.start && !token_is(token, ";");
       previous = closing_bracket(token)) {
    if (token_is(token, "(") && !is_past_parameters && !token_is(previous, "__attribute__")) {
      *out = (struct definition){.name = previous, .parameters = token};
    } else if (token_is(token, "{") && !has_requirements) {
      out->body = token;
      return out->parameters.start && *closing_bracket(token).start;
    } else if (token_is(token, "requires") || token_is(token, "{")) {
      // A second `requires` starts an expression, which has braces of its own.
      has_requirements = is_constrained && token_is(token, "requires");
      is_constrained = true;
    }
    is_past_parameters |= token_is(token, "noexcept") || token_is(token, "requires") ||
                          (out->parameters.start && starts_with(token.start, "->"));
  }
  return false;
}

struct writer {
  FILE *file;
  const char *copied, *line_start; // how far the source has been written, and that line's start
  long line;
};

static void copy_up_to(struct writer *writer, const char *end) {
  fwrite(writer->copied, 1, (size_t)(end - writer->copied), writer->file);
  for (; writer->copied < end; writer->copied++)
    if (*writer->copied == '\n') {
      const char *ended = writer->line_start;
      bool is_marker = starts_with(ended, "# ") && isdigit((unsigned char)ended[2]);
      writer->line = is_marker ? strtol(ended + 2, NULL, 10) : writer->line + 1;
      writer->line_start = writer->copied + 1;
    }
}

// After new text, goes on at the source's own line and column, for messages and debuggers.
static void resume(const struct writer *writer) {
  fprintf(writer->file, "\n# %ld\n%*s", writer->line, (int)(writer->copied - writer->line_start),
          "");
}

// clang wants a kernel to be visible, which a local class is only in an inline function. Warnings
// pause for what is new: the outer parameters are unused, and the inner ones shadow them.
static void start_definition(struct writer *writer, bool is_specialization) {
  fputs("\n#pragma clang diagnostic push\n#pragma clang diagnostic ignored \"-Weverything\"",
        writer->file);
  resume(writer);
  fputs(is_specialization ? "inline __attribute__((used))" : "inline", writer->file);
  resume(writer);
}

static void move_body(struct writer *writer, struct token attribute, struct definition kernel) {
  const char *name =
      is_word_character(*kernel.name.start)
          ? format("%.*s", (int)(kernel.name.end - kernel.name.start), kernel.name.start)
          : "specialization";
  copy_up_to(writer, kernel.body.end);
  resume(writer);
  fprintf(writer->file, "struct __offramp_kernel { __attribute__((%.*s)) static void %s",
          (int)(attribute.end - attribute.start), attribute.start, name);
  const char *end = closing_bracket(kernel.parameters).end;
  for (struct token token = kernel.parameters; token.start < end; token = next_token(token)) {
    // Blanks stay as they were, or :: and ... would fall apart.
    bool has_blank = isspace((unsigned char)token.start[-1]);
    fprintf(writer->file, "%s%.*s", has_blank ? " " : "", (int)(token.end - token.start),
            token.start);
  }
  fputs("{\n#pragma clang diagnostic pop", writer->file);
  resume(writer);
  copy_up_to(writer, closing_bracket(kernel.body).end);
  resume(writer);
  fprintf(writer->file,
          "}; __attribute__((unused)) auto volatile __offramp_address = &__offramp_kernel::%s; }",
          name);
  resume(writer);
}

const char *rewrite_template_kernels(const char *preprocessed) {
  char *text = NULL;
  size_t size = 0;
  struct writer writer = {.copied = preprocessed, .line_start = preprocessed};
  bool is_template = false, is_specialization = false;
  struct token token = {preprocessed, preprocessed}, attributes = token;
  while (token = next_token(token), *token.start) {
    if (token_is(token, "template")) {
      is_template = true;
      is_specialization = token_is(next_token(next_token(token)), ">");
    } else if (token_is_one_of(token, ";{}")) {
      is_template = false;
    } else if (token_is(token, "__attribute__")) {
      attributes = token;
    }
    if (!is_template || !(token_is(token, "device_kernel") || token_is(token, "amdgpu_kernel")) ||
        attributes.start < writer.copied)
      continue;

    if (!writer.file && !(writer.file = open_memstream(&text, &size)))
      return NULL;
    struct definition kernel;
    bool is_definition = find_definition(closing_bracket(next_token(attributes)), &kernel);
    copy_up_to(&writer, attributes.start);
    if (is_definition)
      start_definition(&writer, is_specialization);
    copy_up_to(&writer, token.start);
    fputs("section(\"" MARK_SECTION "\")", writer.file);
    writer.copied = token.end;
    resume(&writer);
    if (is_definition)
      move_body(&writer, token, kernel);
  }
  if (!writer.file)
    return NULL;
  fputs(writer.copied, writer.file);
  fclose(writer.file);
  const char *result = format("%s", text);
  free(text);
  return result;
}

// The kernel whose address the function takes, or NULL.
static LLVMValueRef inner_kernel(LLVMValueRef outer) {
  for (LLVMValueRef at = LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(outer)); at;
       at = LLVMGetNextInstruction(at))
    if (LLVMIsAStoreInst(at) && LLVMIsAFunction(LLVMGetOperand(at, 0)))
      return LLVMGetOperand(at, 0);
  return NULL;
}

static bool adopt(const struct compilation *compilation, LLVMValueRef outer) {
  const char *arch = compilation->target.arch, *name = format("%s", name_of(outer));
  for (LLVMUseRef use = LLVMGetFirstUse(outer); use; use = LLVMGetNextUse(use))
    if (LLVMIsACallInst(LLVMGetUser(use)) && LLVMGetCalledValue(LLVMGetUser(use)) == outer)
      return report_error("for %s, kernel '%s' is a template, so it cannot be called; move its "
                          "body to a function",
                          arch, readable_name(name));
  if (LLVMIsDeclaration(outer))
    return true;
  LLVMValueRef inner = inner_kernel(outer);
  if (!inner || !is_kernel(inner))
    return report_error("for %s, kernel '%s' is a template, so its definition needs __gpu_kernel "
                        "too",
                        arch, readable_name(name));
  LLVMSetLinkage(inner, LLVMGetLinkage(outer));
  LLVMSetVisibility(inner, LLVMGetVisibility(outer));
  LLVMSetComdat(inner, LLVMGetComdat(outer));
  LLVMReplaceAllUsesWith(outer, inner);
  LLVMDeleteFunction(outer);
  set_name(inner, name);
  return true;
}

bool adopt_template_kernels(const struct compilation *compilation, LLVMModuleRef module) {
  bool is_valid = true;
  for (LLVMValueRef function = LLVMGetFirstFunction(module), next; function; function = next) {
    next = LLVMGetNextFunction(function);
    const char *section = LLVMGetSection(function);
    if (section && strcmp(section, MARK_SECTION) == 0)
      is_valid &= adopt(compilation, function);
  }
  return is_valid;
}
