// Recording a queue's commands, and running them again.

def ol_graph_handle_t : Handle { let desc = "Recorded commands, which can be run many times."; }

def olBeginGraphRecording : Function {
  let desc = "Makes a queue record its commands in a new graph, in place of running them.";
  let details = [
    "Launches, copies, fills and host functions are checked and recorded, whichever thread enqueues "
    "them. So are those of a graph that is launched on the queue. Earlier commands go on running.",
    "Until the recording ends, any other command gives `OL_ERRC_UNSUPPORTED`, and `olSyncQueue` and "
    "`olCreateEvent` give `OL_ERRC_INVALID_ARGUMENT`. A call that fails leaves the recording as it was.",
  ];
  let params = [Param<"ol_queue_handle_t", "Queue", "the queue", PARAM_IN>];
  let returns = [Return<"OL_ERRC_INVALID_ARGUMENT", ["The queue is recording already."]>];
}

def olEndGraphRecording : Function {
  let desc = "Gives what a queue has recorded, and makes it run its commands again.";
  let details = ["The graph keeps its kernels, even if their program is destroyed. It keeps no memory."];
  let params = [
    Param<"ol_queue_handle_t", "Queue", "the queue", PARAM_IN>,
    Param<"ol_graph_handle_t *", "Graph", "receives the graph", PARAM_OUT>,
  ];
  let returns = [Return<"OL_ERRC_INVALID_ARGUMENT", ["The queue is not recording."]>];
}

def olLaunchGraph : Function {
  let desc = "Enqueues a graph's commands, as if the recorded calls were made again.";
  let details = [
    "A launch has the arguments, and a fill the pattern, that were recorded. A copy reads its source "
    "anew each time.",
    "If memory that a copy or a fill names has been freed, nothing is enqueued. After any other "
    "error, the commands before the one that failed have been.",
  ];
  let params = [
    Param<"ol_queue_handle_t", "Queue", "any queue of the device that recorded it", PARAM_IN>,
    Param<"ol_graph_handle_t", "Graph", "the graph", PARAM_IN>,
  ];
  let returns = [
    Return<"OL_ERRC_INVALID_DEVICE", ["The queue belongs to another device."]>,
    Return<"OL_ERRC_INVALID_ARGUMENT", ["A copy or a fill names an allocation that was freed."]>,
  ];
}

def olUpdateGraphKernelLaunch : Function {
  let desc = "Changes the arguments or the shape of one of a graph's launches.";
  let details = [
    "Both are checked as `olLaunchKernel` checks them, and an error changes nothing. Commands that "
    "`olLaunchGraph` has already enqueued stay as they were.",
  ];
  let params = [
    Param<"ol_graph_handle_t", "Graph", "the graph", PARAM_IN>,
    Param<"size_t", "LaunchIndex", "how many kernel launches were recorded before it", PARAM_IN>,
    Param<"const void *", "ArgumentsData", "all its arguments, or NULL to keep them", PARAM_IN_OPTIONAL>,
    Param<"size_t", "ArgumentsSize", "their size in bytes", PARAM_IN>,
    Param<"const ol_kernel_launch_size_args_t *", "LaunchSizeArgs", "the shape, or NULL to keep it",
          PARAM_IN_OPTIONAL>,
  ];
  let returns = [
    Return<"OL_ERRC_INVALID_ARGUMENT", [
      "`ArgumentsSize > 0 && ArgumentsData == NULL`", "The kernel does not take `ArgumentsSize` bytes.",
    ]>,
    Return<"OL_ERRC_INVALID_VALUE", ["The graph has no such launch."]>,
    Return<"OL_ERRC_INVALID_SIZE", ["The kernel cannot be launched with that shape."]>,
  ];
}

def olDestroyGraph : Function {
  let desc = "Destroys a graph. Commands that `olLaunchGraph` has enqueued still run.";
  let params = [Param<"ol_graph_handle_t", "Graph", "the graph", PARAM_IN>];
}
