// Allocating, copying, filling and pinning memory.

def ol_alloc_type_t : Enum {
  let desc = "Where an allocation lives.";
  let etors = [
    Etor<"HOST", "Pinned host memory, which the platform's devices reach too.">,
    Etor<"DEVICE", "One device's own memory.">,
    Etor<"MANAGED", "Memory that the host and the device share, and that may move between them.">,
  ];
}

def ol_mem_info_t : Enum {
  let desc = "Properties of an allocation.";
  let is_typed = 1;
  let etors = [
    TaggedEtor<"DEVICE", "ol_device_handle_t", "The device that it was allocated for.">,
    TaggedEtor<"BASE", "void *", "Its first byte.">,
    TaggedEtor<"SIZE", "size_t", "The size that was asked for.">,
    TaggedEtor<"TYPE", "ol_alloc_type_t", "Where it lives.">,

    TaggedEtor<"POOL", "ol_usm_pool_handle_t", "Its pool, which may be a default one.",
               FIRST_EXTENSION>,
    TaggedEtor<"CONTEXT", "ol_context_handle_t", "Its context.">,
  ];
}

def ol_memory_register_flags_t : Typedef {
  let desc = "Options of `olMemRegister`. There are none yet.";
  let value = "uint32_t";
}

defvar OptionalQueue =
    Param<"ol_queue_handle_t", "Queue", "the queue, or NULL to do it now", PARAM_IN_OPTIONAL>;
defvar LeavesAllocation = "A range starts in an allocation and runs past its end.";
defvar InFreedBlock = Return<"OL_ERRC_INVALID_ARGUMENT", ["A range starts in a freed block."]>;
defvar BadCopy = [
  Return<"OL_ERRC_INVALID_ARGUMENT", ["A range starts in a freed block.", "The ranges overlap."]>,
  Return<"OL_ERRC_OUT_OF_RESOURCES", ["There is no room to keep the source until its turn."]>,
];

let version = LLVM_22 in {

def olMemAlloc : Function {
  let desc = "Allocates memory from the device's default pool.";
  let details = ["All allocations of all devices share one address space."];
  let params = [
    Param<"ol_device_handle_t", "Device", "the device", PARAM_IN>,
    Param<"ol_alloc_type_t", "Type", "where the memory lives", PARAM_IN>,
    Param<"size_t", "Size", "its size in bytes", PARAM_IN>,
    Param<"void **", "AllocationOut", "receives its address", PARAM_OUT>,
  ];
  let returns = [
    Return<"OL_ERRC_INVALID_SIZE", ["`Size == 0`", "`Size` is more than the device allows."]>,
    Return<"OL_ERRC_OUT_OF_RESOURCES", ["There is no room, even with every cache emptied."]>,
  ];
}

def olMemFree : Function {
  let desc = "Frees an allocation, without waiting.";
  let details = ["Work that was enqueued between its allocation and this call can go on using it."];
  let params = [Param<"void *", "Address", "the allocation's first byte", PARAM_IN>];
  let returns = [
    Return<"OL_ERRC_INVALID_ARGUMENT", ["No live allocation starts at `Address`."]>,
  ];
}

defm olGetMemInfo
    : InfoQuery<"an allocation", Param<"const void *", "Ptr", "any byte of it", PARAM_IN>,
                "ol_mem_info_t",
                [Return<"OL_ERRC_NOT_FOUND", ["`Ptr` is in no live allocation."]>]>;

def olMemcpy : Function {
  let desc = "Copies bytes between any two devices, on any queue.";
  let details = [
    "The host device stands for ordinary host memory.",
    "A copy of no bytes succeeds, and so does a copy of a range to itself.",
    "A source in ordinary host memory is read before the call returns, unless an unfinished command "
    "of the queue could still write it.",
  ];
  let params = [
    OptionalQueue,
    Param<"void *", "DstPtr", "the destination", PARAM_IN>,
    Param<"ol_device_handle_t", "DstDevice", "the device that it is on", PARAM_IN>,
    Param<"const void *", "SrcPtr", "the source", PARAM_IN>,
    Param<"ol_device_handle_t", "SrcDevice", "the device that it is on", PARAM_IN>,
    Param<"size_t", "Size", "the number of bytes", PARAM_IN>,
  ];
  let returns = [Return<"OL_ERRC_INVALID_SIZE", [LeavesAllocation]>] # BadCopy;
}

def olMemFill : Function {
  let desc = "Repeats a pattern of any size over a range.";
  let params = [
    OptionalQueue,
    Param<"void *", "Ptr", "the start of the range", PARAM_IN>,
    Param<"size_t", "PatternSize", "the pattern's size in bytes", PARAM_IN>,
    Param<"const void *", "PatternPtr", "the pattern, read before the call returns", PARAM_IN>,
    Param<"size_t", "FillSize", "the range's size in bytes", PARAM_IN>,
  ];
  let returns = [
    Return<"OL_ERRC_INVALID_SIZE",
           ["`PatternSize == 0`", "`FillSize % PatternSize != 0`", LeavesAllocation]>,
    InFreedBlock,
  ];
}

def olMemRegister : Function {
  let desc = "Pins host memory, so that the device reaches it and copies need no staging.";
  let details = ["A range inside a registered one adds a user to that registration."];
  let params = [
    Param<"ol_device_handle_t", "Device", "a device of the platform to pin it for", PARAM_IN>,
    Param<"void *", "Ptr", "the start of the range", PARAM_IN>,
    Param<"size_t", "Size", "its size in bytes", PARAM_IN>,
    Param<"ol_memory_register_flags_t", "Flags", "ignored; pass 0", PARAM_IN>,
    Param<"void **", "PinnedPtr", "receives the address that the device knows it by", PARAM_OUT>,
  ];
  let returns = [
    Return<"OL_ERRC_INVALID_SIZE", ["`Size == 0`"]>,
    Return<"OL_ERRC_INVALID_ARGUMENT",
           ["The range partly overlaps a registered one, or is a GPU's own memory.",
            "On AMD GPUs: it partly overlaps one that unfinished commands may still use."]>,
  ];
}

def olMemUnregister : Function {
  let desc = "Takes back one `olMemRegister`, without waiting.";
  let details = [
    "Earlier commands can go on using the range. It may be freed as soon as those that do are done.",
  ];
  let params = [
    Param<"ol_device_handle_t", "Device", "a device of the platform it was pinned for", PARAM_IN>,
    Param<"void *", "Ptr", "any byte of the range", PARAM_IN>,
  ];
  let returns = [Return<"OL_ERRC_INVALID_ARGUMENT", ["`Ptr` is in no registered range."]>];
}

}
