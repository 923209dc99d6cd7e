// Target matching and the metadata parser, with no driver.

// clang-format off
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <cmocka.h>
// clang-format on

#include "base/macros.h"
#include "formats/amdgpu_metadata.h"

#include <msgpack.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)

//===-- Targets -----------------------------------------------------------------------------===//

static bool parse(const char *id, struct amdgpu_target *out_target) {
  char name[256];
  snprintf(name, sizeof name, "amdgcn-amd-amdhsa--%s", id);
  return amdgpu_target_parse(name, sizeof name, out_target);
}

static unsigned fit(const char *code_id, const char *gpu_id) {
  struct amdgpu_target code, gpu;
  assert_true(parse(code_id, &code));
  assert_true(parse(gpu_id, &gpu));
  return amdgpu_target_fit(&code, &gpu);
}

TEST(code_runs_only_where_its_processor_and_features_agree) {
  static const struct {
    const char *code, *gpu;
    bool runs;
  } cases[] = {
      {"gfx90a", "gfx90a:sramecc+:xnack-", true},
      {"gfx90a:xnack-", "gfx90a:sramecc+:xnack-", true},
      {"gfx90a:sramecc+:xnack-", "gfx90a:sramecc+:xnack-", true},
      {"gfx90a:xnack+", "gfx90a:sramecc+:xnack-", false},
      {"gfx90a:sramecc-", "gfx90a:sramecc+:xnack-", false},
      {"gfx90c", "gfx90a:sramecc+:xnack-", false},
      {"gfx103", "gfx1030", false},
      {"gfx10-3-generic", "gfx1036", true},
      {"gfx10-3-generic", "gfx1010:xnack-", false},
      {"gfx11-generic", "gfx1153", true},
      {"gfx12-generic", "gfx12-generic", true},
      {"gfx9-generic", "gfx906:sramecc+:xnack-", true},
      {"gfx9-generic:xnack+", "gfx906:sramecc+:xnack-", false},
      {"gfx9-generic", "gfx90a:sramecc+:xnack-", false},
      {"gfx9-4-generic", "gfx950:sramecc+:xnack+", true},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    if ((fit(cases[i].code, cases[i].gpu) != 0) != cases[i].runs)
      fail_msg("%s on %s", cases[i].code, cases[i].gpu);
  }
}

TEST(more_specific_code_is_preferred) {
  static const char *const rising[] = {"gfx9-4-generic", "gfx9-4-generic:sramecc+:xnack-", "gfx942",
                                       "gfx942:xnack-", "gfx942:sramecc+:xnack-"};
  const char *gpu = rising[COUNT_OF(rising) - 1];
  for (size_t i = 1; i < COUNT_OF(rising); i++)
    assert_true(fit(rising[i - 1], gpu) < fit(rising[i], gpu));
}

TEST(a_name_gives_the_version_and_the_most_rows_of_groups) {
  static const struct {
    const char *id;
    uint32_t version, rows;
  } cases[] = {{"gfx90a:xnack-", 0x09000a, UINT32_MAX},
               {"gfx1151", 0x0b0501, UINT32_MAX},
               {"gfx1200", 0x0c0000, UINT16_MAX}};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    struct amdgpu_target target;
    assert_true(parse(cases[i].id, &target));
    assert_int_equal(amdgpu_target_version(&target), cases[i].version);
    assert_int_equal(amdgpu_target_max_rows(&target), cases[i].rows);
  }
}

TEST(malformed_targets_are_refused) {
  static const char *const ids[] = {"",
                                    ":xnack+",
                                    "gfx90a:",
                                    "gfx90a:xnack",
                                    "gfx90a:xnack+:xnack-",
                                    "gfx90a:turbo+",
                                    "gfx90a\n",
                                    "gfx0123456789012345678901234567890123456789"};
  struct amdgpu_target target;
  for (size_t i = 0; i < COUNT_OF(ids); i++)
    assert_false(parse(ids[i], &target));
  assert_false(amdgpu_target_parse("nvptx64-nvidia-cuda--sm_90", SIZE_MAX / 2, &target));
  assert_true(amdgpu_target_parse("amdgcn-amd-amdhsa--gfx1030", 25, &target));
  assert_string_equal(target.processor, "gfx103");
}

//===-- Metadata ----------------------------------------------------------------------------===//

struct field {
  const char *key, *text;
  uint64_t number;
};

