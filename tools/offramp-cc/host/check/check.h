// The steps for --check, which follow "inlining" in place of the rest. A checked kernel is not cut
// into regions. It stays a function of one item, and tells the runtime of each access and each
// meeting; see formats/checked_kernel.h.
//
// The calls go in before LLVM optimises, so they show what the source does, with its lines.
#pragma once

#include "formats/checked_kernel.h"
#include "host/prepare/prepare.h"

#define CHECKED_STEPS "kernels support symbols locals inlining check-* description"

// returns.c. Marks `return` statements, while they can still be told from a function's end.
bool mark_returns(struct program *program);
// accesses.c. Inlines, and puts a call before each access that is not plainly safe.
bool check_accesses(struct program *program);
// builtins.c. Turns barriers, lane operations, ids and traps into calls of the runtime.
bool check_builtins(struct program *program);
// entries.c. Describes each kernel to the runtime.
bool describe_checked_kernels(struct program *program);

//===-- imports.c ---------------------------------------------------------------------------===//

// `name` is one of CHECKED_IMPORTS.
LLVMValueRef import_function(const char *name);
// Tells LLVM that a function always gives an item the same answer.
void make_constant(LLVMValueRef function);
// Calls an import at the builder. Pointers of any address space will do.
LLVMValueRef build_import(const char *name, LLVMValueRef *arguments);
// The site of an instruction, but for its flags.
uint64_t site_of(LLVMValueRef instruction, uint64_t serial);
// The address of a constant string; the same text gives the same one.
LLVMValueRef text_constant(const char *text);
// Of the struct checked_line for every site so far.
struct values line_constants(void);
// Before the first of these for a module.
void forget_constants(void);
// A variable's name as it was written.
const char *variable_name(const char *symbol, bool is_static);
