// Launching kernels.

def ol_kernel_launch_size_args_t : Struct {
  let desc = "The shape of a launch.";
  let members = [
    StructMember<"size_t", "Dimensions", "ignored: all three sides count, so set unused ones to 1">,
    StructMember<"ol_dimensions_t", "NumGroups", "the groups along each side of the grid">,
    StructMember<"ol_dimensions_t", "GroupSize", "the items along each side of a group">,
    StructMember<"size_t", "DynSharedMemory", "bytes of dynamic local memory for each group">,
  ];
}

defvar KernelOnDevice = [
  Param<"ol_device_handle_t", "Device", "the device", PARAM_IN>,
  Param<"ol_symbol_handle_t", "Kernel", "the kernel", PARAM_IN>,
];
defvar NotAKernel = Return<"OL_ERRC_SYMBOL_KIND", ["`Kernel` is a variable."]>;

let version = LLVM_22 in {

def olLaunchKernel : Function {
  let desc = "Runs a kernel over a grid of groups.";
  let details = [
    "The arguments are laid out as a C struct of the kernel's parameters, with or without its tail "
    "padding. They are copied before the call returns.",
    "On the host, a kernel that writes just past its dynamic local memory fails with "
    "`OL_ERRC_BACKEND_FAILURE`, as one that traps does.",
  ];
  let params = [OptionalQueue] # KernelOnDevice # [
    Param<"const void *", "ArgumentsData", "the arguments", PARAM_IN_OPTIONAL>,
    Param<"size_t", "ArgumentsSize", "their size in bytes", PARAM_IN>,
    Param<"const ol_kernel_launch_size_args_t *", "LaunchSizeArgs", "the shape", PARAM_IN>,
  ];
  let returns = [
    Return<"OL_ERRC_INVALID_ARGUMENT", [
      "`ArgumentsSize > 0 && ArgumentsData == NULL`", "The kernel needs more than `ArgumentsSize`.",
      "The kernel is from `offramp-cc`, and `ArgumentsSize` is more than its tail padding explains.",
    ]>,
    Return<"OL_ERRC_INVALID_SIZE", [
      "A side of the grid or of a group is zero or too long, or there is too much local memory.",
    ]>,
    Return<"OL_ERRC_INVALID_DEVICE", ["The queue or the kernel belongs to another device."]>,
    NotAKernel,
  ];
}

def olCalculateOptimalOccupancy : Function {
  let desc = "Suggests the group size that keeps a device busiest with a kernel.";
  let params = KernelOnDevice # [
    Param<"size_t", "SharedMemory", "bytes of dynamic local memory for each group", PARAM_IN>,
    Param<"size_t *", "GroupSize", "receives the number of items", PARAM_OUT>,
  ];
  let returns = [
    Return<"OL_ERRC_INVALID_SIZE", ["There is too much local memory."]>,
    Return<"OL_ERRC_INVALID_DEVICE", ["The kernel belongs to another device."]>,
    NotAKernel,
  ];
}

}

def ol_kernel_launch_prop_type_t : Enum {
  let desc = "Kinds of property of a launch.";
  let etors = [
    Etor<"NONE", "Ends a list.">,
    Etor<"IS_COOPERATIVE", "`data` points to a `bool`: whether all groups must run at once.">,
  ];
}

def ol_kernel_launch_prop_t : Struct {
  let desc = "A property of a launch.";
  let members = [
    StructMember<"ol_kernel_launch_prop_type_t", "type", "its kind">,
    StructMember<"void *", "data", "points to its value">,
  ];
}

def OL_KERNEL_LAUNCH_PROP_END : Macro {
  let desc = "The last element of a list of `ol_kernel_launch_prop_t`.";
  let value = "{OL_KERNEL_LAUNCH_PROP_TYPE_NONE, NULL}";
}

defvar LaunchShape =
    Param<"const ol_kernel_launch_size_args_t *", "LaunchSizeArgs", "the shape", PARAM_IN>;
defvar NotCooperative = Return<"OL_ERRC_UNSUPPORTED", ["The device has no cooperative launch."]>;

