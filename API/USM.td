// Unified shared memory: described allocations, pools, advice and 2D operations.

def ol_usm_host_mem_flag_t : Enum {
  let desc = "Wishes for the host's side of an allocation.";
  let is_bit_field = 1;
  let etors = [Etor<"INITIAL_PLACEMENT", "Shared memory starts out on the host.">];
}

def ol_usm_device_mem_flag_t : Enum {
  let desc = "Wishes for the device's side of an allocation.";
  let is_bit_field = 1;
  let etors = [
    Etor<"WRITE_COMBINED", "Host memory is quick for the host to write and slow for it to read.">,
    Etor<"INITIAL_PLACEMENT", "Shared memory starts out on the device.">,
    Etor<"DEVICE_READ_ONLY", "No kernel writes it, so each device may keep a copy.">,
  ];
}

def ol_usm_pool_flag_t : Enum {
  let desc = "Options of a pool.";
  let is_bit_field = 1;
  let etors = [Etor<"ZERO_INITIALIZE_BLOCK", "Every block is handed out zeroed, reused or not.">];
}

def ol_usm_advice_flag_t : Enum {
  let desc = "How shared memory will be used. Advice changes speed, never results.";
  let is_bit_field = 1;
  let etors = [
    Etor<"DEFAULT", "Takes back all earlier advice.">,
    Etor<"SET_READ_MOSTLY", "Writes are rare, so each reader may keep a copy.">,
    Etor<"CLEAR_READ_MOSTLY", "Takes back `SET_READ_MOSTLY`.">,
    Etor<"SET_PREFERRED_LOCATION", "The pages should stay on the device.">,
    Etor<"CLEAR_PREFERRED_LOCATION", "Takes back `SET_PREFERRED_LOCATION`.">,
    Etor<"SET_NON_ATOMIC_MOSTLY", "Atomic operations on it are rare.">,
    Etor<"CLEAR_NON_ATOMIC_MOSTLY", "Takes back `SET_NON_ATOMIC_MOSTLY`.">,
    Etor<"BIAS_CACHED", "It is worth caching.">,
    Etor<"BIAS_UNCACHED", "It is not worth caching.">,
    Etor<"SET_ACCESSED_BY_DEVICE", "It should stay mapped for the device, wherever it lives.">,
    Etor<"CLEAR_ACCESSED_BY_DEVICE", "Takes back `SET_ACCESSED_BY_DEVICE`.">,
    Etor<"SET_ACCESSED_BY_HOST", "It should stay mapped for the host, wherever it lives.">,
    Etor<"CLEAR_ACCESSED_BY_HOST", "Takes back `SET_ACCESSED_BY_HOST`.">,
    Etor<"SET_PREFERRED_LOCATION_HOST", "The pages should stay on the host.">,
    Etor<"CLEAR_PREFERRED_LOCATION_HOST", "Takes back `SET_PREFERRED_LOCATION_HOST`.">,
    Etor<"SET_NON_COHERENT_MEMORY", "Nobody needs to see a kernel's writes before it ends.">,
    Etor<"CLEAR_NON_COHERENT_MEMORY", "Takes back `SET_NON_COHERENT_MEMORY`.">,
  ];
}

def ol_usm_migration_flag_t : Enum {
  let desc = "Options of a prefetch.";
  let is_bit_field = 1;
  let etors = [Etor<"TO_HOST", "Moves the pages to the host, not to the queue's device.">];
}

foreach name = ["host_mem", "device_mem", "pool", "advice", "migration"] in
def "ol_usm_" # name # "_flags_t" : Typedef {
  let desc = "A set of `ol_usm_" # name # "_flag_t`.";
  let value = "uint32_t";
}

def ol_usm_desc_t : Descriptor<[
  StructMember<"size_t", "Alignment", "a power of two that the address is a multiple of">,
  StructMember<"ol_usm_advice_flags_t", "Advice", "advice for this allocation alone">,
  StructMember<"ol_usm_host_mem_flags_t", "HostFlags", "wishes for the host's side">,
  StructMember<"ol_usm_device_mem_flags_t", "DeviceFlags", "wishes for the device's side">,
  StructMember<"uint32_t", "Location", "the partition of the device's memory; each has only 0">,
]> {
  let desc = "Describes an allocation.";
}

