#include "core/object/current_call.h"

_Thread_local struct call *current_call;
