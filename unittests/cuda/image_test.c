// Which images a GPU takes, which it prefers, and which it refuses. The stand-in's GPUs are sm_90.
#include "base/macros.h"
#include "formats/container.h"
#include "helpers.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_valid(const void *image, size_t size) {
  bool answer = false;
  OK(olIsValidBinary(device, image, size, &answer));
  return answer;
}

// Its variable holds the target's number.
static size_t write_ptx(char *text, size_t size, const char *target) {
  return (size_t)snprintf(text, size,
                          "// a comment with a {\n.version 8.0\n.target sm_%s\n.address_size 64\n"
                          ".visible .global .u32 target = %ld;\n.file 1 \"a{b.c\"\n",
                          target, strtol(target, NULL, 10));
}

CUDA_TEST(ptx_suits_later_gpus_unless_its_target_has_a_suffix) {
  need_stand_in();
  static const struct {
    const char *target;
    bool suits;
  } cases[] = {{"50", true},   {"89", true},   {"90", true},  {"90a", true}, {"90f", true},
               {"80a", false}, {"80f", false}, {"91", false}, {"100", false}};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    char ptx[256];
    if (is_valid(ptx, write_ptx(ptx, sizeof ptx, cases[i].target)) != cases[i].suits)
      fail_msg("sm_%s", cases[i].target);
  }
}

CUDA_TEST(ptx_may_be_laid_out_in_any_way_that_ptxas_takes) {
  static const char *const headers[] = {
      ".version 7.0 .target sm_50 .address_size 64 .file 1 \"a.c\", 0, 0 ",
      ".version 7.0\n.target compute_50\n.address_size 64\n",
      ".version 7.0\n.target sm_50, texmode_unified /* {\n { */\n.address_size 64\n",
      ".version 7.0\n.target sm_50\n.address_size 64\n/*/ { */\n",
  };
  for (size_t i = 0; i < COUNT_OF(headers); i++) {
    char ptx[256];
    int length = snprintf(ptx, sizeof ptx, "%s.visible .global .u32 a = 1, b = 2;", headers[i]);
    ol_program_handle_t program;
    OK(olCreateProgram(device, ptx, (size_t)length, &program));
    assert_int_equal(symbol_count(program, OL_SYMBOL_KIND_GLOBAL_VARIABLE), 2);
    assert_int_equal(read_word(variable_of(program, "b")), 2);
    OK(olDestroyProgram(program));
  }
}

CUDA_TEST(a_kernel_that_ptx_only_declares_is_not_listed) {
  static const char ptx[] = ".version 7.0\n.target sm_50\n.address_size 64\n"
                            ".extern .entry elsewhere(.param .u32 p);";
  ol_program_handle_t program;
  OK(olCreateProgram(device, ptx, strlen(ptx), &program));
  assert_int_equal(symbol_count(program, OL_SYMBOL_KIND_KERNEL), 0);
  OK(olDestroyProgram(program));
}

CUDA_TEST(both_cubin_headers_are_read) {
  need_stand_in();
  static const struct {
    uint8_t abi;
    uint32_t flags;
    const char *refusal;
  } cases[] = {
      {0x33, 0x5a055a, NULL},
      {0x33, 0x5a0d5a, NULL},
      {0x33, 0x500550, "only a cubin for sm_80"},
      {0x33, 0x590d59, "sm_89a"},
      {0x41, 0x6005a04, NULL},
      {0x41, 0x6005b04, "sm_91"},
      {0x41, 0x600640a, "sm_100a"},
      {0x41, 0x6007802, "sm_120"},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    Elf64_Ehdr cubin = {
        .e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT, cases[i].abi},
        .e_type = ET_EXEC,
        .e_machine = EM_CUDA,
        .e_version = EV_CURRENT,
        .e_flags = cases[i].flags,
        .e_ehsize = sizeof cubin};
    ol_program_handle_t program;
    assert_int_equal(is_valid(&cubin, sizeof cubin), !cases[i].refusal);
    if (cases[i].refusal)
      FAILS(INVALID_BINARY, cases[i].refusal,
            olCreateProgram(device, &cubin, sizeof cubin, &program));
  }
}

