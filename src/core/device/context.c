#include "core/device/context.h"

#include "core/object/info.h"

#include <stdlib.h>

static void context_close(void *object) {
  struct context *context = object;
  pthread_mutex_lock(&context->lock);
  context->is_closed = true;
  pthread_mutex_unlock(&context->lock);
  for (size_t i = 0; i < context->platform->device_count; i++) {
    if (context->default_pools[i]) {
      object_close(context->default_pools[i]);
      object_release(context->default_pools[i]);
    }
  }
}

static void context_destroy(void *object) {
  struct context *context = object;
  for (size_t i = 0; context->object.is_permanent && i < context->platform->device_count; i++) {
    if (context->default_pools[i])
      object_dispose(context->default_pools[i]);
  }
  for (size_t i = 0; i < context->device_count; i++)
    object_release(context->devices[i]);
  free(context);
}

static bool lists(const struct context *context, const struct device *device) {
  for (size_t i = 0; i < context->device_count; i++) {
    if (context->devices[i] == device)
      return true;
  }
  return false;
}

ol_result_t context_create(struct device *const *devices, size_t count,
                           struct context **out_context) {
  static const struct object_class class = {OBJECT_CONTEXT, context_close, context_destroy};
  struct platform *platform = devices[0]->platform;
  struct context *context;
  size_t pointers = 2 * count + platform->device_count;
  TRY(object_create(&class, sizeof *context + pointers * sizeof(void *), &context));
  context->platform = platform;
  context->devices = (struct device **)(context + 1);
  context->device_handles = (ol_device_handle_t *)(context->devices + count);
  context->default_pools = (_Atomic(struct usm_pool *) *)(context->device_handles + count);
  for (size_t i = 0; i < count; i++) {
    if (!lists(context, devices[i])) {
      context->device_handles[context->device_count] = devices[i]->object.handle;
      context->devices[context->device_count++] = object_retain(devices[i]);
    }
  }
  *out_context = context;
  return OL_SUCCESS;
}

ol_result_t context_for_device(struct context *given, struct device *device,
                               struct context **out_context) {
  *out_context = given ? given : device->platform->default_context;
  while (given && device && !lists(given, device))
    device = device->parent;
  return device ? OL_SUCCESS : fail(OL_ERRC_INVALID_CONTEXT, "the device is not in the context");
}

ol_result_t api_create_context(size_t count, const ol_device_handle_t *handles,
                               ol_context_handle_t *out_context) {
  struct device **devices;
  TRY(objects_acquire((const void *const *)handles, count, OBJECT_DEVICE, "an element of Devices",
                      &devices));
  ol_result_t result = count ? OL_SUCCESS : fail(OL_ERRC_INVALID_SIZE, "a context needs a device");
  for (size_t i = 1; i < count && !result; i++) {
    if (devices[i]->platform != devices[0]->platform)
      result = fail(OL_ERRC_INVALID_DEVICE, "a context cannot hold both %s and %s devices",
                    devices[0]->plugin->name, devices[i]->plugin->name);
  }
  struct context *context;
  if (!result)
    result = context_create(devices, count, &context);
  if (!result)
    *out_context = object_publish(context);
  objects_release((void *)devices, count);
  return result;
}

ol_result_t api_destroy_context(struct context *context) {
  if (context->object.is_permanent)
    return fail(OL_ERRC_INVALID_CONTEXT, "a platform's default context cannot be destroyed");
  return object_destroy_handle(context);
}

static ol_result_t answer_native(struct device *device, struct answer *answer) {
  if (!device->plugin->device->native_context)
    return fail(OL_ERRC_UNSUPPORTED, "%s has no native contexts", device->plugin->name);
  void *native;
  TRY(device_open(device));
  TRY(device->plugin->device->native_context(device->driver_device, &native));
  return answer_number(answer, (uintptr_t)native);
}

static ol_result_t query(struct context *context, ol_context_info_t name, struct answer *answer) {
  switch (name) {
  case OL_CONTEXT_INFO_NUM_DEVICES:
    return answer_number(answer, context->device_count);
  case OL_CONTEXT_INFO_DEVICES:
    return answer_bytes(answer, (void *)context->device_handles,
                        context->device_count * sizeof(ol_device_handle_t));
  case OL_CONTEXT_INFO_PLATFORM:
    return answer_handle(answer, context->platform);
  default:
    return answer_native(context->devices[0], answer);
  }
}

DEFINE_INFO_QUERY(context_info, struct context *, ol_context_info_t, query)
