// The ioctls of /dev/kfd, at version 1.11.
#pragma once

// Returns an errno.
int kfd_ioctl(unsigned number, void *request);
