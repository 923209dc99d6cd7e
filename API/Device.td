// Finding devices and asking what they can do.

def ol_device_type_t : Enum {
  let desc = "Kinds of device.";
  let etors = [
    Etor<"DEFAULT", "Whichever kind the platform prefers.">,
    Etor<"ALL", "Any kind.">,
    Etor<"GPU", "A graphics processor.">,
    Etor<"CPU", "A general-purpose processor. The host device answers to this too.">,
    Etor<"HOST", "The processor that runs the program.">,

    Etor<"FPGA", "Programmable logic. No backend has one.", FIRST_EXTENSION>,
    Etor<"MCA", "An engine that only copies memory. No backend has one.">,
    Etor<"VPU", "A processor for computer vision. No backend has one.">,
  ];
}

def ol_device_fp_capability_flag_t : Enum {
  let desc = "What a device's arithmetic offers at one precision.";
  let is_bit_field = 1;
  let etors = [
    Etor<"CORRECTLY_ROUNDED_DIVIDE_SQRT", "Division and square root round as IEEE 754 says.">,
    Etor<"ROUND_TO_NEAREST", "It can round to the nearest value.">,
    Etor<"ROUND_TO_ZERO", "It can round towards zero.">,
    Etor<"ROUND_TO_INF", "It can round towards either infinity.">,
    Etor<"INF_NAN", "It has infinities and NaNs.">,
    Etor<"DENORM", "It has subnormal numbers.">,
    Etor<"FMA", "It multiplies and adds with one rounding.">,
    Etor<"SOFT_FLOAT", "Software does the basic operations.">,
  ];
}

def ol_device_mem_cache_type_t : Enum {
  let desc = "What the cache in front of a device's memory holds.";
  let etors = [
    Etor<"NONE", "There is no cache.">,
    Etor<"READ_ONLY_CACHE", "Only what is read.">,
    Etor<"READ_WRITE_CACHE", "What is read and what is written.">,
  ];
}

def ol_device_local_mem_type_t : Enum {
  let desc = "Where a group's local memory lies.";
  let etors = [
    Etor<"NONE", "There is none.">,
    Etor<"LOCAL", "In storage made for it.">,
    Etor<"GLOBAL", "In ordinary memory.">,
  ];
}

def ol_device_exec_capability_flag_t : Enum {
  let desc = "Kinds of code that a device runs.";
  let is_bit_field = 1;
  let etors = [
    Etor<"KERNEL", "Kernels, over a grid.">,
    Etor<"NATIVE_KERNEL", "The functions of an ordinary shared object.">,
  ];
}

def ol_memory_order_capability_flag_t : Enum {
  let desc = "Orderings of atomic operations and fences, as C11 names them.";
  let is_bit_field = 1;
  let etors = !foreach(order, ["relaxed", "acquire", "release", "acq_rel", "seq_cst"],
                       Etor<order, "`memory_order_" # order # "`.">);
}

def ol_memory_scope_capability_flag_t : Enum {
  let desc = "Who is sure to observe an atomic operation or a fence.";
  let is_bit_field = 1;
  let etors = [
    Etor<"WORK_ITEM", "The item itself.">,
    Etor<"SUB_GROUP", "The items that run in step with it.">,
    Etor<"WORK_GROUP", "Its group.">,
    Etor<"DEVICE", "Every item on the device.">,
    Etor<"SYSTEM", "The host and the other devices too.">,
  ];
}

def ol_device_usm_access_capability_flag_t : Enum {
  let desc = "What a device's kernels may do with one type of memory.";
  let is_bit_field = 1;
  let etors = [
    Etor<"ACCESS", "Read and write it.">,
    Etor<"ATOMIC_ACCESS", "Use atomic operations on it.">,
    Etor<"CONCURRENT_ACCESS", "Read and write it while the host or another device does.">,
    Etor<"ATOMIC_CONCURRENT_ACCESS", "Use atomic operations that are atomic for those too.">,
  ];
}

def ol_device_affinity_domain_flag_t : Enum {
  let desc = "Parts of the memory system that compute units can have in common.";
  let is_bit_field = 1;
  let etors = [Etor<"NUMA", "A NUMA node.">] # !foreach(level, [4, 3, 2, 1],
    Etor<"L" # level # "_CACHE", "A data cache of level " # level # ".">
  ) # [Etor<"NEXT_PARTITIONABLE", "The first of the above that splits the device.">];
}

