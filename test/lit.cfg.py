"""The lit suite. A folder's own needs go in its lit.local.cfg."""
import os
import shlex
import sys

import lit.formats

config.name = "Offramp"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".c", ".cpp", ".td", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = os.path.join(config.source_dir, "test")
config.test_exec_root = os.path.join(config.build_dir, "test")
config.environment["PATH"] = os.pathsep.join(
    [os.path.join(config.build_dir, "bin"), config.llvm_bin_dir, os.environ["PATH"]]
)
# Kernels that are compiled at run time stay out of the user's cache.
config.environment["XDG_CACHE_HOME"] = os.path.join(config.test_exec_root, "cache")
# For running a folder's programs in the checking mode.
config.environment.update({k: v for k, v in os.environ.items() if k.startswith("OFFRAMP_CHECK")})
# So that a test that hangs is named. lit needs psutil to end it.
if lit_config.maxIndividualTestTimeIsSupported[0] and not lit_config.maxIndividualTestTime:
    lit_config.maxIndividualTestTime = 400

lib = config.lib_dir
include = os.path.join(config.build_dir, "include", "offramp")
# Compiles and links a program against the runtime.
client = [config.c_compiler, "-Wall", "-Werror", "-I", include, "-L", lib, f"-Wl,-rpath,{lib}"]
client += ["-Wl,--no-as-needed", "-lofframp"]
if config.sanitizers:
    client.append(f"-fsanitize={config.sanitizers}")
    config.available_features.add("sanitized")
if os.path.exists(os.path.join(config.build_dir, "bin", "amdgpu-sim")):
    config.available_features.add("amdgpu-sim")
if config.in_llvm_tree:
    config.available_features.add("llvm-tree")
if os.path.exists(os.path.join(config.llvm_lib_dir, "libLLVMOffload.so")) and os.path.exists(
    os.path.join(config.llvm_bin_dir, "llvm-offload-device-info")
):
    config.available_features.add("liboffload")

config.substitutions.append(("%client", shlex.join(client)))
config.substitutions.append(("%{python}", sys.executable))
for name, path in [
    ("%{source}", config.source_dir),
    ("%{build}", config.build_dir),
    ("%{lib}", lib),
    ("%{llvm-lib}", config.llvm_lib_dir),
    ("%{llvm-include}", config.llvm_include_dir),
    ("%{cmake}", config.cmake),
    ("%{ctest}", config.ctest),
]:
    config.substitutions.append((name, shlex.quote(path)))

# What other suites get from an installation. It runs offramp-info, which a partial build may lack.
if os.path.exists(os.path.join(config.build_dir, "bin", "offramp-info")):
    lit_config.load_config(config, os.path.join(config.build_dir, "share/offramp/lit.offramp.py"))
