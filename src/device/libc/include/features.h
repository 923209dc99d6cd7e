// libstdc++'s headers ask for this file of glibc's. A GPU has no glibc of any version.
#pragma once

#define __GLIBC_PREREQ(major, minor) 0