foreach name = ["device_fp_capability", "device_exec_capability", "memory_order_capability",
                "memory_scope_capability", "device_usm_access_capability",
                "device_affinity_domain"] in
def "ol_" # name # "_flags_t" : Typedef {
  let desc = "A set of `ol_" # name # "_flag_t`.";
  let value = "uint32_t";
}

def ol_device_partition_t : Enum {
  let desc = "Ways to split a device. The values are OpenCL's.";
  let etors = [
    Etor<"EQUALLY", "Into as many parts of one size as fit.", 0x1086>,
    Etor<"BY_COUNTS", "Into one part for each size given.">,
    Etor<"BY_AFFINITY_DOMAIN", "Into one part for each NUMA node or cache.">,
    Etor<"BY_CSLICE", "By an Intel GPU's compute slices. No backend has them.">,
  ];
}

def ol_device_partition_property_t : Struct {
  let desc = "A way to split a device, or with `BY_COUNTS` one of the parts.";
  let members = [
    StructMember<"ol_device_partition_t", "Type", "the way">,
    StructMember<"uint32_t", "Value",
                 "a part's compute units, or one `ol_device_affinity_domain_flag_t`">,
  ];
}

defvar ScalarTypes = ["char", "short", "int", "long", "float", "double", "half"];

def ol_device_info_t : Enum {
  let desc = "Properties of a device.";
  let is_typed = 1;
  let etors = [
    TaggedEtor<"TYPE", "ol_device_type_t", "Its kind.">,
    TaggedEtor<"PLATFORM", "ol_platform_handle_t", "Its platform.">,
    TaggedEtor<"NAME", "char[]", "Its name; for an AMD GPU, the architecture.">,
    TaggedEtor<"PRODUCT_NAME", "char[]", "The name that it is sold under.">,
    TaggedEtor<"UID", "char[]", "A text that tells it from the machine's other devices.">,
    TaggedEtor<"VENDOR", "char[]", "Who makes it.">,
    TaggedEtor<"DRIVER_VERSION", "char[]", "The version of its driver.">,
    TaggedEtor<"MAX_WORK_GROUP_SIZE", "uint32_t", "The most items in one group.">,
    TaggedEtor<"MAX_WORK_GROUP_SIZE_PER_DIMENSION", "ol_dimensions_t",
               "The most items along each side of a group.">,
    TaggedEtor<"MAX_WORK_SIZE", "uint32_t", "The most items in one launch, capped at 32 bits.">,
    TaggedEtor<"MAX_WORK_SIZE_PER_DIMENSION", "ol_dimensions_t",
               "The most items along each side of a launch, capped at 32 bits.">,
    TaggedEtor<"VENDOR_ID", "uint32_t", "Its maker's PCI vendor number.">,
    TaggedEtor<"NUM_COMPUTE_UNITS", "uint32_t", "Its multiprocessors or usable CPU threads.">,
    TaggedEtor<"MAX_CLOCK_FREQUENCY", "uint32_t", "Its highest clock rate, in MHz.">,
    TaggedEtor<"MEMORY_CLOCK_RATE", "uint32_t",
               "Its memory's clock rate in MHz. Where the host's firmware does not say, as in a "
               "virtual machine, it is a nominal 1600.">,
    TaggedEtor<"ADDRESS_BITS", "uint32_t", "The width of a pointer.">,
    TaggedEtor<"MAX_MEM_ALLOC_SIZE", "uint64_t", "The largest allocation, in bytes.">,
    TaggedEtor<"GLOBAL_MEM_SIZE", "uint64_t", "Its memory, in bytes.">,
    TaggedEtor<"WORK_GROUP_LOCAL_MEM_SIZE", "uint64_t", "One group's local memory, in bytes.">,
  ] # !foreach(precision, ["single", "double", "half"],
    TaggedEtor<precision # "_FP_CONFIG", "ol_device_fp_capability_flags_t",
               "What its " # precision # "-precision arithmetic offers.">
  ) # !foreach(type, ScalarTypes,
    TaggedEtor<"NATIVE_VECTOR_WIDTH_" # type, "uint32_t",
               "How many `" # type # "` values one instruction handles.">
  ) # [
    // What it is.
    TaggedEtor<"ARCHITECTURE", "char[]", "What `offramp-cc --arch` calls it, such as `sm_90`.",
               FIRST_EXTENSION>,
    TaggedEtor<"SELECTOR_ID", "char[]", "Its name in `ONEAPI_DEVICE_SELECTOR`, such as `cuda:0`.">,
    TaggedEtor<"DEVICE_ID", "uint32_t", "Its PCI device number, or a CPU's signature.">,
    TaggedEtor<"UUID", "uint8_t[]", "The 16 bytes that its driver knows it by.">,
    TaggedEtor<"PCI_ADDRESS", "char[]", "Where it is plugged in, such as `0000:3b:00.0`.">,
    TaggedEtor<"VERSION", "char[]", "Its hardware's generation, such as `9.0`.">,
    TaggedEtor<"IP_VERSION", "uint32_t", "A number that rises with the generations of a backend.">,
    TaggedEtor<"BACKEND_RUNTIME_VERSION", "char[]", "The version of the API that drives it.">,
    TaggedEtor<"PROFILE", "char[]", "Its OpenCL profile. No backend has one.">,
    TaggedEtor<"EXTENSIONS", "char[]", "Its named extensions, with spaces between: none.">,
    TaggedEtor<"AVAILABLE", "bool", "Whether it takes work.">,
    TaggedEtor<"REFERENCE_COUNT", "uint32_t", "The references to it; 1 if they are not counted.">,

    // Kernels.
    TaggedEtor<"NUM_LANES", "uint32_t", "How many items run in step: a warp or a wavefront.">,
    TaggedEtor<"MAX_NUM_SUB_GROUPS", "uint32_t", "The most such sets of items in one group.">,
    TaggedEtor<"SUB_GROUP_SIZES_INTEL", "uint32_t[]", "The sizes that such a set can have.">,
    TaggedEtor<"SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS", "bool",
               "Whether one such set can spin until another of its group acts.">,
    TaggedEtor<"MAX_WORK_ITEM_DIMENSIONS", "uint32_t", "How many sides a grid has.">,
    TaggedEtor<"MAX_WORK_GROUPS_3D", "size_t[3]", "The most groups along each side of a grid.">,
    TaggedEtor<"MAX_PARAMETER_SIZE", "size_t", "The most bytes of arguments for one kernel.">,
    TaggedEtor<"MAX_REGISTERS_PER_WORK_GROUP", "uint32_t", "The 32-bit registers of one group.">,
    TaggedEtor<"MAX_CONSTANT_BUFFER_SIZE", "uint64_t", "Its constant memory, in bytes.">,
    TaggedEtor<"MAX_CONSTANT_ARGS", "uint32_t", "The arguments that can be bound to that: 0.">,
    TaggedEtor<"PRINTF_BUFFER_SIZE", "size_t", "The bytes that hold a kernel's output.">,
    TaggedEtor<"EXECUTION_CAPABILITIES", "ol_device_exec_capability_flags_t", "What it runs.">,
    TaggedEtor<"COMPILER_AVAILABLE", "bool", "Whether `olCreateProgram` can compile for it.">,
    TaggedEtor<"IL_VERSION", "char[]", "What that compiles, such as `PTX`; else empty.">,
    TaggedEtor<"LINKER_AVAILABLE", "bool", "Whether the runtime links programs: false.">,
    TaggedEtor<"BUILT_IN_KERNELS", "char[]", "Kernels that need no program, `;` between: none.">,
    TaggedEtor<"KERNEL_SET_SPECIALIZATION_CONSTANTS", "bool",
               "Whether a loaded kernel's constants can be changed: false.">,
    TaggedEtor<"GLOBAL_VARIABLE_SUPPORT", "bool", "Whether copies reach a program's variables.">,
    TaggedEtor<"BFLOAT16", "bool", "Whether it has instructions for `__bf16`.">,
    TaggedEtor<"ASYNC_BARRIER", "bool", "Whether it can arrive at a barrier and wait later.">,
    TaggedEtor<"ENDIAN_LITTLE", "bool", "Whether a number's lowest byte comes first.">,
    TaggedEtor<"ATOMIC_64", "bool", "Whether it has atomic operations on 64 bits.">,
    TaggedEtor<"ATOMIC_MEMORY_ORDER_CAPABILITIES", "ol_memory_order_capability_flags_t",
               "The orderings of its atomic operations.">,
    TaggedEtor<"ATOMIC_MEMORY_SCOPE_CAPABILITIES", "ol_memory_scope_capability_flags_t",
               "The scopes of its atomic operations.">,
    TaggedEtor<"ATOMIC_FENCE_ORDER_CAPABILITIES", "ol_memory_order_capability_flags_t",
               "The orderings of its fences.">,
    TaggedEtor<"ATOMIC_FENCE_SCOPE_CAPABILITIES", "ol_memory_scope_capability_flags_t",
               "The scopes of its fences.">,
  ] # !foreach(type, ScalarTypes,
    TaggedEtor<"PREFERRED_VECTOR_WIDTH_" # type, "uint32_t",
               "How many `" # type # "` values an item should handle at once: 1, as items are what "
               "fills the vectors.">
  ) # [
    // Memory.
    TaggedEtor<"GLOBAL_MEM_FREE", "uint64_t", "The bytes of its memory that are free now.">,
    TaggedEtor<"GLOBAL_MEM_CACHE_TYPE", "ol_device_mem_cache_type_t", "What its caches hold.">,
    TaggedEtor<"GLOBAL_MEM_CACHELINE_SIZE", "uint32_t", "A cache line, in bytes.">,
    TaggedEtor<"GLOBAL_MEM_CACHE_SIZE", "uint64_t", "Its last level of cache, in bytes.">,
    TaggedEtor<"LOCAL_MEM_TYPE", "ol_device_local_mem_type_t", "Where local memory lies.">,
    TaggedEtor<"MEM_BASE_ADDR_ALIGN", "uint32_t", "The alignment of any allocation, in bits.">,
    TaggedEtor<"MEMORY_BUS_WIDTH", "uint32_t", "The width of its memory's bus, in bits.">,
    TaggedEtor<"MAX_MEMORY_BANDWIDTH", "uint32_t", "That bus's peak, in megabytes a second.">,
    TaggedEtor<"ERROR_CORRECTION_SUPPORT", "bool", "Whether its memory has ECC turned on.">,
    TaggedEtor<"HOST_UNIFIED_MEMORY", "bool", "Whether its memory is the host's own.">,
    TaggedEtor<"USM_HOST_SUPPORT", "ol_device_usm_access_capability_flags_t",
               "What it can do with host allocations.">,
    TaggedEtor<"USM_DEVICE_SUPPORT", "ol_device_usm_access_capability_flags_t",
               "What it can do with its device allocations.">,
    TaggedEtor<"USM_SINGLE_SHARED_SUPPORT", "ol_device_usm_access_capability_flags_t",
               "What it can do with its shared allocations.">,
    TaggedEtor<"USM_CROSS_SHARED_SUPPORT", "ol_device_usm_access_capability_flags_t",
               "What it can do with shared allocations of its platform's other devices.">,
    TaggedEtor<"USM_SYSTEM_SHARED_SUPPORT", "ol_device_usm_access_capability_flags_t",
               "What it can do with memory from `malloc`.">,
    TaggedEtor<"USM_POOL_SUPPORT", "bool", "Whether `olCreateUSMPool` serves it.">,
    TaggedEtor<"VIRTUAL_MEMORY_SUPPORT", "bool", "Whether the API maps pages for it: false.">,

    // Queues.
    TaggedEtor<"QUEUE_PROPERTIES", "ol_queue_flags_t", "The options that its queues take.">,
    TaggedEtor<"QUEUE_ON_HOST_PROPERTIES", "ol_queue_flags_t", "The same.">,
    TaggedEtor<"QUEUE_ON_DEVICE_PROPERTIES", "ol_queue_flags_t",
               "The options of queues that kernels fill: 0, as there are none.">,
    TaggedEtor<"MAX_COMPUTE_QUEUE_INDICES", "uint32_t", "The engines that a queue can pick: 1.">,
    TaggedEtor<"PROFILING_TIMER_RESOLUTION", "size_t", "Its timer's step, in nanoseconds.">,
    TaggedEtor<"PREFERRED_INTEROP_USER_SYNC", "bool",
               "Whether it is for the application to order work of other APIs: true.">,

    // Sub-devices.
    TaggedEtor<"SUPPORTED_PARTITIONS", "ol_device_partition_t[]", "The ways that it splits.">,
    TaggedEtor<"PARTITION_MAX_SUB_DEVICES", "uint32_t", "The most parts that it splits into.">,
    TaggedEtor<"PARTITION_AFFINITY_DOMAIN", "ol_device_affinity_domain_flags_t",
               "The domains that split it into two parts or more.">,
    TaggedEtor<"PARENT_DEVICE", "ol_device_handle_t",
               "What it was split from, or NULL. This adds no reference.">,
    TaggedEtor<"PARTITION_TYPE", "ol_device_partition_property_t[]",
               "How that was split, `NEXT_PARTITIONABLE` being replaced by what it stood for.">,
    TaggedEtor<"BUILD_ON_SUBDEVICE", "bool", "Whether a part needs programs of its own: false.">,
    TaggedEtor<"COMPONENT_DEVICES", "ol_device_handle_t[]", "The root devices in it: none.">,
    TaggedEtor<"COMPOSITE_DEVICE", "ol_device_handle_t", "What joins it to other devices: NULL.">,

    // Images, which Offramp does not have.
    TaggedEtor<"IMAGE_SUPPORTED", "bool", "Whether it has images: false.">,
    TaggedEtor<"IMAGE_SRGB", "bool", "Whether they can be sRGB: false.">,
    TaggedEtor<"MAX_READ_IMAGE_ARGS", "uint32_t", "The images that a kernel can read: 0.">,
    TaggedEtor<"MAX_WRITE_IMAGE_ARGS", "uint32_t", "The images that it can write: 0.">,
    TaggedEtor<"MAX_READ_WRITE_IMAGE_ARGS", "uint32_t", "The images that it can do both to: 0.">,
    TaggedEtor<"MAX_SAMPLERS", "uint32_t", "The samplers that it can use: 0.">,
    TaggedEtor<"IMAGE2D_MAX_WIDTH", "size_t", "The pixels across a 2D image: 0.">,
    TaggedEtor<"IMAGE2D_MAX_HEIGHT", "size_t", "The pixels down a 2D image: 0.">,
    TaggedEtor<"IMAGE3D_MAX_WIDTH", "size_t", "The pixels across a 3D image: 0.">,
    TaggedEtor<"IMAGE3D_MAX_HEIGHT", "size_t", "The pixels down a 3D image: 0.">,
    TaggedEtor<"IMAGE3D_MAX_DEPTH", "size_t", "The slices of a 3D image: 0.">,
    TaggedEtor<"IMAGE_MAX_BUFFER_SIZE", "size_t", "The pixels of an image over a buffer: 0.">,
    TaggedEtor<"IMAGE_MAX_ARRAY_SIZE", "size_t", "The images in an array: 0.">,

    // Intel's GPUs and FPGAs, which no backend drives.
    TaggedEtor<"GPU_EU_COUNT", "uint32_t", "An Intel GPU's execution units.">,
    TaggedEtor<"GPU_EU_SIMD_WIDTH", "uint32_t", "The lanes of each.">,
    TaggedEtor<"GPU_HW_THREADS_PER_EU", "uint32_t", "The threads of each.">,
    TaggedEtor<"GPU_EU_COUNT_PER_SUBSLICE", "uint32_t", "How many make a subslice.">,
    TaggedEtor<"GPU_SUBSLICES_PER_SLICE", "uint32_t", "How many subslices make a slice.">,
    TaggedEtor<"GPU_EU_SLICES", "uint32_t", "An Intel GPU's slices.">,
    TaggedEtor<"ESIMD_SUPPORT", "bool", "Whether it runs Intel's explicit SIMD code: false.">,
    TaggedEtor<"MEM_CHANNEL_SUPPORT", "bool", "Whether memory can be put on a channel: false.">,
    TaggedEtor<"HOST_PIPE_READ_WRITE_SUPPORTED", "bool", "Whether it has host pipes: false.">,

    // Those of LLVM 23.
    TaggedEtor<"SINGLE_FP_SUPPORT", "bool", "Whether it has single-precision arithmetic.">,
    TaggedEtor<"DOUBLE_FP_SUPPORT", "bool", "Whether it has double-precision arithmetic.">,
    TaggedEtor<"HALF_FP_SUPPORT", "bool", "Whether it has half-precision arithmetic.">,
    TaggedEtor<"COOPERATIVE_LAUNCH_SUPPORT", "bool", "Whether a launch can be cooperative.">,
  ];
}

