// A function that was not inlined cannot see the counters of the loops over items. The entry stores
// them in a struct item_state, and the support code reads them from there.
#include "host/emit/emit.h"

bool lower_outlined_functions(struct program *program) {
  (void)program;
  static const char *const replacements[][2] = {{BUILTIN_ID, "__offramp_outlined_id"},
                                                {BUILTIN_LOCAL, "__offramp_outlined_local"},
                                                {BUILTIN_STATE, "__offramp_outlined_state"}};
  for (size_t i = 0; i < COUNT_OF(replacements); i++)
    if (named_function(replacements[i][0]))
      LLVMReplaceAllUsesWith(named_function(replacements[i][0]),
                             named_function(replacements[i][1]));
  return true;
}
