// Finding devices and asking what they can do.

def ol_device_type_t : Enum {
  let desc = "Kinds of device.";
  let etors = [
    Etor<"DEFAULT", "Whichever kind the platform prefers.">,
    Etor<"ALL", "Any kind.">,
    Etor<"GPU", "A graphics processor.">,
    Etor<"CPU", "A general-purpose processor. The host device answers to this too.">,
    Etor<"HOST", "The processor that runs the program.">,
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

def ol_device_fp_capability_flags_t : Typedef {
  let desc = "A set of `ol_device_fp_capability_flag_t`.";
  let value = "uint32_t";
}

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
    TaggedEtor<"MEMORY_CLOCK_RATE", "uint32_t", "Its memory's clock rate in MHz; 0 if unknown.">,
    TaggedEtor<"ADDRESS_BITS", "uint32_t", "The width of a pointer.">,
    TaggedEtor<"MAX_MEM_ALLOC_SIZE", "uint64_t", "The largest allocation, in bytes.">,
    TaggedEtor<"GLOBAL_MEM_SIZE", "uint64_t", "Its memory, in bytes.">,
    TaggedEtor<"WORK_GROUP_LOCAL_MEM_SIZE", "uint64_t", "One group's local memory, in bytes.">,
  ] # !foreach(precision, ["single", "double", "half"],
    TaggedEtor<precision # "_FP_CONFIG", "ol_device_fp_capability_flags_t",
               "What its " # precision # "-precision arithmetic offers.">
  ) # !foreach(type, ["char", "short", "int", "long", "float", "double", "half"],
    TaggedEtor<"NATIVE_VECTOR_WIDTH_" # type, "uint32_t",
               "How many `" # type # "` values one instruction handles.">
  );
}

def ol_device_iterate_cb_t : FptrTypedef {
  let desc = "Receives one device, and returns whether to go on.";
  let params = [
    Param<"ol_device_handle_t", "Device", "the device", PARAM_IN>,
    Param<"void *", "UserData", "what `olIterateDevices` was given", PARAM_IN_OPTIONAL>,
  ];
  let return = "bool";
}

let version = LLVM_22 in {

def olIterateDevices : Function {
  let desc = "Calls a function for each device: the GPUs first, the host last.";
  let details = ["The first call opens the drivers. One that fails only loses its own devices."];
  let params = [
    Param<"ol_device_iterate_cb_t", "Callback", "the function", PARAM_IN>,
    Param<"void *", "UserData", "passed on to it", PARAM_IN_OPTIONAL>,
  ];
}

defm olGetDeviceInfo
    : InfoQuery<"a device", Param<"ol_device_handle_t", "Device", "the device", PARAM_IN>,
                "ol_device_info_t",
                [Return<"OL_ERRC_UNSUPPORTED", ["The property has no meaning on this device."]>]>;

}