static void pack_text(msgpack_packer *packer, const char *text) {
  msgpack_pack_str_with_body(packer, text, strlen(text));
}

static void pack_fields(msgpack_packer *packer, const struct field *fields, size_t count,
                        struct field change) {
  for (size_t i = 0; i < count; i++) {
    const struct field *field = strcmp(fields[i].key, change.key) == 0 ? &change : &fields[i];
    pack_text(packer, field->key);
    if (field->text)
      pack_text(packer, field->text);
    else
      msgpack_pack_uint64(packer, field->number);
  }
}

static void pack_kernel(msgpack_packer *packer, const char *name, const char *kind,
                        struct field change) {
  const struct field fields[] = {
      {".name", name, 0},
      {".symbol", "descriptor.kd", 0},
      {".kind", kind, 0},
      {".kernarg_segment_size", NULL, 272},
      {".kernarg_segment_align", NULL, 8},
      {".group_segment_fixed_size", NULL, 1024},
      {".private_segment_fixed_size", NULL, 48},
      {".max_flat_workgroup_size", NULL, 256},
      {".wavefront_size", NULL, 64},
      {".vgpr_count", NULL, 41},
  };
  static const struct field arguments[][3] = {
      {{".value_kind", "global_buffer", 0}, {".offset", NULL, 0}, {".size", NULL, 8}},
      {{".value_kind", "by_value", 0}, {".offset", NULL, 8}, {".size", NULL, 3}},
      {{".value_kind", "hidden_group_size_y", 0}, {".offset", NULL, 30}, {".size", NULL, 2}},
      {{".value_kind", "hidden_hostcall_buffer", 0}, {".offset", NULL, 96}, {".size", NULL, 8}},
  };
  msgpack_pack_map(packer, COUNT_OF(fields) + 2);
  pack_fields(packer, fields, COUNT_OF(fields), change);
  pack_text(packer, ".uses_dynamic_stack");
  msgpack_pack_true(packer);
  pack_text(packer, ".args");
  msgpack_pack_array(packer, COUNT_OF(arguments));
  for (size_t i = 0; i < COUNT_OF(arguments); i++) {
    msgpack_pack_map(packer, COUNT_OF(arguments[i]));
    pack_fields(packer, arguments[i], COUNT_OF(arguments[i]), change);
  }
}

// A note of two kernels, in which every field named as `change` has its value.
static msgpack_sbuffer make_note(struct field change) {
  msgpack_sbuffer note = {0};
  msgpack_packer packer;
  msgpack_packer_init(&packer, &note, msgpack_sbuffer_write);
  msgpack_pack_map(&packer, 2);
  pack_fields(&packer, &(struct field){"amdhsa.target", "amdgcn-amd-amdhsa--gfx90a:xnack+", 0}, 1,
              change);
  pack_text(&packer, "amdhsa.kernels");
  msgpack_pack_array(&packer, 2);
  pack_kernel(&packer, "work", "normal", change);
  pack_kernel(&packer, "amdgcn.device.init", "init", change);
  return note;
}

static const struct field no_change = {.key = ""};

TEST(kernels_are_read_with_their_arguments) {
  msgpack_sbuffer note = make_note(no_change);
  struct amdgpu_metadata metadata;
  assert_null(amdgpu_metadata_parse(note.data, note.size, &metadata));
  free(note.data);
  assert_string_equal(metadata.target.id, "gfx90a:xnack+");
  assert_null(amdgpu_metadata_find(&metadata, "wor"));
  assert_int_equal(amdgpu_metadata_find(&metadata, "amdgcn.device.init")->kind, KERNEL_INIT);
  const struct kernel_metadata *kernel = amdgpu_metadata_find(&metadata, "work");
  assert_string_equal(kernel->symbol, "descriptor.kd");
  assert_int_equal(kernel->kind, KERNEL_NORMAL);
  assert_int_equal(kernel->argument_size, 11);
  assert_int_equal(kernel->kernarg_size, 272);
  assert_int_equal(kernel->group_segment_size, 1024);
  assert_int_equal(kernel->private_segment_size, 48);
  assert_int_equal(kernel->max_group_items, 256);
  assert_true(kernel->uses_dynamic_stack);
  assert_int_equal(kernel->hidden[HIDDEN_GROUP_SIZE_Y].offset, 30);
  assert_int_equal(kernel->hidden[HIDDEN_GROUP_SIZE_Y].size, 2);
  assert_int_equal(kernel->hidden[HIDDEN_GROUP_SIZE_X].size, 0);
  amdgpu_metadata_free(&metadata);
}

