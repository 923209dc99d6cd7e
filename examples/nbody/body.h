// What the program and its kernel share.
#pragma once

struct body {
  float position[3], mass, velocity[3];
};

enum { GROUP_ITEMS = 128 };

// Added to each squared distance, so that a close pair, or a body and itself, has a finite force.
static const float softening = 0.01F;