class USMAlloc<string What, list<Param> Owner> : Function {
  let desc = "Allocates " # What # ". `olMemFree` frees it.";
  let params = Owner # [
    Param<"const ol_usm_desc_t *", "Desc", "options, or NULL for none", PARAM_IN_OPTIONAL>,
    Param<"ol_usm_pool_handle_t", "Pool", "the pool, or NULL for the default", PARAM_IN_OPTIONAL>,
    Param<"size_t", "Size", "its size in bytes", PARAM_IN>,
    Param<"void **", "AllocationOut", "receives its address", PARAM_OUT>,
  ];
  let returns = [
    Return<"OL_ERRC_INVALID_SIZE", [
      "`Size == 0`", "`Size` is more than the device allows.", "The descriptor is too short.",
    ]>,
    Return<"OL_ERRC_INVALID_VALUE", [
      "The alignment is not a power of two, flags contradict each other, or the location does not "
      "exist.",
    ]>,
    Return<"OL_ERRC_INVALID_ENUMERATION", ["A flag is unknown."]>,
    Return<"OL_ERRC_INVALID_CONTEXT", ["The pool or the device belongs to another context."]>,
    Return<"OL_ERRC_OUT_OF_RESOURCES", ["There is no room, even with every cache emptied."]>,
  ];
}

defvar DeviceInContext = [
  Param<"ol_context_handle_t", "Context", "the context, or NULL for the platform's default",
        PARAM_IN_OPTIONAL>,
  Param<"ol_device_handle_t", "Device", "the device", PARAM_IN>,
];

def olUSMHostAlloc : USMAlloc<"pinned host memory that every device of a context reaches",
                              [Param<"ol_context_handle_t", "Context", "the context", PARAM_IN>]>;
def olUSMDeviceAlloc : USMAlloc<"a device's own memory", DeviceInContext>;
def olUSMSharedAlloc : USMAlloc<"memory that the host and a device share", DeviceInContext>;

def ol_usm_pool_desc_t : Descriptor<[
  StructMember<"size_t", "MaxPoolableSize", "larger blocks go straight to and from the driver">,
  StructMember<"size_t", "MinDriverAllocSize", "the least that is asked of the driver at a time">,
  StructMember<"ol_usm_pool_flags_t", "Flags", "options">,
  StructMember<"uint32_t", "Reserved", "must be 0">,
]> {
  let desc = "Describes a pool.";
}

defvar ThePool = Param<"ol_usm_pool_handle_t", "Pool", "the pool", PARAM_IN>;

def olCreateUSMPool : Function {
  let desc = "Creates a pool, which serves every type of memory on every device of a context.";
  let details = ["Blocks of different pools never share a page."];
  let params = [
    Param<"ol_context_handle_t", "Context", "the context", PARAM_IN>,
    Param<"const ol_usm_pool_desc_t *", "Desc", "options, or NULL for none", PARAM_IN_OPTIONAL>,
    Param<"ol_usm_pool_handle_t *", "Pool", "receives the pool, with one reference", PARAM_OUT>,
  ];
  let returns = [
    Return<"OL_ERRC_INVALID_SIZE", ["The descriptor is too short."]>,
    Return<"OL_ERRC_INVALID_ENUMERATION", ["A flag is unknown."]>,
    Return<"OL_ERRC_INVALID_VALUE", ["`Reserved` is not 0."]>,
  ];
}

def olRetainUSMPool : Function {
  let desc = "Adds a reference to a pool.";
  let params = [ThePool];
}

def olReleaseUSMPool : Function {
  let desc = "Drops a reference to a pool.";
  let details = [
    "The last one ends the handle and empties the cache. Live blocks last until they are freed.",
    "A default pool is not counted: it lives as long as its context.",
  ];
  let params = [ThePool];
}

def olTrimUSMPool : Function {
  let desc = "Gives a pool's cached memory back to the driver.";
  let details = ["Memory that shares a driver allocation with a block in use stays."];
  let params = [
    ThePool,
    Param<"size_t", "BytesToKeep", "how much may stay cached", PARAM_IN>,
  ];
}

