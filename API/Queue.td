// Queues, and the commands that order them.

defvar TheQueue = Param<"ol_queue_handle_t", "Queue", "the queue", PARAM_IN>;
defvar NewQueue = Param<"ol_queue_handle_t *", "Queue", "receives the queue", PARAM_OUT>;

def ol_queue_flag_t : Enum {
  let desc = "Options of a queue.";
  let is_bit_field = 1;
  let etors = [
    Etor<"PROFILING_ENABLE", "Its commands are timed.">,
    Etor<"PRIORITY_LOW", "Its work yields to that of other queues.">,
    Etor<"PRIORITY_HIGH", "Its work goes ahead of that of other queues.">,
  ];
}

def ol_queue_flags_t : Typedef {
  let desc = "A set of `ol_queue_flag_t`.";
  let value = "uint32_t";
}

def ol_queue_desc_t : Descriptor<[
  StructMember<"ol_context_handle_t", "Context", "its context, or NULL for the platform's default">,
  StructMember<"ol_queue_flags_t", "Flags", "options">,
  StructMember<"uint32_t", "Reserved", "must be 0">,
]> {
  let desc = "Describes a queue.";
}

def ol_queue_info_t : Enum {
  let desc = "Properties of a queue.";
  let is_typed = 1;
  let etors = [
    TaggedEtor<"DEVICE", "ol_device_handle_t", "Its device.">,
    TaggedEtor<"EMPTY", "bool", "Whether all its commands have finished.">,

    TaggedEtor<"CONTEXT", "ol_context_handle_t", "Its context.", FIRST_EXTENSION>,
    TaggedEtor<"FLAGS", "ol_queue_flags_t", "Its options.">,
    TaggedEtor<"ERROR", "ol_result_t",
               "The failure that the caller's next sync will report, as far as it is known yet, or "
               "NULL. In a host function of the queue: the failure that this function lies behind.">,
  ];
}

def ol_host_function_cb_t : FptrTypedef {
  let desc = "A function that runs on the host as a command of a queue.";
  let params = [
    Param<"void *", "UserData", "what `olLaunchHostFunction` was given", PARAM_IN_OPTIONAL>,
  ];
  let return = "void";
}

let version = LLVM_22 in {

def olCreateQueue : Function {
  let desc = "Creates a queue. Threads may share it.";
  let params = [Param<"ol_device_handle_t", "Device", "the device", PARAM_IN>, NewQueue];
}

def olDestroyQueue : Function {
  let desc = "Ends a queue's handle, without waiting.";
  let details = ["Its commands still run, and its events stay valid."];
  let params = [TheQueue];
}

def olSyncQueue : Function {
  let desc = "Waits for every command that was enqueued before the call.";
  let details = [
    "If one failed, this returns its error. From the failure until then the queue skips device "
    "commands, and runs only host functions.",
    "On a shared queue, every thread that had a command fail or be skipped gets the error once, "
    "whichever thread syncs first.",
  ];
  let params = [TheQueue];
  let returns = [
    Return<"OL_ERRC_BACKEND_FAILURE", ["A kernel faulted or trapped."]>,
    Return<"OL_ERRC_INVALID_ARGUMENT", ["The caller is a host function of this queue."]>,
  ];
}

def olWaitEvents : Function {
  let desc = "Makes a queue's later commands wait for events. The caller does not wait.";
  let details = [
    "The events may be of any device and any platform. If one fails, so does this queue.",
  ];
  let params = [
    TheQueue,
    RangedParam<"ol_event_handle_t *", "Events", "the events", PARAM_IN, Range<"0", "NumEvents">>,
    Param<"size_t", "NumEvents", "the length of `Events`", PARAM_IN>,
  ];
  let returns = [
    Return<"OL_ERRC_INVALID_NULL_HANDLE", ["An element of `Events` is NULL."]>,
    Return<"OL_ERRC_INVALID_EVENT", ["An element of `Events` is not a live event."]>,
  ];
}

def olLaunchHostFunction : Function {
  let desc = "Enqueues a call of a host function.";
  let details = [
    "It runs on a thread of the runtime, after earlier commands and before later ones.",
    "It may block, and may call this API, but cannot wait for its own queue.",
  ];
  let params = [
    TheQueue,
    Param<"ol_host_function_cb_t", "Callback", "the function", PARAM_IN>,
    Param<"void *", "UserData", "passed on to it", PARAM_IN_OPTIONAL>,
  ];
}

defm olGetQueueInfo : InfoQuery<"a queue", TheQueue, "ol_queue_info_t">;

}

