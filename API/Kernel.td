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
