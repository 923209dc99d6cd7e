// The whole API.

include "APIDefs.td"

include "Common.td"
include "Platform.td"
include "Device.td"
include "Context.td"
include "Memory.td"
include "USM.td"
include "Queue.td"
include "Event.td"
include "Program.td"
include "Symbol.td"
include "Kernel.td"
include "Graph.td"
