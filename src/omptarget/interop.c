// Interop objects: a device's native handles, and a stream to order foreign work with.
#include "omptarget/device.h"

#include <omp.h>

// Ours follow the standard properties, which are negative.
enum { PROPERTY_OFFRAMP_DEVICE, PROPERTY_OFFRAMP_QUEUE, PROPERTY_END };
#define SLOT(property) ((property) - omp_ipr_first)

// Each type is also the code that a getter of another type gives.
static const struct property {
  const char *name;
  omp_interop_rc_t type;
} properties[] = {
    [SLOT(omp_ipr_fr_id)] = {"fr_id", omp_irc_type_int},
    [SLOT(omp_ipr_fr_name)] = {"fr_name", omp_irc_type_str},
    [SLOT(omp_ipr_vendor)] = {"vendor", omp_irc_type_int},
    [SLOT(omp_ipr_vendor_name)] = {"vendor_name", omp_irc_type_str},
    [SLOT(omp_ipr_device_num)] = {"device_num", omp_irc_type_int},
    [SLOT(omp_ipr_platform)] = {"platform", omp_irc_type_ptr},
    [SLOT(omp_ipr_device)] = {"device", omp_irc_type_ptr},
    [SLOT(omp_ipr_device_context)] = {"device_context", omp_irc_type_ptr},
    [SLOT(omp_ipr_targetsync)] = {"targetsync", omp_irc_type_ptr},
    [SLOT(PROPERTY_OFFRAMP_DEVICE)] = {"offramp_device", omp_irc_type_ptr},
    [SLOT(PROPERTY_OFFRAMP_QUEUE)] = {"offramp_queue", omp_irc_type_ptr},
};

struct interop {
  const struct device *device;
  ol_queue_handle_t queue; // if it was made with `targetsync`
  struct {
    const char *type; // NULL if it has no value
    intptr_t value;
  } values[SLOT(PROPERTY_END)];
};

// The numbers are those of OpenMP's "Additional Definitions".
static const struct foreign_runtime {
  int id, vendor;
  const char *name, *vendor_name, *device_type;
} runtimes[] = {
    [OL_PLATFORM_BACKEND_CUDA] = {omp_ifr_cuda_driver, 11, "cuda_driver", "nvidia", "CUdevice"},
    [OL_PLATFORM_BACKEND_AMDGPU] = {7, 1, "hsa", "amd", "hsa_agent_t"},
};

//===-- The construct -----------------------------------------------------------------------===//

static void set(struct interop *interop, int property, const char *type, intptr_t value) {
  interop->values[SLOT(property)].type = type;
  interop->values[SLOT(property)].value = value;
}

static void set_native_handles(struct interop *interop, const struct device *device) {
  const struct foreign_runtime *runtime = &runtimes[device->backend];
  set(interop, omp_ipr_fr_id, "omp_interop_fr_t", runtime->id);
  set(interop, omp_ipr_fr_name, "const char *", (intptr_t)runtime->name);
  set(interop, omp_ipr_vendor, "int", runtime->vendor);
  set(interop, omp_ipr_vendor_name, "const char *", (intptr_t)runtime->vendor_name);

  ol_native_handle_t native;
  if (!olGetDeviceNativeHandle(device->handle, &native))
    set(interop, omp_ipr_device, runtime->device_type, (intptr_t)native);
  if (device->backend != OL_PLATFORM_BACKEND_CUDA) // the others have no native stream or context
    return;
  if (interop->queue && !olGetQueueNativeHandle(interop->queue, &native))
    set(interop, omp_ipr_targetsync, "CUstream", (intptr_t)native);

  // The platform's default context stands for its first device, so this one needs its own.
  ol_context_handle_t context;
  void *native_context;
  if (olCreateContext(1, &device->handle, &context))
    return;
  if (!olGetContextInfo(context, OL_CONTEXT_INFO_NATIVE_HANDLE, sizeof native_context,
                        (void *)&native_context))
    set(interop, omp_ipr_device_context, "CUcontext", (intptr_t)native_context);
  olDestroyContext(context);
}

// The construct's task runs at once, as even one with `nowait` may.
static void await(const struct location *location, int32_t thread, int32_t count,
                  struct dependence *dependences, const struct interop *interop) {
  if (count > 0)
    __kmpc_omp_wait_deps(location, thread, count, dependences, 0, NULL);
  if (interop && interop->queue)
    must_on(interop->device, olSyncQueueWithCodeLoc(interop->queue, code_location(location)),
            location, "finish the work of an interop object");
}

