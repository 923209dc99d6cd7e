#include "plugin.h"

extern const struct plugin cuda_plugin, amdgpu_plugin, host_plugin;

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
