// The kernels and variables of a program.

def ol_symbol_kind_t : Enum {
  let desc = "Kinds of symbol.";
  let etors = [
    Etor<"KERNEL", "A function that can be launched.">,
    Etor<"GLOBAL_VARIABLE", "A variable in the device's memory.">,
  ];
}

def ol_symbol_info_t : Enum {
  let desc = "Properties of a symbol.";
  let is_typed = 1;
  let etors = [
    TaggedEtor<"KIND", "ol_symbol_kind_t", "Its kind.">,
    TaggedEtor<"GLOBAL_VARIABLE_ADDRESS", "void *", "A variable's address on the device.">,
    TaggedEtor<"GLOBAL_VARIABLE_SIZE", "size_t", "A variable's size in bytes.">,

    TaggedEtor<"NAME", "char[]", "Its name.", FIRST_EXTENSION>,
    TaggedEtor<"KERNEL_ARGUMENT_SIZE", "size_t",
               "The bytes up to the end of a kernel's last parameter.">,
    TaggedEtor<"KERNEL_LOCAL_MEM_SIZE", "size_t", "A kernel's static local memory, in bytes.">,
    TaggedEtor<"KERNEL_MAX_WORK_GROUP_SIZE", "uint32_t", "The most items in a group of a kernel.">,
    TaggedEtor<"KERNEL_NUM_PARAMETERS", "size_t",
               "How many parameters a kernel has; `OL_ERRC_UNSUPPORTED` if its image does not say.">,
    TaggedEtor<"KERNEL_NUM_LANES", "uint32_t",
               "The lanes of a warp in a kernel. Its image decides, so the device's may differ.">,
  ];
}

let version = LLVM_22 in {

def olGetSymbol : Function {
  let desc = "Finds a kernel or a variable by name.";
  let details = ["The program owns the handle, and gives the same one each time.",
                 "A symbol of C++ is also found by its name in the source, with as much of its namespaces, template arguments and parameters as sets it apart."];
  let params = [
    Param<"ol_program_handle_t", "Program", "the program", PARAM_IN>,
    Param<"const char *", "Name", "the name, as the linker or the source knows it", PARAM_IN>,
    Param<"ol_symbol_kind_t", "Kind", "the kind to look for", PARAM_IN>,
    Param<"ol_symbol_handle_t *", "Symbol", "receives the symbol", PARAM_OUT>,
  ];
  let returns = [Return<"OL_ERRC_NOT_FOUND", ["The program has no such symbol of that kind, or the name fits several."]>];
}

defm olGetSymbolInfo
    : InfoQuery<"a symbol", Param<"ol_symbol_handle_t", "Symbol", "the symbol", PARAM_IN>,
                "ol_symbol_info_t",
                [Return<"OL_ERRC_SYMBOL_KIND", ["The property is for the other kind of symbol."]>]>;

}

def ol_symbol_iterate_cb_t : FptrTypedef {
  let desc = "Receives one symbol, and returns whether to go on.";
  let params = [
    Param<"ol_symbol_handle_t", "Symbol", "the symbol", PARAM_IN>,
    Param<"void *", "UserData", "what `olIterateProgramSymbols` was given", PARAM_IN_OPTIONAL>,
  ];
  let return = "bool";
}

def olIterateProgramSymbols : Function {
  let desc = "Calls a function for each kernel, or each variable, of a program.";
  let params = [
    Param<"ol_program_handle_t", "Program", "the program", PARAM_IN>,
    Param<"ol_symbol_kind_t", "Kind", "the kind to list", PARAM_IN>,
    Param<"ol_symbol_iterate_cb_t", "Callback", "the function", PARAM_IN>,
    Param<"void *", "UserData", "passed on to it", PARAM_IN_OPTIONAL>,
  ];
}