defvar QueueDesc =
    Param<"const ol_queue_desc_t *", "Desc", "options, or NULL for none", PARAM_IN_OPTIONAL>;
defvar BadQueueDesc = [
  Return<"OL_ERRC_INVALID_SIZE", ["The descriptor is too short."]>,
  Return<"OL_ERRC_INVALID_ENUMERATION", ["A flag is unknown."]>,
  Return<"OL_ERRC_INVALID_VALUE", ["Both priorities are set, or `Reserved` is not 0."]>,
  Return<"OL_ERRC_INVALID_CONTEXT", ["The device is not in the context."]>,
];
defvar NoNativeStream = Return<"OL_ERRC_UNSUPPORTED", ["The backend has no native streams."]>;

def olCreateQueueWithDesc : Function {
  let desc = "Creates a queue with profiling, a priority or a context.";
  let params = [Param<"ol_device_handle_t", "Device", "the device", PARAM_IN>, QueueDesc, NewQueue];
  let returns = BadQueueDesc;
}

def olQueryQueue : Function {
  let desc = "Tells whether all of a queue's commands have finished, without waiting.";
  let details = ["A failed command counts as finished; `olSyncQueue` reports the failure."];
  let params = [
    TheQueue,
    Param<"bool *", "IsQueueWorkCompleted", "receives the answer", PARAM_OUT_OPTIONAL>,
  ];
}

def olGetQueueNativeHandle : Function {
  let desc = "Gives the stream behind a queue. The queue still owns it.";
  let details = [
    "Work put straight on the stream overtakes commands that wait on the host. "
    "`olLaunchNativeCommand` keeps the order.",
  ];
  let params = [
    TheQueue,
    Param<"ol_native_handle_t *", "NativeQueue", "receives the stream", PARAM_OUT>,
  ];
  let returns = [NoNativeStream];
}

def olCreateQueueWithNativeHandle : Function {
  let desc = "Creates a queue over a stream of the backend's own API.";
  let params = [
    Param<"ol_device_handle_t", "Device", "the stream's device", PARAM_IN>,
    Param<"ol_native_handle_t", "NativeQueue", "the stream", PARAM_IN>,
    Param<"bool", "TakeOwnership", "whether the queue destroys the stream at its end", PARAM_IN>,
    QueueDesc, NewQueue,
  ];
  let returns = BadQueueDesc # [
    NoNativeStream,
    Return<"OL_ERRC_INVALID_ARGUMENT", ["The driver says that it is not a stream of this device."]>,
  ];
}

def ol_native_command_cb_t : FptrTypedef {
  let desc = "Puts work of the backend's own API on a stream.";
  let params = [
    Param<"ol_native_handle_t", "NativeQueue", "the stream", PARAM_IN>,
    Param<"void *", "UserData", "what `olLaunchNativeCommand` was given", PARAM_IN_OPTIONAL>,
  ];
  let return = "void";
}

def olLaunchNativeCommand : Function {
  let desc = "Enqueues work of the backend's own API, such as a cuBLAS call.";
  let details = [
    "The callback gets the stream once all earlier commands are on it, with the device's context "
    "current. That is during this call if nothing waits on the host, else on a runtime thread.",
    "Behind a failure it is skipped, as any device command is.",
  ];
  let params = [
    TheQueue,
    Param<"ol_native_command_cb_t", "Callback", "the function", PARAM_IN>,
    Param<"void *", "UserData", "passed on to it", PARAM_IN_OPTIONAL>,
  ];
  let returns = [NoNativeStream];
}
