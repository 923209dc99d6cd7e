// Contexts: sets of devices that allocations, pools and queues belong to.

def olCreateContext : Function {
  let desc = "Creates a context.";
  let details = [
    "A device named twice counts once. The sub-devices of a member are members too.",
  ];
  let params = [
    Param<"size_t", "DevicesCount", "the length of `Devices`", PARAM_IN>,
    RangedParam<"const ol_device_handle_t *", "Devices", "the members", PARAM_IN,
                Range<"0", "DevicesCount">>,
    Param<"ol_context_handle_t *", "Context", "receives the context", PARAM_OUT>,
  ];
  let returns = [
    Return<"OL_ERRC_INVALID_SIZE", ["`DevicesCount == 0`"]>,
    Return<"OL_ERRC_INVALID_NULL_HANDLE", ["An element of `Devices` is NULL."]>,
    Return<"OL_ERRC_INVALID_DEVICE", ["The devices are not all of one platform."]>,
  ];
}

def olDestroyContext : Function {
  let desc = "Ends a context's handle.";
  let details = ["Its queues, pools and allocations stay usable until they are destroyed in turn."];
  let params = [Param<"ol_context_handle_t", "Context", "the context", PARAM_IN>];
  let returns = [Return<"OL_ERRC_INVALID_CONTEXT", ["It is a platform's default context."]>];
}

def ol_context_info_t : Enum {
  let desc = "Properties of a context.";
  let is_typed = 1;
  let etors = [
    TaggedEtor<"NUM_DEVICES", "size_t", "How many devices it has.">,
    TaggedEtor<"DEVICES", "ol_device_handle_t[]", "Its devices, in the order given.">,
    TaggedEtor<"PLATFORM", "ol_platform_handle_t", "Their platform.">,
    TaggedEtor<"NATIVE_HANDLE", "void *",
               "The `CUcontext` of its first device. Other backends have none.">,
  ];
}

defm olGetContextInfo
    : InfoQuery<"a context", Param<"ol_context_handle_t", "Context", "the context", PARAM_IN>,
                "ol_context_info_t",
                [Return<"OL_ERRC_UNSUPPORTED", ["The backend has no native context."]>]>;
