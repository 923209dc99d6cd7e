// Deferred constructs and routines keep to their dependences.
// RUN: %{omp-cc} -fopenmp-version=51 %s -L %{lib} -lofframp -o %t
// RUN: %{run} %{archer} %t 2>&1 | count 0
// RUN: %{run} %{archer} LIBOMP_USE_HIDDEN_HELPER_TASK=0 %t 2>&1 | count 0
#include "check.h"

#include <offload/OffloadAPI.h>

static void nowait_chains_run_in_order(void) {
  enum { CHAINS = 5, STEPS = 20 };
  static unsigned values[CHAINS][64];
  for (int chain = 0; chain < CHAINS; chain++) {
    unsigned *v = values[chain];
    v[63] = (unsigned)chain;
#pragma omp target enter data map(to : v[0 : 64]) depend(out : v[0]) nowait
    for (unsigned step = 0; step < STEPS; step++) {
#pragma omp target map(present, alloc : v[0 : 64]) depend(inout : v[0]) nowait
      v[63] = v[63] * 3 + step;
    }
#pragma omp target update from(v[63 : 1]) depend(inout : v[0]) nowait
#pragma omp task depend(inout : v[0])
    v[0] = v[63];
#pragma omp target exit data map(release : v[0 : 64]) depend(inout : v[0]) nowait
  }
#pragma omp taskwait
  for (int chain = 0; chain < CHAINS; chain++) {
    unsigned expected = (unsigned)chain;
    for (unsigned step = 0; step < STEPS; step++)
      expected = expected * 3 + step;
    EXPECT(values[chain][0] == expected && !is_present(values[chain]));
  }
}

static void asynchronous_routines_wait_for_depend_objects(void) {
  int device = omp_get_default_device(), host = omp_get_initial_device();
  char source[4] = {0}, result[2][4] = {{0}};
  char *buffer = omp_target_alloc(8, device);
  omp_depend_t order;
#pragma omp depobj(order) depend(inout : source)
#pragma omp task depend(depobj : order) shared(source)
  memcpy(source, "abcd", 4);
  EXPECT(omp_target_memset_async(buffer, 'x', 8, device, 1, &order) == buffer);
  EXPECT(!omp_target_memcpy_async(buffer, source, 2, 5, 1, device, host, 1, &order));
  size_t volume[] = {2, 3}, zeros[] = {0, 0}, offsets[] = {0, 1}, sizes[] = {2, 4};
  EXPECT(!omp_target_memcpy_rect_async(result, buffer, 1, 2, volume, zeros, offsets, sizes, sizes,
                                       host, device, 1, &order));
  volume[0] = volume[1] = 0; // the call has copied them
#pragma omp taskwait
#pragma omp depobj(order) destroy
  EXPECT(!strcmp(result[0], "xxx") && !strcmp(result[1], "bcx"));
  omp_target_free(buffer, device);
}

static void double_it(void *value) { *(int *)value *= 2; }

static void interop_orders_foreign_work(void) {
  int value = 1, code = -100;
  omp_interop_t object = omp_interop_none;
#pragma omp target map(value) depend(out : value) nowait
  value += 2;
#pragma omp interop init(targetsync : object) depend(inout : value)
  EXPECT(value == 3);
  EXPECT(omp_get_interop_int(object, omp_ipr_device_num, &code) == omp_get_default_device());
  EXPECT(code == omp_irc_success);
  EXPECT(!omp_get_interop_ptr(object, omp_ipr_device_num, &code) && code == omp_irc_type_int);
  EXPECT(strstr(omp_get_interop_rc_desc(object, code), "omp_get_interop_int"));
  EXPECT(omp_get_num_interop_properties(object) == 2);
  EXPECT(!omp_get_interop_str(object, 2, &code) && code == omp_irc_out_of_range);
  EXPECT(!strcmp(omp_get_interop_name(object, 1), "offramp_queue"));
  EXPECT(!strcmp(omp_get_interop_type_desc(object, 1), "ol_queue_handle_t"));

  ol_queue_handle_t queue = omp_get_interop_ptr(object, 1, NULL);
  ol_native_handle_t stream = 0;
  olGetQueueNativeHandle(queue, &stream);
  EXPECT(omp_get_interop_ptr(object, omp_ipr_targetsync, &code) == (void *)stream);
  EXPECT(code == (stream ? omp_irc_success : omp_irc_no_value));
  if (omp_get_interop_int(object, omp_ipr_fr_id, NULL) == omp_ifr_cuda_driver)
    EXPECT(stream && omp_get_interop_ptr(object, omp_ipr_device_context, NULL));

  EXPECT(!olLaunchHostFunction(queue, double_it, &value));
#pragma omp interop use(object)
  EXPECT(value == 6);
  EXPECT(!olLaunchHostFunction(queue, double_it, &value));
#pragma omp interop destroy(object)
  EXPECT(value == 12 && object == omp_interop_none);
  EXPECT(!omp_get_interop_int(object, omp_ipr_device_num, &code) && code == omp_irc_empty);
}

int main(void) {
  require_offramp();
#pragma omp parallel num_threads(2)
#pragma omp single
  {
    nowait_chains_run_in_order();
    asynchronous_routines_wait_for_depend_objects();
    interop_orders_foreign_work();
  }
}