def ol_device_iterate_cb_t : FptrTypedef {
  let desc = "Receives one device, and returns whether to go on.";
  let params = [
    Param<"ol_device_handle_t", "Device", "the device", PARAM_IN>,
    Param<"void *", "UserData", "what `olIterateDevices` was given", PARAM_IN_OPTIONAL>,
  ];
  let return = "bool";
}

defvar TheDevice = Param<"ol_device_handle_t", "Device", "the device", PARAM_IN>;

let version = LLVM_22 in {

def olIterateDevices : Function {
  let desc = "Calls a function for each device: the GPUs first, the host last.";
  let details = ["Each driver opens as its turn comes. One that fails only loses its own devices."];
  let params = [
    Param<"ol_device_iterate_cb_t", "Callback", "the function", PARAM_IN>,
    Param<"void *", "UserData", "passed on to it", PARAM_IN_OPTIONAL>,
  ];
}

defm olGetDeviceInfo
    : InfoQuery<"a device", TheDevice, "ol_device_info_t",
                [Return<"OL_ERRC_UNSUPPORTED", ["The property has no meaning on this device."]>]>;

}

// How every function that gives several devices ends.
defvar DeviceList = [
  Param<"size_t", "NumEntries", "the length of `Devices`", PARAM_IN>,
  RangedParam<"ol_device_handle_t *", "Devices", "receives as many as fit", PARAM_OUT_OPTIONAL,
              Range<"0", "NumEntries">>,
  Param<"size_t *", "NumDevicesRet", "receives how many there are in all", PARAM_OUT_OPTIONAL>,
];
defvar NoRoomInList = Return<"OL_ERRC_INVALID_SIZE", ["`NumEntries == 0 && Devices != NULL`"]>;

