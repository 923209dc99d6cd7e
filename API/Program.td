// Loading code on a device.

defvar ImageForDevice = [
  Param<"ol_device_handle_t", "Device", "the device", PARAM_IN>,
  Param<"const void *", "ProgData", "the file's contents", PARAM_IN>,
  Param<"size_t", "ProgDataSize", "their size in bytes", PARAM_IN>,
];

let version = LLVM_22 in {

def olCreateProgram : Function {
  let desc = "Loads the image of a file that suits a device best, and runs its constructors.";
  let details = [
    "It takes the files of `offramp-cc`, offload binaries and bundles, cubins, fatbins, PTX, "
    "AMDGPU code objects, and for the host any shared object.",
    "The data is copied, and each load has its own globals.",
  ];
  let params = ImageForDevice #
      [Param<"ol_program_handle_t *", "Program", "receives the program", PARAM_OUT>];
  let returns = [
    Return<"OL_ERRC_INVALID_BINARY", ["The file is damaged, or has no image for this device."]>,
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
