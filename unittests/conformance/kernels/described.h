// What described.c shares with its tests.
#pragma once

struct triple {
  short parts[3];
};