class DeviceSearch : Function {
  let params = [
    Param<"ol_platform_handle_t", "Platform", "the platform, or NULL for all", PARAM_IN_OPTIONAL>,
    Param<"ol_device_type_t", "Type", "the kind; `DEFAULT` is GPUs if there are any, else all",
          PARAM_IN>,
  ] # DeviceList;
}

def olGetDevices : DeviceSearch {
  let desc = "Gives the root devices of one kind, in the order of `olIterateDevices`.";
  let returns = [
    NoRoomInList, Return<"OL_ERRC_INVALID_NULL_POINTER", ["`NumEntries > 0 && Devices == NULL`"]>,
  ];
}

def olGetSelectedDevices : DeviceSearch {
  let desc = "Gives the devices of one kind that `ONEAPI_DEVICE_SELECTOR` selects.";
  let details = [
    "The variable is read at each call. Unset or empty, it selects every root device.",
    "Sub-devices that it names are like root devices: they last until `olShutDown`.",
  ];
  let returns = [NoRoomInList, Return<"OL_ERRC_INVALID_VALUE", ["The variable is malformed."]>];
}

def olPartitionDevice : Function {
  let desc = "Splits a device into sub-devices that share no compute unit.";
  let details = [
    "Each is a full device, and comes with a reference. Memory and programs are shared by a root "
    "device and all its parts.",
    "The same request gives the same parts in order, and the same handles while those live.",
  ];
  let params = [
    TheDevice,
    RangedParam<"const ol_device_partition_property_t *", "Properties",
                "the way to split it: one element, or with `BY_COUNTS` one for each part", PARAM_IN,
                Range<"0", "NumProperties">>,
    Param<"size_t", "NumProperties", "the length of `Properties`", PARAM_IN>,
  ] # DeviceList;
  let returns = [
    Return<"OL_ERRC_INVALID_SIZE", [
      "`NumProperties == 0`", "A part would be empty, or the parts need more than the device has.",
    ]>,
    Return<"OL_ERRC_INVALID_ENUMERATION", ["A type or a domain is unknown."]>,
    Return<"OL_ERRC_INVALID_VALUE", ["There are several elements, and not all are `BY_COUNTS`."]>,
    Return<"OL_ERRC_UNSUPPORTED", ["The device does not split that way."]>,
  ];
}

