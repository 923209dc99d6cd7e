// Platforms: one for each backend.

def ol_platform_backend_t : Enum {
  let desc = "The driver behind a platform.";
  let etors = [
    Etor<"UNKNOWN", "None of the others.">,
    Etor<"CUDA", "NVIDIA's CUDA driver.">,
    Etor<"AMDGPU", "AMD's HSA runtime.">,
    Etor<"LEVEL_ZERO", "Intel's Level Zero. Offramp has no such platform.">,
    Etor<"HOST", "The CPU.">,
  ];
}

def ol_platform_info_t : Enum {
  let desc = "Properties of a platform.";
  let is_typed = 1;
  let etors = [
    TaggedEtor<"NAME", "char[]", "`CUDA`, `AMDGPU` or `Host`.">,
    TaggedEtor<"VENDOR_NAME", "char[]", "Who makes the driver.">,
    TaggedEtor<"VERSION", "char[]", "Offramp's version, such as `v0.2.0`.">,
    TaggedEtor<"BACKEND", "ol_platform_backend_t", "The driver behind it.">,

    TaggedEtor<"DEFAULT_CONTEXT", "ol_context_handle_t",
               "The context of all its devices, which calls that take no context use.",
               FIRST_EXTENSION>,
  ];
}

let version = LLVM_22 in
defm olGetPlatformInfo
    : InfoQuery<"a platform", Param<"ol_platform_handle_t", "Platform", "the platform", PARAM_IN>,
                "ol_platform_info_t">;

def ol_platform_iterate_cb_t : FptrTypedef {
  let desc = "Receives one platform, and returns whether to go on.";
  let params = [
    Param<"ol_platform_handle_t", "Platform", "the platform", PARAM_IN>,
    Param<"void *", "UserData", "what `olIteratePlatforms` was given", PARAM_IN_OPTIONAL>,
  ];
  let return = "bool";
}

def olIteratePlatforms : Function {
  let desc = "Calls a function for each platform that has devices, the host's last.";
  let params = [
    Param<"ol_platform_iterate_cb_t", "Callback", "the function", PARAM_IN>,
    Param<"void *", "UserData", "passed on to it", PARAM_IN_OPTIONAL>,
  ];
}

def olGetPlatformForBackend : Function {
  let desc = "Gives a backend's platform, or an error that says why there is none and what to do.";
  let details = ["If the driver is missing, broken or has no device, the error says so."];
  let params = [
    Param<"ol_platform_backend_t", "Backend", "the backend", PARAM_IN>,
    Param<"ol_platform_handle_t *", "Platform", "receives the platform", PARAM_OUT>,
  ];
  let returns = [Return<"OL_ERRC_UNSUPPORTED", ["This build of Offramp has no such backend."]>];
}

def ol_init_args_t : Struct {
  let desc = "How to start the runtime. Begin with `OL_INIT_ARGS_INIT`.";
  let members = [
    StructMember<"size_t", "Size", "`sizeof` this struct">,
    StructMember<"uint32_t", "NumPlatforms", "the length of `Platforms`, or 0 for every backend">,
    StructMember<"const ol_platform_backend_t *", "Platforms", "the backends to use">,
  ];
}

def OL_INIT_ARGS_INIT : Macro {
  let desc = "The initial value of an `ol_init_args_t`.";
  let value = "{sizeof(ol_init_args_t), 0, NULL}";
}

def olInitWithArgs : Function {
  let desc = "The same as `olInit`, but it can leave backends out, whose drivers then stay closed.";
  let details = [
    "The host is always included.",
    "Until the last `olShutDown`, the runtime has every backend that any call has asked for.",
  ];
  let params = [
    Param<"const ol_init_args_t *", "InitArgs", "NULL means every backend", PARAM_IN_OPTIONAL>,
  ];
  let returns = [
    Return<"OL_ERRC_INVALID_SIZE", ["`Size` is less than the struct's."]>,
    Return<"OL_ERRC_INVALID_NULL_POINTER", ["`NumPlatforms` is not 0, and `Platforms` is NULL."]>,
  ];
  let is_lifecycle = 1;
  let llvm_23_name = "olInit";
}
