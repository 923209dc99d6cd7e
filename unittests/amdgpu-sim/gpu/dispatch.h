// A running kernel: its work-groups, their waves, and the registers that those start with.
#pragma once

#include "isa/wave.h"

struct dispatch;

// `queue_header` is the GPU's address of the amd_queue_t.
struct dispatch *dispatch_create(struct packet *packet, uint64_t queue_header);

// Runs for one turn. Returns WAVE_RUNNING while there is more to do, or else how the kernel ended.
enum wave_state dispatch_run(struct dispatch *dispatch);

// Gives the packet back.
struct packet *dispatch_destroy(struct dispatch *dispatch);