def olRetainDevice : Function {
  let desc = "Adds a reference to a sub-device of `olPartitionDevice`. Others are not counted.";
  let params = [TheDevice];
}

def olReleaseDevice : Function {
  let desc = "Drops a reference to a sub-device of `olPartitionDevice`. Others are not counted.";
  let details = ["The last one ends the handle. Its queues and its own parts go on working."];
  let params = [TheDevice];
}

defvar NoNativeDevice = Return<"OL_ERRC_UNSUPPORTED", ["The backend has no native devices."]>;

def olGetDeviceNativeHandle : Function {
  let desc = "Gives a device's `CUdevice` or `hsa_agent_t`. A sub-device has that of its root.";
  let params = [
    TheDevice, Param<"ol_native_handle_t *", "NativeDevice", "receives it", PARAM_OUT>,
  ];
  let returns = [NoNativeDevice];
}

def olCreateDeviceWithNativeHandle : Function {
  let desc = "Gives the root device that a `CUdevice` or an `hsa_agent_t` stands for.";
  let params = [
    Param<"ol_platform_handle_t", "Platform", "its platform", PARAM_IN>,
    Param<"ol_native_handle_t", "NativeDevice", "the native device", PARAM_IN>,
    Param<"bool", "TakeOwnership", "has no effect: neither kind is ever destroyed", PARAM_IN>,
    Param<"ol_device_handle_t *", "Device", "receives the device", PARAM_OUT>,
  ];
  let returns = [
    NoNativeDevice,
    Return<"OL_ERRC_INVALID_ARGUMENT", ["It is none of the platform's devices."]>,
  ];
}

