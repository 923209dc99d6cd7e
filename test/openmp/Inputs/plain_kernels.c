// An image as an older front end makes it: kernels have no hidden first parameter.
#include <stdint.h>

char small_variable;

void add(int *value, intptr_t step) { *value += (int)step; }
void add_through(int **pointer, intptr_t step) { **pointer += (int)step; }
