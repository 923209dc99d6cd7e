// The files in which the kernel driver describes the machine: node 0 is the CPU, the rest are GPUs.
#pragma once

#include <stdbool.h>
#include <stdio.h>

bool topology_holds(const char *path);
unsigned topology_node_count(void);

// As fopen for reading, given a path that the topology holds.
FILE *topology_open(const char *path);