def olGetDeviceGlobalTimestamps : Function {
  let desc = "Reads the clock of a device's profiling times and the host's, at one instant.";
  let details = [
    "Both are `CLOCK_MONOTONIC` in nanoseconds, since the runtime converts every device's times.",
  ];
  let params = [
    TheDevice,
    Param<"uint64_t *", "DeviceTimestamp", "receives the device's time", PARAM_OUT_OPTIONAL>,
    Param<"uint64_t *", "HostTimestamp", "receives the host's time", PARAM_OUT_OPTIONAL>,
  ];
}

class BinaryTarget<string Name, string What> : Macro {
  let desc = "For `olSelectDeviceBinary`: " # What # ".";
  let value = "\"" # Name # "\"";
}

def OL_DEVICE_BINARY_TARGET_NVPTX64 : BinaryTarget<"nvptx64", "code for NVIDIA GPUs">;
def OL_DEVICE_BINARY_TARGET_AMDGCN : BinaryTarget<"amdgcn", "code for AMD GPUs">;
def OL_DEVICE_BINARY_TARGET_NATIVE_CPU : BinaryTarget<"native_cpu", "code for the host">;
def OL_DEVICE_BINARY_TARGET_UNKNOWN : BinaryTarget<"<unknown>", "anything else; never chosen">;
def OL_DEVICE_BINARY_TARGET_SPIRV32 : BinaryTarget<"spir", "SPIR-V, 32 bits; never chosen">;
def OL_DEVICE_BINARY_TARGET_SPIRV64 : BinaryTarget<"spir64", "SPIR-V, 64 bits; never chosen">;
def OL_DEVICE_BINARY_TARGET_SPIRV64_X86_64
    : BinaryTarget<"spir64_x86_64", "code for Intel's OpenCL on CPUs; never chosen">;