TEST(values_that_would_mislead_a_launch_are_refused) {
  static const struct {
    struct field change;
    const char *complaint;
  } cases[] = {
      {{".offset", NULL, 270}, "outside its segment"},
      {{".offset", NULL, UINT32_MAX}, "outside its segment"},
      {{".offset", NULL, 1ULL << 32}, "no kind, offset or size"},
      {{".size", NULL, 16}, "too wide"},
      {{".size", "8", 0}, "no kind, offset or size"},
      {{".kernarg_segment_size", NULL, MAX_KERNARG_SIZE + 1}, "out of range"},
      {{".kernarg_segment_align", NULL, 8192}, "out of range"},
      {{".wavefront_size", NULL, 0}, "out of range"},
      {{".max_flat_workgroup_size", NULL, 0}, "out of range"},
      {{".symbol", NULL, 7}, "no name"},
      {{"amdhsa.target", "gfx90a", 0}, "no valid target"},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    msgpack_sbuffer note = make_note(cases[i].change);
    struct amdgpu_metadata metadata;
    const char *fault = amdgpu_metadata_parse(note.data, note.size, &metadata);
    free(note.data);
    if (!fault || !strstr(fault, cases[i].complaint))
      fail_msg("case %zu gave: %s", i, fault ? fault : "success");
  }
}

TEST(a_note_is_not_believed_about_its_length) {
  struct amdgpu_metadata metadata;
  assert_string_equal(amdgpu_metadata_parse("\xdf\xff\xff\xff\xff\x01", 6, &metadata),
                      "it is cut short");
  char nest[100];
  memset(nest, 0x91, sizeof nest); // arrays of one element
  nest[sizeof nest - 1] = 0;
  assert_string_equal(amdgpu_metadata_parse(nest, sizeof nest, &metadata),
                      "it is not valid MessagePack");

  msgpack_sbuffer note = make_note(no_change);
  for (size_t size = 1; size < note.size; size++) {
    char *start = memcpy(malloc(size), note.data, size); // so that a sanitizer sees any overrun
    assert_string_equal(amdgpu_metadata_parse(start, size, &metadata), "it is cut short");
    free(start);
  }
  free(note.data);
}

static void check_bounds(const struct kernel_metadata *kernel) {
  assert_in_range(kernel->kernarg_size, kernel->argument_size, MAX_KERNARG_SIZE);
  for (size_t i = 0; i < HIDDEN_COUNT; i++) {
    assert_in_range(kernel->hidden[i].size, 0, 8);
    assert_in_range((uint64_t)kernel->hidden[i].offset + kernel->hidden[i].size, 0,
                    kernel->kernarg_size);
  }
}

TEST(any_change_of_one_byte_is_refused_or_harmless) {
  msgpack_sbuffer note = make_note(no_change);
  size_t refused = 0, accepted = 0;
  // The second kernel is like the first.
  for (size_t at = 0; at < note.size / 2 + 32; at++) {
    char original = note.data[at];
    for (unsigned byte = 0; byte < 256; byte += byte < 0xc0 || byte >= 0xe0 ? 8 : 1) {
      note.data[at] = (char)byte;
      struct amdgpu_metadata metadata;
      const char *fault = amdgpu_metadata_parse(note.data, note.size, &metadata);
      assert_ptr_not_equal(fault, amdgpu_no_memory);
      ++*(fault ? &refused : &accepted);
      for (size_t i = 0; i < metadata.kernel_count; i++)
        check_bounds(&metadata.kernels[i]);
      amdgpu_metadata_free(&metadata);
    }
    note.data[at] = original;
  }
  free(note.data);
  assert_true(refused && accepted);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(code_runs_only_where_its_processor_and_features_agree),
      cmocka_unit_test(more_specific_code_is_preferred),
      cmocka_unit_test(a_name_gives_the_version_and_the_most_rows_of_groups),
      cmocka_unit_test(malformed_targets_are_refused),
      cmocka_unit_test(kernels_are_read_with_their_arguments),
      cmocka_unit_test(values_that_would_mislead_a_launch_are_refused),
      cmocka_unit_test(a_note_is_not_believed_about_its_length),
      cmocka_unit_test(any_change_of_one_byte_is_refused_or_harmless),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
