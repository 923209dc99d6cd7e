// Usage: expression ['x * (x + 1) / 2']
// A tiny language runtime. It turns an expression in x into a kernel, once as C text and once as
// LLVM IR, compiles both for every device, and checks them against an interpreter.
#include "common.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum { COUNT = 1000, GROUP_SIZE = 64, MAX_STEPS = 256 };

// An expression is a list of steps, whose operands are earlier steps.
static struct step {
  char operation; // one of + - * /, or 'x', or '0' for a number
  int left, right;
  double number;
} steps[MAX_STEPS];
static int step_count;

//===-- Parsing -----------------------------------------------------------------------------===//

static char *rest;

static _Noreturn void refuse(const char *why) {
  fprintf(stderr, "expression: %s, at '%.20s'\n", why, rest);
  exit(2);
}

static int add_step(struct step step) {
  if (step_count == MAX_STEPS)
    refuse("it is too long");
  steps[step_count] = step;
  return step_count++;
}

// Takes the next character if it is one of these. Returns it, or 0.
static char take(const char *characters) {
  rest += strspn(rest, " \t");
  return (char)(*rest && strchr(characters, *rest) ? *rest++ : 0);
}

static int parse_sum(int depth);

static int parse_factor(int depth) {
  if (depth > MAX_STEPS)
    refuse("it is too deep");
  if (take("x"))
    return add_step((struct step){.operation = 'x'});
  if (take("-")) {
    int factor = add_step((struct step){.operation = '0', .number = -1});
    return add_step((struct step){'*', factor, parse_factor(depth + 1), 0});
  }
  if (take("(")) {
    int sum = parse_sum(depth + 1);
    if (!take(")"))
      refuse("a ')' is missing");
    return sum;
  }
  const char *start = rest;
  double number = isdigit((unsigned char)*rest) || *rest == '.' ? strtod(rest, &rest) : 0;
  if (rest == start || !isfinite(number))
    refuse("expected x, a number or '('");
  return add_step((struct step){.operation = '0', .number = number});
}

static int parse_product(int depth) {
  int left = parse_factor(depth);
  for (char operation; (operation = take("*/"));)
    left = add_step((struct step){operation, left, parse_factor(depth), 0});
  return left;
}

static int parse_sum(int depth) {
  int left = parse_product(depth);
  for (char operation; (operation = take("+-"));)
    left = add_step((struct step){operation, left, parse_product(depth), 0});
  return left;
}

//===-- Three back ends ---------------------------------------------------------------------===//

static double interpret(int index, double x) {
  const struct step *step = &steps[index];
  if (step->operation == 'x' || step->operation == '0')
    return step->operation == 'x' ? x : step->number;
  double left = interpret(step->left, x), right = interpret(step->right, x);
  return step->operation == '+'   ? left + right
         : step->operation == '-' ? left - right
         : step->operation == '*' ? left * right
                                  : left / right;
}

static void write_c(FILE *out) {
  fputs("#include <gpuintrin.h>\n"
        "#pragma STDC FP_CONTRACT OFF\n"
        "__gpu_kernel void evaluate(double *values, unsigned count) {\n"
        "  unsigned i = __gpu_block_id_x() * __gpu_num_threads_x() + __gpu_thread_id_x();\n"
        "  if (i >= count)\n"
        "    return;\n",
        out);
  for (int i = 0; i < step_count; i++) {
    const struct step *step = &steps[i];
    if (step->operation == 'x')
      fprintf(out, "  double v%d = values[i];\n", i);
    else if (step->operation == '0')
      fprintf(out, "  double v%d = %a;\n", i, step->number);
    else
      fprintf(out, "  double v%d = v%d %c v%d;\n", i, step->left, step->operation, step->right);
  }
  fprintf(out, "  values[i] = v%d;\n}\n", step_count - 1);
}

