// The host's version of a target region, which runs when the construct does not offload.
#pragma once

// flang starts a `parallel if(...)` with __kmpc_fork_call_if. Inside `teams`, with a false
// condition, LLVM 19's libomp then loses the team's number, and fails an assertion or shares the
// loop wrongly. This binds that call, in the executable or library with this dynamic section, to a
// routine that asks for one thread instead. Exporting it would not do, since libomp comes first.
void host_teams_mend(const void *dynamic);
