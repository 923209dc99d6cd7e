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
    TaggedEtor<"VERSION", "char[]", "Offramp's version, such as `v0.1.0`.">,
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
