// Enough to compile the device's end of printf for a CPU.
#define __gpu_block_id(dimension) 0U
#define __gpu_thread_id(dimension) 0U
