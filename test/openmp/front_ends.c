// What other and older front ends emit, and mistakes that only a front end can make.
// RUN: clang -shared -fPIC %S/Inputs/plain_kernels.c -o %t.so
// RUN: clang %{omp-flags} %s %{omp-link} -lomptarget -o %t
// RUN: %{run} %t %t.so works 2>&1 | count 0
// DEFINE: %{dies} = not --crash %{run} OMP_TARGET_OFFLOAD=mandatory %t %t.so
// DEFINE: %{check} = 2>&1 | FileCheck %s --check-prefix
#include "formats/container.h"
#include "register.h"

void __tgt_init_all_rtls(void);
void __tgt_register_requires(int64_t flags);
int __tgt_target(int64_t device, const void *region, CLAUSE_PARAMETERS);
int __tgt_target_teams_nowait_mapper(const struct location *location, int64_t device,
                                     const void *region, CLAUSE_PARAMETERS, MAPPER_PARAMETERS,
                                     int32_t teams, int32_t threads, int32_t dependence_count,
                                     void *dependences, int32_t unaliased_count, void *unaliased);
void __tgt_target_data_begin(int64_t device, CLAUSE_PARAMETERS);
void __tgt_target_data_end_nowait(int64_t device, CLAUSE_PARAMETERS);
void __tgt_target_data_update(int64_t device, CLAUSE_PARAMETERS);

static char add, add_through, unknown;

// The clauses of a data construct with one item.
#define ONE(base, begin, size, type)                                                               \
  DEFAULT_DEVICE, 1, (void *[]){base}, (void *[]){begin}, (int64_t[]){size}, (int64_t[]) { type }

static int run(const char *region, void *base, void *begin, int64_t size, int64_t type) {
  return __tgt_target(DEFAULT_DEVICE, region, 2, (void *[]){base, (void *)5},
                      (void *[]){begin, (void *)5}, (int64_t[]){size, 8},
                      (int64_t[]){type | TYPE_ARGUMENT, TYPE_LITERAL | TYPE_ARGUMENT});
}

static void older_entry_points_map_and_launch(void) {
  int value = 1;
  void *addresses[] = {&value, (void *)10};
  __tgt_target_data_begin(ONE(&value, &value, sizeof value, TYPE_TO));
  EXPECT(!run(&add, &value, &value, sizeof value, TYPE_TO | TYPE_FROM) && value == 1);
  __tgt_target_data_update(ONE(&value, &value, sizeof value, TYPE_FROM));
  EXPECT(value == 6);
  EXPECT(!__tgt_target_teams_nowait_mapper(NULL, 0, &add, 2, addresses, addresses,
                                           (int64_t[]){0, 8},
                                           (int64_t[]){TYPE_ARGUMENT, TYPE_LITERAL | TYPE_ARGUMENT},
                                           NULL, NULL, 0, 0, 0, NULL, 0, NULL));
  __tgt_target_data_end_nowait(ONE(&value, &value, sizeof value, TYPE_FROM));
  EXPECT(value == 16 && !is_present(&value));
}

static void a_pointer_and_its_object_come_and_go_together(void) {
  int values[2] = {1, 2}, *pointer = values;
  enum { TYPE = TYPE_POINTER_AND_OBJECT | TYPE_TO | TYPE_FROM };
  __tgt_target_data_begin(ONE((void *)&pointer, &values[1], sizeof(int), TYPE));
  EXPECT(device_pointer(&pointer) == (int *)mapped(&values[1]) - 1);
  __tgt_target_data_end_nowait(ONE((void *)&pointer, &values[1], sizeof(int), TYPE));
  EXPECT(pointer == values && !is_present(&pointer) && !is_present(&values[1]));
}

