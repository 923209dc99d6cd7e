#include "core/object/checker.h"

const struct checker *checker;