def ol_usm_pool_info_t : Enum {
  let desc = "Properties of a pool. A block counts with its size after rounding.";
  let is_typed = 1;
  let etors = [
    TaggedEtor<"REFERENCE_COUNT", "uint32_t", "Its references at this moment.">,
    TaggedEtor<"CONTEXT", "ol_context_handle_t", "Its context.">,
    TaggedEtor<"FLAGS", "ol_usm_pool_flags_t", "Its options.">,
    TaggedEtor<"MAX_POOLABLE_SIZE", "size_t", "The largest block that it caches.">,
    TaggedEtor<"MIN_DRIVER_ALLOC_SIZE", "size_t", "The least that it asks of the driver.">,
    TaggedEtor<"BYTES_IN_USE", "size_t", "Bytes allocated and not freed.">,
    TaggedEtor<"BYTES_CACHED", "size_t", "Bytes held from the driver and not in use.">,
    TaggedEtor<"PEAK_BYTES_IN_USE", "size_t", "The most that was ever in use.">,
  ];
}

defm olGetUSMPoolInfo : InfoQuery<"a pool", ThePool, "ol_usm_pool_info_t">;

class USMHint<string FlagsType, string FlagsName, string FlagsDesc, list<Return> More = []>
    : Function {
  let details = ["On memory that cannot move it does nothing."];
  let params = [
    Param<"ol_queue_handle_t", "Queue", "the queue, whose device is the one meant", PARAM_IN>,
    Param<"const void *", "Ptr", "the start of the range", PARAM_IN>,
    Param<"size_t", "Size", "its size in bytes", PARAM_IN>,
    Param<FlagsType, FlagsName, FlagsDesc, PARAM_IN>,
  ];
  let returns = [
    Return<"OL_ERRC_INVALID_SIZE", ["`Size == 0`", LeavesAllocation]>,
    Return<"OL_ERRC_INVALID_ENUMERATION", ["A flag is unknown."]>,
    InFreedBlock,
  ] # More;
}

def olUSMPrefetch : USMHint<"ol_usm_migration_flags_t", "Flags", "options"> {
  let desc = "Enqueues a move of shared memory to where it is about to be used.";
}

def olUSMAdvise : USMHint<"ol_usm_advice_flags_t", "Advice", "the advice", [
  Return<"OL_ERRC_INVALID_VALUE", ["The advice contradicts itself."]>,
]> {
  let desc = "Enqueues advice on how shared memory will be used.";
}

def olMemcpy2D : Function {
  let desc = "Copies a rectangle, as `olMemcpy` copies a range.";
  let params = [
    OptionalQueue,
    Param<"void *", "DstPtr", "the destination's first row", PARAM_IN>,
    Param<"ol_device_handle_t", "DstDevice", "the device that it is on", PARAM_IN>,
    Param<"size_t", "DstPitch", "the bytes from one of its rows to the next", PARAM_IN>,
    Param<"const void *", "SrcPtr", "the source's first row", PARAM_IN>,
    Param<"ol_device_handle_t", "SrcDevice", "the device that it is on", PARAM_IN>,
    Param<"size_t", "SrcPitch", "the bytes from one of its rows to the next", PARAM_IN>,
    Param<"size_t", "Width", "the bytes to copy of each row", PARAM_IN>,
    Param<"size_t", "Height", "the number of rows", PARAM_IN>,
  ];
  let returns = [
    Return<"OL_ERRC_INVALID_SIZE", ["`DstPitch < Width`", "`SrcPitch < Width`", LeavesAllocation]>,
  ] # BadCopy;
}

def olMemFill2D : Function {
  let desc = "Repeats a pattern over a rectangle, starting afresh in each row.";
  let params = [
    OptionalQueue,
    Param<"void *", "Ptr", "the first row", PARAM_IN>,
    Param<"size_t", "Pitch", "the bytes from one row to the next", PARAM_IN>,
    Param<"size_t", "PatternSize", "the pattern's size in bytes", PARAM_IN>,
    Param<"const void *", "PatternPtr", "the pattern, read before the call returns", PARAM_IN>,
    Param<"size_t", "Width", "the bytes to fill of each row", PARAM_IN>,
    Param<"size_t", "Height", "the number of rows", PARAM_IN>,
  ];
  let returns = [
    Return<"OL_ERRC_INVALID_SIZE", [
      "`PatternSize == 0`", "`Width % PatternSize != 0`", "`Pitch < Width`", LeavesAllocation,
    ]>,
    InFreedBlock,
  ];
}