CUDA_TEST(cubins_for_other_gpus_are_refused_by_name) {
  need_stand_in();
  size_t size;
  ol_program_handle_t program;
  const void *cubin = read_image("sm_100.cubin", &size);
  FAILS(INVALID_BINARY, "the GPU is sm_90, but the image has only a cubin for sm_100",
        olCreateProgram(device, cubin, size, &program));
  cubin = read_image("sm_120.cubin", &size);
  FAILS(INVALID_BINARY, "sm_120", olCreateProgram(device, cubin, size, &program));

  // The "a" is in a section, and survives a change of the header's number.
  Elf64_Ehdr *header = (Elf64_Ehdr *)read_image("sm_90a.cubin", &size);
  header->e_flags = 0x6006402;
  FAILS(INVALID_BINARY, "sm_100a", olCreateProgram(device, header, size, &program));
}

static size_t add_binary(char *file, const void *image, size_t size) {
  struct {
    struct offload_binary_header header;
    struct offload_binary_entry entry;
  } head = {{OFFLOAD_BINARY_MAGIC, OFFLOAD_BINARY_VERSION, sizeof head + size, sizeof head.header,
             sizeof head.entry},
            {.image_offset = sizeof head, .image_size = size}};
  memcpy(mempcpy(file, &head, sizeof head), image, size);
  return head.header.size;
}

CUDA_TEST(cubin_is_preferred_and_then_the_newest_ptx) {
  need_stand_in();
  static char file[1 << 17];
  static const char *const targets[] = {"70", "86", "100", "80"};
  size_t size = 0, cubin_size;
  for (size_t i = 0; i < COUNT_OF(targets); i++) {
    char ptx[256];
    size += add_binary(file + size, ptx, write_ptx(ptx, sizeof ptx, targets[i]));
  }
  ol_program_handle_t program;
  OK(olCreateProgram(device, file, size, &program));
  assert_int_equal(read_word(variable_of(program, "target")), 86);
  OK(olDestroyProgram(program));

  const void *cubin = read_image("sm_90.cubin", &cubin_size);
  assert_in_range(cubin_size, 0, sizeof file / 2);
  size += add_binary(file + size, cubin, cubin_size);
  OK(olCreateProgram(device, file, size, &program));
  assert_int_equal(read_word(variable_of(program, "table")), 7);
  OK(olDestroyProgram(program));
}

// Each cut is in a block of its own size, so that a sanitizer sees any read past it.
static bool is_valid_cut(const void *image, size_t size) {
  void *cut = malloc(size);
  bool answer = cut && is_valid(memcpy(cut, image, size), size);
  free(cut);
  return answer;
}

CUDA_TEST(cubin_or_fatbin_that_is_cut_short_is_refused) {
  need_stand_in();
  static const char *const formats[] = {"sm_90.cubin", "fatbin", "compressed.fatbin"};
  for (size_t i = 0; i < COUNT_OF(formats); i++) {
    size_t size;
    const void *image = read_image(formats[i], &size);
    assert_true(is_valid_cut(image, size));
    for (size_t cut = 1; cut < size; cut += cut < 200 || size - cut < 200 ? 1 : 61)
      assert_false(is_valid_cut(image, cut));
  }
}

CUDA_TEST(ptx_that_is_cut_inside_a_statement_is_refused) {
  static const char head[] =
      ".version 7.0\n.target sm_50\n.address_size 64\n.global .b8 a[2] = {1, 2}";
  static const char whole[] =
      ".version 7.0\n.target sm_50\n.address_size 64\n.global .b8 a[2] = {1, 2};"
      ".visible .entry k(.param .u32 p) { { ret; } }";
  for (size_t cut = 1; cut <= strlen(whole); cut++) {
    if (is_valid_cut(whole, cut) != (cut == strlen(head) + 1 || cut == strlen(whole)))
      fail_msg("%.*s", (int)cut, whole);
  }
}
