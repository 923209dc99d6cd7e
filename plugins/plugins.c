// The plugins of this build. GPUs come first, so that the first device is the preferred one.
#include "plugin.h"

const struct plugin *const plugins[] = {
#ifdef OFFRAMP_HAS_CUDA
    &cuda_plugin,
#endif
#ifdef OFFRAMP_HAS_AMDGPU
    &amdgpu_plugin,
#endif
    &host_plugin,
    NULL,
};