static void fortran_descriptors_are_attached_whole(void) {
  int value = 1;
  struct {
    int *data, extent;
  } array = {&value, 1};
  __tgt_target_data_begin(ONE(&value, &value, sizeof value, TYPE_TO));
  __tgt_target_data_begin(ONE(&array, &array, sizeof array, TYPE_TO));
  array.extent = 2;
  __tgt_target_data_begin(ONE(&array, &value, sizeof array, TYPE_ATTACH | TYPE_ALWAYS));
  EXPECT(device_pointer(&array) == mapped(&value) && device_int(&array.extent) == 2);
  __tgt_target_data_end_nowait(ONE(&array, &array, sizeof array, TYPE_FROM));
  EXPECT(array.data == &value && !is_present(&array));

  EXPECT(!run(&add_through, &array, &value, sizeof array, TYPE_PRIVATE | TYPE_ATTACH));
  EXPECT(value == 1 && device_int(&value) == 6);
  __tgt_target_data_end_nowait(ONE(&value, &value, sizeof value, TYPE_DELETE));
}

// Wraps a file as LLVM 23 does, after an entry that has no image.
static void wrap_in_second_version(const char *path, const char *wrapped) {
  static struct binary {
    struct offload_binary_header header;
    struct offload_binary_entry entries[2];
    uint64_t strings[2][3];
    char text[16], image[1 << 16];
  } binary = {{OFFLOAD_BINARY_MAGIC, 2, sizeof binary, offsetof(struct binary, entries), 2},
              .text = "arch\0x86-64"}; // NOLINT(bugprone-string-literal-with-embedded-nul)
  FILE *in = fopen(path, "rb"), *out = fopen(wrapped, "wb");
  EXPECT(in && out);
  for (int i = 0; i < 2; i++) {
    uint64_t key = offsetof(struct binary, text);
    memcpy(binary.strings[i], (uint64_t[]){key, key + 5, i ? 6 : 1 << 20}, sizeof *binary.strings);
  }
  binary.entries[1] =
      (struct offload_binary_entry){.strings_offset = offsetof(struct binary, strings),
                                    .string_count = 2,
                                    .image_offset = offsetof(struct binary, image),
                                    .image_size = fread(binary.image, 1, sizeof binary.image, in)};
  EXPECT(fwrite(&binary, sizeof binary, 1, out) == 1 && !fclose(out) && !fclose(in));
}

