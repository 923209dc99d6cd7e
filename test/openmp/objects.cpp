// Mappers, lambdas and classes.
// RUN: %{omp-c++} %s -o %t
// RUN: %{run} %t 2>&1 | count 0
#include "check.h"

struct Vector {
  int length;
  int *data;
};
#pragma omp declare mapper(Vector v) map(v, v.data[0 : v.length])
#pragma omp declare mapper(length_only : Vector v) map(v.length)

struct Matrix {
  int height;
  Vector *rows;
};
#pragma omp declare mapper(Matrix m) map(m, m.rows[0 : m.height])

static void mappers_nest() {
  int first[] = {1, 2}, second[] = {3, 4, 5};
  Vector rows[] = {{2, first}, {3, second}};
  Matrix m = {2, rows};
#pragma omp target map(m)
  for (int i = 0; i < m.height; i++) {
    for (int j = 0; j < m.rows[i].length; j++)
      m.rows[i].data[j] *= 10;
  }
  EXPECT(first[1] == 20 && second[2] == 50 && m.rows == rows && rows[1].data == second);
  EXPECT(!is_present(&m) && !is_present(rows) && !is_present(first) && !is_present(second));
#pragma omp target data map(to : m)
  EXPECT(device_pointer(&m.rows) == mapped(rows) &&
         device_pointer(&rows[1].data) == mapped(second));
}

static void mappers_count_update_and_delete() {
  int data[] = {1, 2};
  Vector v = {2, data};
#pragma omp target enter data map(to : v)
#pragma omp target enter data map(to : v)
#pragma omp target enter data map(to : v)
  data[0] = 5;
#pragma omp target update to(v)
#pragma omp target
  v.data[1] = v.data[0] + 1;
#pragma omp target exit data map(from : v)
  EXPECT(data[1] == 2);
#pragma omp target map(always, from : v)
  v.data[0]++;
  EXPECT(data[0] == 6 && data[1] == 6 && v.data == data);
#pragma omp target exit data map(delete : v)
  EXPECT(!is_present(&v) && !is_present(data));

#pragma omp target data map(mapper(length_only), to : v)
  EXPECT(is_present(&v.length) && !is_present(&v.data) && !is_present(data));
}

// The index of a member's parent has 16 bits, and overflows here.
static void mappers_take_long_arrays() {
  const int count = 25000;
  int *values = new int[2 * count]();
  Vector *vectors = new Vector[count];
  for (int i = 0; i < count; i++)
    vectors[i] = {1, &values[2 * i]};
#pragma omp target teams distribute parallel for map(vectors[0 : count])
  for (int i = 0; i < count; i++)
    vectors[i].data[0] = i + vectors[i].length++;
  for (int i = 0; i < count; i++) {
    EXPECT(values[2 * i] == i + 1 && vectors[i].data == &values[2 * i] && vectors[i].length == 2);
    EXPECT(!is_present(&values[2 * i]));
  }
  EXPECT(!is_present(vectors));
  delete[] vectors;
  delete[] values;
}

template <typename Body> static void for_each(int count, Body body) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < count; i++)
    body(i);
}

// Inline, or clang 22 numbers its lambdas differently for the host and for the device.
inline void lambdas_capture_device_addresses() {
  int array[4] = {0}, *p = array, scale = 3;
#pragma omp target data map(array)
  {
    for_each(4, [=](int i) { p[i] = i * scale; });
    EXPECT(array[3] == 0 && device_int(&array[3]) == 9);

    auto add = [&array, p](int i) { array[i] += p[3]; };
#pragma omp target map(tofrom : add)
    add(0);
    EXPECT(array[0] == 0 && device_int(&array[0]) == 9);
    add(1);
    EXPECT(device_int(&array[1]) == 3);
  }
}

struct Counter {
  int step = 4, total = 0;

  void lambdas_capture_the_mapped_object() {
#pragma omp target data map(this[0 : 1])
    {
      for_each(1, [this](int) { total += step; });
      auto add = [this] { total += step; };
#pragma omp target map(to : add)
      add();
      EXPECT(total == 0 && device_int(&total) == 8);

      int seen = 0, *out = &seen;
#pragma omp target data map(seen)
      for_each(1, [out, *this](int) { *out = step + total; });
      EXPECT(seen == 4);
    }
  }
};

class Buffer {
public:
  explicit Buffer(int length) : length(length), data(new int[length]()) {
#pragma omp target enter data map(to : this[0 : 1], data[0 : length])
  }
  Buffer(const Buffer &) = delete;
  ~Buffer() {
#pragma omp target exit data map(release : data[0 : length], this[0 : 1])
    EXPECT(!is_present(data) && !is_present(this));
    delete[] data;
  }

  int fill_and_sum(const int &value) {
    int sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
    for (int i = 0; i < length; i++)
      sum += data[i] = value;
    EXPECT(data[0] == 0);
    return sum;
  }

private:
  int length, *data;
};

// It offloads before `main` and after it.
static Buffer lasting(1000);

struct Constructed {
  Constructed() : is_on_device(!omp_is_initial_device()) {}
  bool is_on_device;
};
Constructed constructed;
#pragma omp declare target enter(constructed)

static void device_variables_are_constructed_there() {
  EXPECT(!constructed.is_on_device);
#pragma omp target update from(constructed)
  EXPECT(constructed.is_on_device);
}

struct Halo {
  static const int width = 2;
};

static void a_scope_in_a_section_is_no_step() {
  int m[6][4] = {};
#pragma omp target data map(m)
  {
    m[1][1] = m[2][1] = m[3][1] = 1;
#pragma omp target update to(m[Halo::width : 2][1 : 2])
  }
  EXPECT(!m[1][1] && m[2][1] && m[3][1]);
}

int main() {
  require_offramp();
  mappers_nest();
  mappers_count_update_and_delete();
  mappers_take_long_arrays();
  lambdas_capture_device_addresses();
  Counter().lambdas_capture_the_mapped_object();
  EXPECT(lasting.fill_and_sum(3) == 3000);
  device_variables_are_constructed_there();
  a_scope_in_a_section_is_no_step();
}
