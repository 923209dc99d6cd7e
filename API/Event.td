// Events: the status, the end and the timing of a command.

defvar TheEvent = Param<"ol_event_handle_t", "Event", "the event", PARAM_IN>;
defvar NewEvent =
    Param<"ol_event_handle_t *", "Event", "receives the event, with one reference", PARAM_OUT>;

def ol_command_t : Enum {
  let desc = "Kinds of command.";
  let etors = [
    Etor<"MARKER", "None: the queue had no command yet, or the event is a marker of its own.">,
    Etor<"KERNEL_LAUNCH", "From `olLaunchKernel`.">,
    Etor<"EVENTS_WAIT", "From `olWaitEvents`.">,
    Etor<"USM_FILL", "From `olMemFill`.">,
    Etor<"USM_MEMCPY", "From `olMemcpy`.">,
    Etor<"USM_PREFETCH", "From `olUSMPrefetch`.">,
    Etor<"USM_ADVISE", "From `olUSMAdvise`.">,
    Etor<"USM_FILL_2D", "From `olMemFill2D`.">,
    Etor<"USM_MEMCPY_2D", "From `olMemcpy2D`.">,
    Etor<"HOST_FUNCTION", "From `olLaunchHostFunction`.">,
    Etor<"NATIVE", "From `olLaunchNativeCommand` or `olCreateEventWithNativeHandle`.">,
  ];
}

def ol_event_status_t : Enum {
  let desc = "How far a command has come.";
  let etors = [
    Etor<"COMPLETE", "It has finished.">,
    Etor<"RUNNING", "It has started. A GPU does not show this.">,
    Etor<"SUBMITTED", "It is with the device.">,
    Etor<"QUEUED", "It waits on the host.">,
    Etor<"ERROR", "It failed, or something that it depends on did.">,
  ];
}

def ol_event_info_t : Enum {
  let desc = "Properties of an event.";
  let is_typed = 1;
  let etors = [
    TaggedEtor<"QUEUE", "ol_queue_handle_t", "Its queue; NULL if it was made from a native event.">,
    TaggedEtor<"IS_COMPLETE", "bool", "Whether its command has finished or failed.">,

    TaggedEtor<"CONTEXT", "ol_context_handle_t", "Its context.", FIRST_EXTENSION>,
    TaggedEtor<"COMMAND_TYPE", "ol_command_t", "The kind of its command.">,
    TaggedEtor<"COMMAND_EXECUTION_STATUS", "ol_event_status_t", "How far its command has come.">,
    TaggedEtor<"REFERENCE_COUNT", "uint32_t", "Its references at this moment.">,
    TaggedEtor<"ERROR", "ol_result_t", "Why it failed, or `OL_SUCCESS` if it has not.">,
  ];
}

let version = LLVM_22 in {

def olCreateEvent : Function {
  let desc = "Creates an event for the last command that any thread has put on a queue.";
  let params = [TheQueue, NewEvent];
}

def olDestroyEvent : Function {
  let desc = "The same as `olReleaseEvent`.";
  let params = [TheEvent];
}

def olSyncEvent : Function {
  let desc = "Waits for an event, and returns its command's error if it failed.";
  let params = [TheEvent];
  let returns = [
    Return<"OL_ERRC_INVALID_ARGUMENT", ["The caller is a host function that the event follows."]>,
  ];
}

defm olGetEventInfo : InfoQuery<"an event", TheEvent, "ol_event_info_t">;

}

def ol_event_flags_t : Enum {
  let desc = "What an event does besides tracking its command.";
  let etors = [
    Etor<"NONE", "Nothing.">,
    Etor<"ENABLE_PROFILING", "It has times, on any queue.">,
  ];
}

def olCreateEventWithFlags : Function {
  let desc = "The same as `olCreateEvent`, with flags.";
  let details = [
    "On a queue without `OL_QUEUE_FLAG_PROFILING_ENABLE`, an event with times is a marker of its "
    "own. It starts and ends when the queue reaches it.",
  ];
  let params = [TheQueue, Param<"ol_event_flags_t", "Flags", "the flags", PARAM_IN>, NewEvent];
  let llvm_23_name = "olCreateEvent";
}

def olRetainEvent : Function {
  let desc = "Adds a reference to an event.";
  let params = [TheEvent];
}

def olReleaseEvent : Function {
  let desc = "Drops a reference to an event. Its command and its callbacks still run.";
  let params = [TheEvent];
}