int main(int argc, char **argv) {
  EXPECT(argc == 3);
  static int variable;
  static struct offload_entry entries[] = {
      KERNEL(add),
      KERNEL(add_through),
      {.kind = 2, .address = &variable, .name = "of_cuda", .size = 4}};
  const char *mode = argv[2];

  // RUN: %{run} %t %t.so %t.wrapped && %{run} %t %t.wrapped works 2>&1 | count 0
  if (strstr(mode, ".wrapped")) {
    wrap_in_second_version(argv[1], mode);
    return 0;
  }
  // RUN: %{run} %t %t.so no-image 2>&1 | count 0
  if (!strcmp(mode, "no-image")) {
    EXPECT(omp_get_num_devices() == 0);
    __tgt_init_all_rtls();
    require_offramp();
    return 0;
  }
  // RUN: %{dies} unregistered %{check} UNREGISTERED
  // UNREGISTERED: error: OMP_TARGET_OFFLOAD is mandatory, but there is no device to offload to
  // UNREGISTERED: is left out: the program has no image for it.
  // UNREGISTERED: The program has no device image; compile it with
  if (!strcmp(mode, "unregistered"))
    return run(&add, &variable, &variable, 4, 0);

  // RUN: %{dies} missing_variable %{check} MISSING
  // MISSING: error: the image for device 0 has no declare-target variable 'missing_variable'
  // RUN: %{dies} small_variable %{check} SMALL
  // SMALL: error: the declare-target variable 'small_variable' has 4 bytes on the host but 1 on
  if (strstr(mode, "_variable")) {
    entries[2].kind = ENTRY_KIND_OPENMP;
    entries[2].name = mode;
  }
  // RUN: %{dies} no-kernel %{check} NO-KERNEL
  // NO-KERNEL: error: cannot find this region's kernel on device 0 {{.*}} 'no-kernel'
  if (!strcmp(mode, "no-kernel"))
    entries[0].name = mode;
  // RUN: %{dies} truncated %{check} TRUNCATED
  // TRUNCATED: error: OMP_TARGET_OFFLOAD is mandatory, but there is no device to offload to
  // TRUNCATED: The program has an image for x86-64, which is damaged:
  // RUN: echo 'void absent(void); void add(void) { absent(); }' \
  // RUN:   | clang -shared -fPIC -xc - -o %t-bad.so
  // RUN: not --crash %{run} %t %t-bad.so works %{check} UNLOADABLE
  // UNLOADABLE: error: cannot load the program on device 0 {{.*}} undefined symbol: absent
  // RUN: clang -c -emit-llvm %S/Inputs/plain_kernels.c -o %t.bc
  // RUN: %{run} OMP_TARGET_OFFLOAD=mandatory %t %t.bc works
  // RUN: %{run} OMP_TARGET_OFFLOAD=disabled %t %t.bc declined 2>&1 | count 0
  // RUN: clang -c --target=aarch64-linux-gnu -ffreestanding %S/Inputs/plain_kernels.c -o %t-arm.o
  // RUN: not --crash %{run} OMP_TARGET_OFFLOAD=mandatory %t %t-arm.o works %{check} FOREIGN
  // FOREIGN: The program has an image for a processor that Offramp has no backend for.
  // RUN: printf '\020\377\020\255\001' > %t.short
  // RUN: %{run} %t %t.short declined %{check} CONTAINER
  // CONTAINER: warning: ignoring a device image: the file is cut short
  register_image(argv[1], strcmp(mode, "truncated") ? 0 : 4096, entries, 3);
  if (!strcmp(mode, "declined"))
    return !run(&add, &variable, &variable, 4, 0);

  // RUN: %{dies} unknown %{check} UNKNOWN
  // UNKNOWN: error: this target region has no code for device 0
  // UNKNOWN-NEXT: Its executable or library has registered no device image.
  if (!strcmp(mode, "unknown"))
    return run(&unknown, &variable, &variable, 4, 0);
  // RUN: %{dies} elsewhere %{check} ELSEWHERE
  // ELSEWHERE: error: this target region has no code for device 0
  // ELSEWHERE-NEXT: Its executable or library was not compiled for that device.
  if (!strcmp(mode, "elsewhere")) {
    static const struct offload_entry entry = KERNEL(unknown);
    __tgt_register_lib(&(struct descriptor){.entries = &entry, .entries_end = &entry + 1});
    return run(&unknown, &variable, &variable, 4, 0);
  }
  // RUN: %{dies} private %{check} PRIVATE
  // PRIVATE: error: cannot allocate this region's private data on device 0 ({{.*}}): cannot
  if (!strcmp(mode, "private"))
    return run(&add, &variable, &variable, 1L << 62, TYPE_PRIVATE);
  // RUN: %{dies} dimensions %{check} DIMENSIONS
  // DIMENSIONS: error: the shape of a list item cannot be read: it has more than 32 dimensions
  if (!strcmp(mode, "dimensions"))
    __tgt_target_data_update(ONE(&variable, (struct dimension[40]){0}, 40, TYPE_STRIDED | TYPE_TO));
  // What clang passes for `to(s.k, s.p[0:3:2])`, whose own code would overrun this frame.
  // RUN: %{dies} lost_shape %{check} SHAPE
  // SHAPE: error: the shape of {{.*}} cannot be read: {{.*}} Give it an update of its own.
  static double data[100];
  if (!strcmp(mode, "lost_shape"))
    __tgt_target_data_update(ONE(data, data, 1, TYPE_STRIDED | TYPE_TO));
  // RUN: %{dies} newer %{check} NEWER
  // NEWER: error: this region's arguments have version 4; clang 22's have 3, and clang 23's 5
  if (!strcmp(mode, "newer"))
    return __tgt_target_kernel(NULL, 0, 0, 0, &add, &(struct kernel_arguments){.version = 4});
  // RUN: %{dies} requires %{check} DISAGREE
  // DISAGREE: error: 'requires unified_shared_memory' must be in every compilation unit
  if (!strcmp(mode, "requires")) {
    __tgt_register_requires(REQUIRES_NONE);
    __tgt_register_requires(REQUIRES_UNIFIED_SHARED_MEMORY);
  }

  EXPECT(!run(&add, &variable, &variable, 4, TYPE_TO | TYPE_FROM) && variable == 5);
  require_offramp();
  older_entry_points_map_and_launch();
  a_pointer_and_its_object_come_and_go_together();
  fortran_descriptors_are_attached_whole();
}
