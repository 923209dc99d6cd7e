// Loading code on a device.

defvar ImageForDevice = [
  Param<"ol_device_handle_t", "Device", "the device", PARAM_IN>,
  Param<"const void *", "ProgData", "the file's contents", PARAM_IN>,
  Param<"size_t", "ProgDataSize", "their size in bytes", PARAM_IN>,
];

defvar NoCompiler =
    Return<"OL_ERRC_HOST_TOOL_NOT_FOUND", ["Compiling is needed, and `offramp-cc` is missing."]>;
defvar DoesNotCompile =
    Return<"OL_ERRC_COMPILE_FAILURE", ["The compiler refuses the code, or was killed."]>;

let version = LLVM_22 in {

def olCreateProgram : Function {
  let desc = "Loads the image of a file that suits a device best, and runs its constructors.";
  let details = [
    "It takes the files of `offramp-cc`, offload binaries and bundles, cubins, fatbins, PTX, "
    "AMDGPU code objects, and for the host any shared object.",
    "LLVM bitcode is compiled, as by `olCompileProgram`, if the file has nothing else that suits.",
    "The data is copied, and each load has its own globals.",
  ];
  let params = ImageForDevice #
      [Param<"ol_program_handle_t *", "Program", "receives the program", PARAM_OUT>];
  let returns = [
    Return<"OL_ERRC_INVALID_BINARY", ["The file is damaged, or has no image for this device."]>,
    NoCompiler, DoesNotCompile,
  ];
}

def olIsValidBinary : Function {
  let desc = "Tells whether a file has an image for a device, without loading it.";
  let params = ImageForDevice # [Param<"bool *", "Valid", "receives the answer", PARAM_OUT>];
}

def olDestroyProgram : Function {
  let desc = "Ends the handles of a program and of its symbols, without waiting.";
  let details = ["Once earlier work is done, its destructors run and it is unloaded."];
  let params = [Param<"ol_program_handle_t", "Program", "the program", PARAM_IN>];
}

}

def ol_source_language_t : Enum {
  let desc = "Languages of kernels.";
  let etors = [
    Etor<"C", "C, with `<gpuintrin.h>`.">,
    Etor<"CXX", "C++, likewise.">,
    Etor<"LLVM_IR", "LLVM IR, as text or as bitcode.">,
  ];
}

def ol_compile_flag_t : Enum {
  let desc = "Ways to compile.";
  let is_bit_field = 1;
  let etors = [Etor<"NO_CACHE", "The cache is neither read nor written.">];
}

def ol_compile_flags_t : Typedef {
  let desc = "A set of `ol_compile_flag_t`.";
  let value = "uint32_t";
}

def ol_source_header_t : Struct {
  let desc = "A header in memory.";
  let members = [
    StructMember<"const char *", "Name", "what `#include` calls it: a relative path">,
    StructMember<"const char *", "Text", "its text, which ends in a NUL">,
  ];
}

def ol_compile_log_cb_t : FptrTypedef {
  let desc = "Receives all of the compiler's messages, which last until it returns.";
  let params = [
    Param<"const char *", "Log", "the text, which ends in a NUL", PARAM_IN>,
    Param<"size_t", "Length", "its length, without that", PARAM_IN>,
    Param<"void *", "UserData", "the descriptor's `LogUserData`", PARAM_IN_OPTIONAL>,
  ];
  let return = "void";
}

def ol_compile_desc_t : Descriptor<[
  StructMember<"ol_source_language_t", "Language", "the language of `Source`">,
  StructMember<"ol_compile_flags_t", "Flags", "how to compile">,
  StructMember<"const void *", "Source", "the text, or bitcode">,
  StructMember<"size_t", "SourceSize", "its size in bytes, or 0 for text that ends in a NUL">,
  StructMember<"size_t", "NumHeaders", "the length of `Headers`">,
  StructMember<"const ol_source_header_t *", "Headers", "what the source can include">,
  StructMember<"size_t", "NumOptions", "the length of `Options`">,
  StructMember<"const char *const *", "Options", "options of `offramp-cc`, one word in each">,
  StructMember<"ol_compile_log_cb_t", "LogCallback",
               "called once, on the caller's thread, if the compiler has messages; or NULL">,
  StructMember<"void *", "LogUserData", "passed on to it">,
]> {
  let desc = "What to compile.";
}

def olCompileProgram : Function {
  let desc = "Compiles source text for a device, and loads the result as `olCreateProgram` does.";
  let details = [
    "It runs `offramp-cc` as a child process, unless the result is in the user's cache.",
    "The `Details` of a failure have the compiler's first error, and the log has them all.",
  ];
  let params = [
    Param<"ol_device_handle_t", "Device", "the device", PARAM_IN>,
    Param<"const ol_compile_desc_t *", "Desc", "what to compile", PARAM_IN>,
    Param<"ol_program_handle_t *", "Program", "receives the program", PARAM_OUT>,
  ];
  let returns = [
    NoCompiler, DoesNotCompile,
    Return<"OL_ERRC_HOST_IO", ["The folder for temporary files is full or cannot be written."]>,
    Return<"OL_ERRC_INVALID_ARGUMENT", [
      "A header's name is not a relative path, or is given twice.", "An option names an output.",
    ]>,
  ];
}