def OL_DEVICE_BINARY_TARGET_SPIRV64_GEN
    : BinaryTarget<"spir64_gen", "code for Intel's GPUs; never chosen">;
def OL_DEVICE_BINARY_TARGET_SPIRV64_FPGA
    : BinaryTarget<"spir64_fpga", "code for Intel's FPGAs; never chosen">;

def olSelectDeviceBinary : Function {
  let desc = "Chooses the binary for a device, by the names of the binaries' targets.";
  let details = [
    "The device's own `ARCHITECTURE` is best, and then its backend's `OL_DEVICE_BINARY_TARGET_*`. "
    "Of equals the first is chosen.",
  ];
  let params = [
    TheDevice,
    RangedParam<"const char *const *", "Targets", "the target of each binary", PARAM_IN,
                Range<"0", "NumTargets">>,
    Param<"size_t", "NumTargets", "the length of `Targets`", PARAM_IN>,
    Param<"size_t *", "SelectedRet", "receives the index of the best", PARAM_OUT>,
  ];
  let returns = [
    Return<"OL_ERRC_INVALID_SIZE", ["`NumTargets == 0`"]>,
    Return<"OL_ERRC_INVALID_NULL_POINTER", ["An element of `Targets` is NULL."]>,
    Return<"OL_ERRC_INVALID_BINARY", ["None is for this device."]>,
  ];
}