EXPORT void __tgt_interop_init(const struct location *location, int32_t thread,
                               struct interop **out_interop, int32_t type, int32_t number,
                               int32_t count, struct dependence *dependences, int32_t nowait) {
  (void)nowait;
  await(location, thread, count, dependences, NULL);
  struct device *device = device_of_construct(location, number);
  *out_interop = omp_interop_none;
  if (!device)
    return;
  struct interop *interop = *out_interop = allocated(calloc(1, sizeof *interop));
  interop->device = device;
  set(interop, omp_ipr_device_num, "int", device->number);
  set(interop, PROPERTY_OFFRAMP_DEVICE, "ol_device_handle_t", (intptr_t)device->handle);
  if (type == INTEROP_TARGETSYNC) {
    must_on(device, olCreateQueue(device->handle, &interop->queue), location,
            "create an interop object");
    set(interop, PROPERTY_OFFRAMP_QUEUE, "ol_queue_handle_t", (intptr_t)interop->queue);
  }
  if (!device_is_cpu(device))
    set_native_handles(interop, device);
}

EXPORT void __tgt_interop_use(const struct location *location, int32_t thread,
                              struct interop **interop, int32_t number, int32_t count,
                              struct dependence *dependences, int32_t nowait) {
  (void)number, (void)nowait;
  await(location, thread, count, dependences, *interop);
}

EXPORT void __tgt_interop_destroy(const struct location *location, int32_t thread,
                                  struct interop **interop, int32_t number, int32_t count,
                                  struct dependence *dependences, int32_t nowait) {
  (void)number, (void)nowait;
  await(location, thread, count, dependences, *interop);
  if (*interop && (*interop)->queue)
    must_on((*interop)->device, olDestroyQueue((*interop)->queue), location,
            "destroy an interop object");
  free(*interop);
  *interop = omp_interop_none;
}

//===-- The routines ------------------------------------------------------------------------===//

static bool is_property(int property) {
  return omp_ipr_first <= property && property < PROPERTY_END;
}

static intptr_t get(const struct interop *interop, int property, omp_interop_rc_t type,
                    int *out_code) {
  omp_interop_rc_t code = omp_irc_success;
  if (!interop)
    code = omp_irc_empty;
  else if (!is_property(property))
    code = omp_irc_out_of_range;
  else if (properties[SLOT(property)].type != type)
    code = properties[SLOT(property)].type;
  else if (!interop->values[SLOT(property)].type)
    code = omp_irc_no_value;
  if (out_code)
    *out_code = code;
  return code ? 0 : interop->values[SLOT(property)].value;
}

EXPORT int omp_get_num_interop_properties(omp_interop_t interop) {
  return interop ? PROPERTY_END : 0;
}

EXPORT omp_intptr_t omp_get_interop_int(omp_interop_t interop, omp_interop_property_t property,
                                        int *out_code) {
  return get(interop, property, omp_irc_type_int, out_code);
}

EXPORT void *omp_get_interop_ptr(omp_interop_t interop, omp_interop_property_t property,
                                 int *out_code) {
  return (void *)get(interop, property, omp_irc_type_ptr, out_code);
}

EXPORT const char *omp_get_interop_str(omp_interop_t interop, omp_interop_property_t property,
                                       int *out_code) {
  return (const char *)get(interop, property, omp_irc_type_str, out_code);
}

EXPORT const char *omp_get_interop_name(omp_interop_t interop, omp_interop_property_t property) {
  (void)interop;
  return is_property(property) ? properties[SLOT(property)].name : NULL;
}

EXPORT const char *omp_get_interop_type_desc(omp_interop_t interop,
                                             omp_interop_property_t property) {
  const struct interop *object = interop;
  return object && is_property(property) ? object->values[SLOT(property)].type : NULL;
}

EXPORT const char *omp_get_interop_rc_desc(omp_interop_t interop, omp_interop_rc_t code) {
  static const char *const texts[] = {
      [omp_irc_no_value - omp_irc_other] = "the object has no value for the property",
      [omp_irc_success - omp_irc_other] = "success",
      [omp_irc_empty - omp_irc_other] = "the object is omp_interop_none",
      [omp_irc_out_of_range - omp_irc_other] = "there is no such property",
      [omp_irc_type_int - omp_irc_other] = "the property is an integer: use omp_get_interop_int",
      [omp_irc_type_ptr - omp_irc_other] = "the property is a pointer: use omp_get_interop_ptr",
      [omp_irc_type_str - omp_irc_other] = "the property is a string: use omp_get_interop_str",
      [0] = "an error of no other kind",
  };
  (void)interop;
  return omp_irc_other <= code && code <= omp_irc_no_value ? texts[code - omp_irc_other] : NULL;
}

// The spelling that libomp looks up.
ALIAS(omp_get_interop_rec_desc, omp_get_interop_rc_desc);