def olSyncEvents : Function {
  let desc = "Waits for all of several events, and returns the error of the first that failed.";
  let params = [
    RangedParam<"const ol_event_handle_t *", "Events", "the events, of any devices", PARAM_IN,
                Range<"0", "NumEvents">>,
    Param<"size_t", "NumEvents", "the length of `Events`", PARAM_IN>,
  ];
  let returns = [
    Return<"OL_ERRC_INVALID_VALUE", ["`NumEvents == 0`"]>,
    Return<"OL_ERRC_INVALID_NULL_HANDLE", ["An element of `Events` is NULL."]>,
    Return<"OL_ERRC_INVALID_EVENT", ["An element of `Events` is not a live event."]>,
    Return<"OL_ERRC_INVALID_ARGUMENT", ["The caller is a host function that an event follows."]>,
  ];
}

def ol_event_cb_t : FptrTypedef {
  let desc = "Learns that an event has reached a status.";
  let params = [
    Param<"ol_event_handle_t", "Event", "the event, valid even if it was released", PARAM_IN>,
    Param<"ol_event_status_t", "Status", "the status asked for, or `ERROR` after a failure",
          PARAM_IN>,
    Param<"void *", "UserData", "what `olSetEventCallback` was given", PARAM_IN_OPTIONAL>,
  ];
  let return = "void";
}

def olSetEventCallback : Function {
  let desc = "Has a function called once, when an event has reached a status or has failed.";
  let details = [
    "An event's callbacks run one at a time on a thread of the runtime, earlier statuses first.",
    "They hold up no queue, and may call this API.",
  ];
  let params = [
    TheEvent,
    Param<"ol_event_status_t", "Status", "`SUBMITTED`, `RUNNING` or `COMPLETE`", PARAM_IN>,
    Param<"ol_event_cb_t", "Callback", "the function", PARAM_IN>,
    Param<"void *", "UserData", "passed on to it", PARAM_IN_OPTIONAL>,
  ];
  let returns = [
    Return<"OL_ERRC_UNSUPPORTED",
           ["`Status == OL_EVENT_STATUS_QUEUED`", "`Status == OL_EVENT_STATUS_ERROR`"]>,
  ];
}

def ol_profiling_info_t : Enum {
  let desc = "Moments in a command's life, in nanoseconds of the host's `CLOCK_MONOTONIC`.";
  let is_typed = 1;
  let etors = [
    TaggedEtor<"COMMAND_QUEUED", "uint64_t", "When it was enqueued.">,
    TaggedEtor<"COMMAND_SUBMIT", "uint64_t", "When it went to the device.">,
    TaggedEtor<"COMMAND_START", "uint64_t", "When it started.">,
    TaggedEtor<"COMMAND_END", "uint64_t", "When it ended.">,
    TaggedEtor<"COMMAND_COMPLETE", "uint64_t", "When all that it started had ended: the same.">,
  ];
}

defvar NotProfiled =
    Return<"OL_ERRC_PROFILING_INFO_NOT_AVAILABLE",
           ["The queue has no profiling, or the command is unfinished or failed."]>;

defm olGetEventProfilingInfo
    : InfoQuery<"the timing of an event's command", TheEvent, "ol_profiling_info_t", [NotProfiled]>;

def olGetEventElapsedTime : Function {
  let desc = "Gives the time from the end of one event's command to the end of another's.";
  let params = [
    Param<"ol_event_handle_t", "StartEvent", "the earlier event", PARAM_IN>,
    Param<"ol_event_handle_t", "EndEvent", "the later event, of any device", PARAM_IN>,
    Param<"float *", "ElapsedTime", "receives the time in milliseconds", PARAM_OUT>,
  ];
  let returns = [NotProfiled];
}

defvar NoNativeEvent = Return<"OL_ERRC_UNSUPPORTED", ["The backend has no native events."]>;

def olGetEventNativeHandle : Function {
  let desc = "Gives the backend's own event, which lives as long as this one.";
  let params = [
    TheEvent,
    Param<"ol_native_handle_t *", "NativeEvent", "receives it", PARAM_OUT>,
  ];
  let returns = [
    NoNativeEvent,
    Return<"OL_ERRC_INVALID_EVENT", ["The command is still on the host, so there is none yet."]>,
  ];
}

def olCreateEventWithNativeHandle : Function {
  let desc = "Creates an event over a recorded event of the backend's own API.";
  let params = [
    Param<"ol_context_handle_t", "Context", "a context of that backend", PARAM_IN>,
    Param<"ol_native_handle_t", "NativeEvent", "the native event", PARAM_IN>,
    Param<"bool", "TakeOwnership", "whether the event destroys it at its end", PARAM_IN>,
    NewEvent,
  ];
  let returns = [
    NoNativeEvent,
    Return<"OL_ERRC_INVALID_ARGUMENT", ["The driver says that it is not one of its events."]>,
  ];
}
