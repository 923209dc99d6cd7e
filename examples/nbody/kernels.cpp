#include "body.h"

#include <cmath>
#include <gpuintrin.h>

struct vector {
  float x, y, z;

  vector operator+(vector other) const { return {x + other.x, y + other.y, z + other.z}; }
  vector operator-(vector other) const { return {x - other.x, y - other.y, z - other.z}; }
  vector operator*(float factor) const { return {x * factor, y * factor, z * factor}; }
  float squared() const { return x * x + y * y + z * z; }
};

template <class Pointer> static vector vector_at(Pointer from) {
  return {from[0], from[1], from[2]};
}

// The position and mass of the bodies that the group is now looking at.
[[clang::loader_uninitialized]] static __gpu_local float tile[GROUP_ITEMS][4];

// Moves each body by one step of symplectic Euler. A group reads all bodies, a tile at a time.
extern "C" __gpu_kernel void step_bodies(const body *before, body *after, uint32_t count,
                                         float duration) {
  uint32_t item = __gpu_thread_id(0), i = __gpu_block_id(0) * GROUP_ITEMS + item;
  const body &self = before[i < count ? i : 0];
  vector position = vector_at(self.position), acceleration = {};
  for (uint32_t first = 0; first < count; first += GROUP_ITEMS) {
    bool exists = first + item < count;
    const body &other = before[exists ? first + item : 0];
    for (int axis = 0; axis < 3; axis++)
      tile[item][axis] = other.position[axis];
    tile[item][3] = exists ? other.mass : 0;
    __gpu_sync_threads();

    for (uint32_t j = 0; j < GROUP_ITEMS; j++) {
      vector offset = vector_at(tile[j]) - position;
      float nearness = rsqrtf(offset.squared() + softening);
      acceleration = acceleration + offset * (tile[j][3] * nearness * nearness * nearness);
    }
    __gpu_sync_threads();
  }

  vector velocity = vector_at(self.velocity) + acceleration * duration;
  position = position + velocity * duration;
  if (i < count)
    after[i] = {
        {position.x, position.y, position.z}, self.mass, {velocity.x, velocity.y, velocity.z}};
}
