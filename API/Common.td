// Results, handles, and starting and stopping the runtime.

def OL_VERSION_MAJOR : Macro { let desc = "Major version of the liboffload API."; let value = "0"; }
def OL_VERSION_MINOR : Macro { let desc = "Minor version of the liboffload API."; let value = "0"; }
def OL_VERSION_PATCH : Macro { let desc = "Patch version of the liboffload API."; let value = "1"; }

def OL_APICALL : Macro {
  let desc = "The calling convention of every function.";
  let condition = "defined(_WIN32)";
  let value = "__cdecl";
}

def OL_APIEXPORT : Macro {
  let desc = "Marks a function of the library.";
  let condition = "defined(_WIN32)";
  let value = "__declspec(dllexport)";
}

def OL_SUCCESS : Macro { let desc = "The result of a call that worked."; let value = "NULL"; }

def ol_platform_handle_t : Handle {
  let desc = "A backend and its driver.";
  let invalid = "OL_ERRC_INVALID_PLATFORM";
}

def ol_device_handle_t : Handle {
  let desc = "A GPU, the host, or a part of one.";
  let invalid = "OL_ERRC_INVALID_DEVICE";
}

def ol_context_handle_t : Handle {
  let desc = "A set of devices of one platform.";
  let invalid = "OL_ERRC_INVALID_CONTEXT";
}

def ol_queue_handle_t : Handle {
  let desc = "A sequence of commands that one device runs in order.";
  let invalid = "OL_ERRC_INVALID_QUEUE";
}

def ol_event_handle_t : Handle {
  let desc = "The progress of a command.";
  let invalid = "OL_ERRC_INVALID_EVENT";
}

def ol_program_handle_t : Handle { let desc = "Code and globals loaded on a device."; }
def ol_symbol_handle_t : Handle { let desc = "A kernel or a variable of a program."; }
def ol_usm_pool_handle_t : Handle { let desc = "A cache of memory that allocations are cut from."; }

def ol_native_handle_t : Typedef {
  let desc = "An object of the backend's own API, such as a `CUstream`, cast to an integer.";
  let value = "uintptr_t";
}

def ol_errc_t : Enum {
  let desc = "Kinds of error.";
  let etors = [
    Etor<"SUCCESS", "No error. Never returned: success is a NULL result.">,
    Etor<"UNKNOWN", "An error of no other kind.">,
    Etor<"HOST_IO", "A file operation on the host failed.">,
    Etor<"INVALID_BINARY", "The image is damaged or is not for this device.">,
    Etor<"INVALID_NULL_POINTER", "A required pointer is NULL.">,
    Etor<"INVALID_ARGUMENT", "An argument does not make sense, or names something that is gone.">,
    Etor<"NOT_FOUND", "There is no such symbol or allocation.">,
    Etor<"OUT_OF_RESOURCES", "Memory, threads or handles have run out.">,
    Etor<"INVALID_SIZE", "A size is zero, too small or too large.">,
    Etor<"INVALID_ENUMERATION", "An enumerator or a flag is unknown.">,
    Etor<"HOST_TOOL_NOT_FOUND", "A program that the backend needs is missing.">,
    Etor<"INVALID_VALUE", "A value is outside what its parameter allows.">,
    Etor<"UNIMPLEMENTED", "The backend lacks this operation.">,
    Etor<"UNSUPPORTED", "The device or its driver cannot do this.">,
    Etor<"ASSEMBLE_FAILURE", "The image could not be assembled.">,
    Etor<"COMPILE_FAILURE", "The image could not be compiled.">,
    Etor<"LINK_FAILURE", "The image could not be linked.">,
    Etor<"BACKEND_FAILURE", "The driver failed, or a kernel faulted or trapped.">,
    Etor<"UNINITIALIZED", "The runtime is not started.">,
    Etor<"INVALID_NULL_HANDLE", "A required handle is NULL.">,
    Etor<"INVALID_PLATFORM", "The handle is not that of a live platform.">,
    Etor<"INVALID_DEVICE", "The handle is not that of a live device, or of the right one.">,
    Etor<"INVALID_QUEUE", "The handle is not that of a live queue.">,
    Etor<"INVALID_EVENT", "The handle is not that of a live event.">,
    Etor<"SYMBOL_KIND", "The symbol is a kernel where a variable is needed, or the reverse.">,

    Etor<"INVALID_CONTEXT", "The handle is not that of a live context, or of the right one.",
         FIRST_EXTENSION>,
    Etor<"PROFILING_INFO_NOT_AVAILABLE", "The command was not timed, or has not finished.">,
  ];
}

def ol_error_struct_t : Struct {
  let desc = "An error. It stays valid until the process ends, and is never freed by the caller.";
  let members = [
    StructMember<"ol_errc_t", "Code", "the kind of error">,
    StructMember<"const char *", "Details", "the cause, for a person to read">,
  ];
}

def ol_result_t : Typedef {
  let desc = "What every function returns: `OL_SUCCESS` or an error.";
  let value = "const struct ol_error_struct_t *";
}

def ol_code_location_t : Struct {
  let desc = "Where a call was made. The timeline shows it.";
  let members = [
    StructMember<"const char *", "FunctionName", "the calling function">,
    StructMember<"const char *", "SourceFile", "its file">,
    StructMember<"uint32_t", "LineNumber", "the line of the call">,
    StructMember<"uint32_t", "ColumnNumber", "the column of the call">,
  ];
}

def ol_dimensions_t : Struct {
  let desc = "An extent in three dimensions.";
  let members = [
    StructMember<"uint32_t", "x", "the dimension that varies fastest">,
    StructMember<"uint32_t", "y", "the second dimension">,
    StructMember<"uint32_t", "z", "the dimension that varies slowest">,
  ];
}

let version = LLVM_22, is_lifecycle = 1 in {

def olInit : Function {
  let desc = "Starts the runtime, or adds a user to it.";
  let details = [
    "Calls are counted, and each is matched by one `olShutDown`.",
    "No driver is opened and no thread is created yet.",
  ];
}

def olShutDown : Function {
  let desc = "Takes back one `olInit`.";
  let details = [
    "The last call finishes all pending work, then frees every object and allocation.",
    "`olInit` can start the runtime again afterwards.",
    "If a command failed and no sync, event or query told of it, the last call returns that error. "
    "The runtime has stopped all the same.",
  ];
  let returns = [
    Return<"OL_ERRC_BACKEND_FAILURE", ["A kernel faulted or trapped, and nothing asked."]>,
    Return<"OL_ERRC_INVALID_ARGUMENT", ["The last call is made from inside a callback."]>,
  ];
}

}