def olLaunchKernelWithArgArray : Function {
  let desc = "Runs a kernel with one pointer for each argument, and checks their number and sizes.";
  let details = ["The arguments are copied before the call returns."];
  let params = [OptionalQueue] # KernelOnDevice # [
    LaunchShape,
    Param<"const ol_kernel_launch_prop_t *", "Properties",
          "a list that ends with `OL_KERNEL_LAUNCH_PROP_END`, or NULL", PARAM_IN_OPTIONAL>,
    Param<"size_t", "NumArgs", "the number of arguments", PARAM_IN>,
    RangedParam<"void **", "ArgPtrs", "the address of each", PARAM_IN_OPTIONAL,
                Range<"0", "NumArgs">>,
    RangedParam<"const size_t *", "ArgSizes", "the size of each", PARAM_IN_OPTIONAL,
                Range<"0", "NumArgs">>,
  ];
  let returns = [
    Return<"OL_ERRC_INVALID_ARGUMENT", [
      "`(ArgPtrs == NULL) != (ArgSizes == NULL)`", "`NumArgs > 0 && ArgPtrs == NULL`",
      "The kernel has another number of parameters, or one of another size.",
    ]>,
    Return<"OL_ERRC_INVALID_SIZE", [
      "The shape is one that `olLaunchKernel` refuses.",
      "The launch is cooperative, and has more groups than can run at once.",
    ]>,
    Return<"OL_ERRC_UNSUPPORTED", [
      "The image does not describe the kernel, and the sizes leave open where an argument goes.",
    ]>,
    NotCooperative,
    Return<"OL_ERRC_INVALID_DEVICE", ["The queue or the kernel belongs to another device."]>,
    NotAKernel,
  ];
  let llvm_23_name = "olLaunchKernel";
}

def olGetKernelMaxCooperativeGroupCount : Function {
  let desc = "Tells how many groups of a kernel a device can run at once.";
  let details = ["Of the shape, only `GroupSize` and `DynSharedMemory` count."];
  let params = KernelOnDevice #
      [LaunchShape, Param<"uint32_t *", "MaxGroupCount", "receives the number", PARAM_OUT>];
  let returns = [
    Return<"OL_ERRC_INVALID_SIZE", ["No launch of the kernel can have such a group."]>,
    Return<"OL_ERRC_INVALID_DEVICE", ["The kernel belongs to another device."]>,
    NotCooperative, NotAKernel,
  ];
}

def ol_kernel_parameter_kind_t : Enum {
  let desc = "Kinds of parameter.";
  let etors = [
    Etor<"UNKNOWN", "The image does not say.">,
    Etor<"POINTER", "A pointer or a reference.">,
    Etor<"INTEGER", "An integer, an enum or a `bool`.">,
    Etor<"FLOATING_POINT", "A real number of any precision.">,
    Etor<"STRUCT", "A struct, a union, a vector or a complex number.">,
  ];
}

def ol_kernel_parameter_info_t : Enum {
  let desc = "Properties of a kernel's parameter.";
  let is_typed = 1;
  let etors = [
    TaggedEtor<"OFFSET", "size_t", "Where it starts in the arguments of `olLaunchKernel`.">,
    TaggedEtor<"SIZE", "size_t", "Its size in bytes.">,
    TaggedEtor<"KIND", "ol_kernel_parameter_kind_t", "Its kind.">,
    TaggedEtor<"NAME", "char[]", "Its name, which is empty if the image does not say.">,
  ];
}

defm olGetKernelParameterInfo
    : InfoQueryOf<"a kernel's parameter", [
        Param<"ol_symbol_handle_t", "Kernel", "the kernel", PARAM_IN>,
        Param<"size_t", "Index", "the parameter, from 0", PARAM_IN>,
      ], "ol_kernel_parameter_info_t", [
        Return<"OL_ERRC_INVALID_VALUE", ["The kernel has no such parameter."]>,
        Return<"OL_ERRC_UNSUPPORTED", ["The image does not describe the kernel's parameters."]>,
        NotAKernel,
      ]>;

def ol_device_limit_t : Enum {
  let desc = "Memory that a device sets aside for its kernels, in bytes.";
  let etors = [
    Etor<"STACK_SIZE", "The stack of one item, where a kernel's need is not known in advance.">,
    Etor<"HEAP_SIZE", "What `malloc` in kernels can hand out in all.">,
    Etor<"PRINTF_BUFFER_SIZE", "The output of `printf` that can wait for a sync.">,
  ];
}

class LimitFunction<Param Value> : Function {
  let params = [
    Param<"ol_device_handle_t", "Device", "the device; a sub-device shares its root's", PARAM_IN>,
    Param<"ol_device_limit_t", "Limit", "the limit", PARAM_IN>,
    Value,
  ];
  let returns = [
    Return<"OL_ERRC_UNSUPPORTED", ["The device has no such limit, or it is fixed."]>,
    Return<"OL_ERRC_INVALID_SIZE", ["The driver refuses a new size."]>,
  ];
}

def olSetDeviceLimit : LimitFunction<Param<"size_t", "Value", "the new size", PARAM_IN>> {
  let desc = "Changes a limit. The driver may round it, and may refuse once kernels have run.";
}

def olGetDeviceLimit : LimitFunction<Param<"size_t *", "Value", "receives the size", PARAM_OUT>> {
  let desc = "Reads a limit.";
}