static void write_ir(FILE *out) {
  static const char *const names[] = {
      ['+'] = "fadd", ['-'] = "fsub", ['*'] = "fmul", ['/'] = "fdiv"};
  fputs("declare i32 @__gpu_block_id_x()\n"
        "declare i32 @__gpu_num_threads_x()\n"
        "declare i32 @__gpu_thread_id_x()\n"
        "define spir_kernel void @evaluate(ptr %values, i32 %count) {\n"
        "  %group = call i32 @__gpu_block_id_x()\n"
        "  %size = call i32 @__gpu_num_threads_x()\n"
        "  %item = call i32 @__gpu_thread_id_x()\n"
        "  %first = mul i32 %group, %size\n"
        "  %i = add i32 %first, %item\n"
        "  %inside = icmp ult i32 %i, %count\n"
        "  br i1 %inside, label %body, label %end\n"
        "body:\n"
        "  %index = zext i32 %i to i64\n"
        "  %at = getelementptr inbounds double, ptr %values, i64 %index\n",
        out);
  for (int i = 0; i < step_count; i++) {
    const struct step *step = &steps[i];
    unsigned long long bits;
    memcpy(&bits, &step->number, sizeof bits);
    if (step->operation == 'x')
      fprintf(out, "  %%v%d = load double, ptr %%at\n", i);
    else if (step->operation == '0')
      fprintf(out, "  %%v%d = bitcast i64 u0x%llx to double\n", i, bits);
    else
      fprintf(out, "  %%v%d = %s double %%v%d, %%v%d\n", i, names[(int)step->operation], step->left,
              step->right);
  }
  fprintf(out, "  store double %%v%d, ptr %%at\n  br label %%end\nend:\n  ret void\n}\n",
          step_count - 1);
}

//===-- Running -----------------------------------------------------------------------------===//

static void show_log(const char *log, size_t length, void *unused) {
  (void)unused;
  fwrite(log, 1, length, stderr);
}

static ol_program_handle_t compile(ol_device_handle_t device, ol_source_language_t language) {
  char *text = NULL;
  size_t size;
  FILE *out = open_memstream(&text, &size);
  if (out)
    (language == OL_SOURCE_LANGUAGE_C ? write_c : write_ir)(out);
  if (!out || fclose(out) != 0) {
    perror("expression");
    exit(EXIT_FAILURE);
  }
  ol_compile_desc_t desc = {
      .StructSize = sizeof desc, .Language = language, .Source = text, .LogCallback = show_log};
  ol_program_handle_t program;
  CHECK(olCompileProgram(device, &desc, &program));
  free(text);
  return program;
}

// NVIDIA's compilers may fuse a multiplication and an addition.
static bool is_close(double got, double wanted) {
  return got == wanted || (isnan(got) && isnan(wanted)) ||
         fabs(got - wanted) <= 1e-9 * fmax(1, fabs(wanted));
}

static bool run(ol_device_handle_t device, ol_source_language_t language) {
  double start = seconds();
  ol_program_handle_t program = compile(device, language);
  double elapsed = seconds() - start, *values;
  unsigned count = COUNT;
  CHECK(olMemAlloc(device, OL_ALLOC_TYPE_MANAGED, count * sizeof *values, (void **)&values));
  for (unsigned i = 0; i < count; i++)
    values[i] = i;

  ol_symbol_handle_t kernel;
  CHECK(olGetSymbol(program, "evaluate", OL_SYMBOL_KIND_KERNEL, &kernel));
  ol_kernel_launch_size_args_t grid = {
      1, {(count - 1) / GROUP_SIZE + 1, 1, 1}, {GROUP_SIZE, 1, 1}, 0};
  void *arguments[] = {(void *)&values, &count};
  const size_t sizes[] = {sizeof values, sizeof count};
  CHECK(olLaunchKernelWithArgArray(NULL, device, kernel, &grid, NULL, 2, arguments, sizes));

  unsigned wrong = 0;
  for (unsigned i = 0; i < count; i++)
    wrong += !is_close(values[i], interpret(step_count - 1, i));
  char name[256];
  CHECK(olGetDeviceInfo(device, OL_DEVICE_INFO_NAME, sizeof name, name));
  printf("%s: from %s in %.2f ms, f(10) = %g, %u wrong\n", name,
         language == OL_SOURCE_LANGUAGE_C ? "C" : "IR", elapsed * 1e3, values[10], wrong);
  CHECK(olMemFree(values));
  CHECK(olDestroyProgram(program));
  return !wrong;
}

int main(int argc, char **argv) {
  if (argc > 2) {
    fprintf(stderr, "usage: %s ['EXPRESSION'], of x, numbers, + - * / and parentheses\n", argv[0]);
    return 2;
  }
  rest = argc > 1 ? argv[1] : "x * (x + 1) / 2";
  parse_sum(0);
  if (*rest)
    refuse("expected an operator");

  struct device_list list = {{0}, 0};
  CHECK(olInit());
  CHECK(olIterateDevices(add_device, &list));
  bool all_right = true;
  for (size_t i = 0; i < list.count; i++) {
    all_right &= run(list.devices[i], OL_SOURCE_LANGUAGE_C);
    all_right &= run(list.devices[i], OL_SOURCE_LANGUAGE_LLVM_IR);
  }
  CHECK(olShutDown());
  return all_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
