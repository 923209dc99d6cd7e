#include "scenario.h"

#include "plugin.h"

#include <semaphore.h>
#include <string.h>

enum { WORDS = 20000, COMPUTED = 100, BYTES = WORDS * sizeof(uint32_t) };

// Static, since work that a failure leaves behind goes on until olShutDown.
static uint32_t input[WORDS], output[WORDS], registered[16];
static sem_t gate, called;

static void on_complete(ol_event_handle_t event, ol_event_status_t status, void *semaphore) {
  (void)event, (void)status;
  post(semaphore);
}

static ol_result_t use(ol_device_handle_t device, ol_device_handle_t host) {
  ol_context_handle_t context;
  ol_usm_pool_handle_t pool;
  ol_queue_handle_t first, second;
  ol_program_handle_t program;
  ol_symbol_handle_t kernel;
  ol_event_handle_t event;
  uint32_t *values, *shared, *pinned, *scratch;
  TRY(olCreateContext(1, &device, &context));
  TRY(olCreateUSMPool(context, &(ol_usm_pool_desc_t){sizeof(ol_usm_pool_desc_t), .Flags = 1},
                      &pool));
  TRY(olUSMDeviceAlloc(context, device, NULL, pool, BYTES, (void **)&values));
  TRY(olMemAlloc(device, OL_ALLOC_TYPE_MANAGED, 64, (void **)&shared));
  TRY(olMemAlloc(device, OL_ALLOC_TYPE_HOST, 64, (void **)&scratch));
  TRY(olMemRegister(device, registered, sizeof registered, 0, (void **)&pinned));
  TRY(load_kernel(device, "multiply_add", &program, &kernel));
  TRY(olCreateQueue(device, &first));
  TRY(olCreateQueueWithDesc(device, &(ol_queue_desc_t){sizeof(ol_queue_desc_t), context, 1, 0},
                            &second));

  TRY(olMemcpy(first, values, device, input, host, BYTES));
  TRY(multiply_add(first, device, kernel, values, COMPUTED, 2, 0));
  TRY(olLaunchHostFunction(first, take, &gate));
  TRY(multiply_add(first, device, kernel, values, COMPUTED, 1, 5));
  TRY(olMemFill(first, scratch, 12, "twelve bytes", 60));
  TRY(olMemFree(scratch));
  TRY(olCreateEvent(first, &event));
  TRY(olDestroyQueue(first));
  TRY(olSetEventCallback(event, OL_EVENT_STATUS_COMPLETE, on_complete, &called));
  TRY(olWaitEvents(second, &event, 1));
  TRY(olUSMPrefetch(second, shared, 64, 0));
  TRY(olMemcpy2D(second, shared, device, 8, values, device, 16, 4, 2));
  TRY(olMemcpy(second, pinned, host, shared, device, 12));
  TRY(olMemcpy(second, output, host, values, device, BYTES));
  TRY(olDestroyProgram(program));
  TRY(olMemUnregister(device, registered));
  TRY(olMemFree(values));
  TRY(olReleaseUSMPool(pool));
  post(&gate);
  TRY(olSyncQueue(second));
  take(&called);

  for (uint32_t i = 0; i < WORDS; i++)
    MUST(output[i] == (i < COMPUTED ? 2 * i + 5 : i));
  MUST(registered[0] == 5 && registered[2] == 13);
  memset(output, 0, sizeof output);
  memset(registered, 0, sizeof registered);
  return OL_SUCCESS;
}

static ol_result_t use_a_part(ol_device_handle_t host) {
  ol_device_partition_property_t one = {OL_DEVICE_PARTITION_EQUALLY, 1};
  ol_device_handle_t part;
  uint32_t units;
  TRY(olGetDeviceInfo(host, OL_DEVICE_INFO_NUM_COMPUTE_UNITS, sizeof units, &units));
  if (units < 2)
    return OL_SUCCESS;
  TRY(olPartitionDevice(host, &one, 1, 1, &part, NULL));
  return use(part, host);
}

ol_result_t run_scenario(size_t *out_device_count) {
  for (uint32_t i = 0; i < WORDS; i++)
    input[i] = i;
  sem_init(&gate, 0, 0);
  sem_init(&called, 0, 0);
  TRY(olInit());
  struct devices devices;
  ol_result_t result = list_devices(&devices);
  *out_device_count = devices.count;
  // The first device and the host: a second GPU would take the same paths.
  if (!result && devices.count > 1)
    result = use(devices.all[0], devices.host);
  result = result ? result : use(devices.host, devices.host);
  result = result ? result : use_a_part(devices.host);
  post(&gate);
  // Queues that an error has left behind may have failed too.
  MUST(!olShutDown() || result);
  return result;
}
