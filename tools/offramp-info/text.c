// The report as text.
#include "base/api_types.h"
#include "base/macros.h"
#include "info.h"

#include <string.h>

static const char *text_at(const json_t *object, const char *key) {
  const char *text = json_string_value(json_object_get(object, key));
  return text ? text : "?";
}

static json_int_t number_at(const json_t *object, const char *key) {
  return json_integer_value(json_object_get(object, key));
}

static const char *in_units(json_int_t bytes, char buffer[32]) {
  static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
  double size = (double)bytes;
  size_t unit = 0;
  for (; size >= 1024 && unit + 1 < COUNT_OF(units); unit++)
    size /= 1024;
  snprintf(buffer, 32, "%.*f %s", unit ? 1 : 0, size, units[unit]);
  return buffer;
}

// A flag goes without the name of its type, so that a set fits on a line.
static const char *shorten(const char *text) {
  const char *flag = strncmp(text, "OL_", 3) == 0 ? strstr(text, "_FLAG_") : NULL;
  return flag ? flag + strlen("_FLAG_") : text;
}

static void print_value(json_t *value) {
  const char *key, *separator = "";
  size_t index;
  json_t *part;
  if (json_is_string(value)) {
    print_escaped(stdout, json_string_length(value) ? shorten(json_string_value(value)) : "none");
  } else if (json_is_object(value)) {
    json_object_foreach (value, key, part) {
      printf("%s%s=", separator, key);
      print_value(part);
      separator = " ";
    }
  } else if (json_array_size(value)) {
    json_array_foreach (value, index, part) {
      fputs(index ? ", " : "", stdout);
      print_value(part);
    }
  } else if (json_is_array(value) || json_is_null(value)) {
    fputs("none", stdout);
  } else {
    json_dumpf(value, stdout, JSON_ENCODE_ANY);
  }
}

static int column_width(const json_t *devices, const char *key, const char *heading) {
  size_t width = strlen(heading), index;
  json_t *device;
  json_array_foreach (devices, index, device) {
    size_t length = strlen(text_at(device, key));
    width = length > width ? length : width;
  }
  return (int)width;
}

void print_table(const json_t *report) {
  static const struct {
    const char *heading, *key;
  } columns[] = {{"ID", "OL_DEVICE_INFO_SELECTOR_ID"},
                 {"Name", "OL_DEVICE_INFO_PRODUCT_NAME"},
                 {"Architecture", "OL_DEVICE_INFO_ARCHITECTURE"}};
  const json_t *devices = json_object_get(report, "devices");
  int widths[COUNT_OF(columns)];
  for (size_t i = 0; i < COUNT_OF(columns); i++) {
    widths[i] = column_width(devices, columns[i].key, columns[i].heading);
    printf("%-*s  ", widths[i], columns[i].heading);
  }
  printf("%13s  %10s\n", "Compute units", "Memory");

  size_t index;
  json_t *device;
  json_array_foreach (devices, index, device) {
    for (size_t i = 0; i < COUNT_OF(columns); i++)
      printf("%-*s  ", widths[i], text_at(device, columns[i].key));
    printf("%13lld  %10s\n", number_at(device, "OL_DEVICE_INFO_NUM_COMPUTE_UNITS"),
           in_units(number_at(device, "OL_DEVICE_INFO_GLOBAL_MEM_SIZE"), (char[32]){0}));
  }
}

void print_queries(const json_t *report) {
  enum { NAME_WIDTH = sizeof "OL_DEVICE_INFO_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS" };
  size_t index;
  json_t *device, *value;
  json_array_foreach (json_object_get(report, "devices"), index, device) {
    printf("%s%s\n", index ? "\n" : "", text_at(device, "OL_DEVICE_INFO_SELECTOR_ID"));
    const json_t *reasons = json_object_get(device, "unsupported");
    const char *name;
    json_object_foreach (device, name, value) {
      if (value == reasons)
        continue;
      json_t *reason = json_object_get(reasons, name);
      printf("  %-*s %s", NAME_WIDTH, name, reason ? "unsupported: " : "");
      print_value(reason ? reason : value);
      putchar('\n');
    }
  }
}

void print_missing_backends(const json_t *report) {
  json_t *missing = json_object_get(report, "missing_backends"), *reason;
  if (json_object_size(missing))
    puts("\nBackends with no device:");
  const char *name;
  json_object_foreach (missing, name, reason) {
    printf("  %s: ", name);
    print_value(reason);
    putchar('\n');
  }
}

static void print_field(const json_t *object, const char *key, const char *label) {
  json_t *value = json_object_get(object, key);
  if (!value)
    return;
  fputs(label, stdout);
  print_value(value);
  putchar('\n');
}

// Such as "add(sum: pointer[8] at 0, count: integer[4] at 8)", with the sizes in brackets.
static void print_signatures(const json_t *image) {
  const char *kernel;
  json_t *parameters, *parameter;
  json_object_foreach (json_object_get(image, "signatures"), kernel, parameters) {
    fputs("    ", stdout);
    print_escaped(stdout, kernel);
    putchar('(');
    size_t index;
    json_array_foreach (parameters, index, parameter) {
      fputs(index ? ", " : "", stdout);
      print_escaped(stdout, text_at(parameter, "name"));
      printf("%s%s[%lu] at %lu", *text_at(parameter, "name") ? ": " : "",
             text_at(parameter, "kind"), (unsigned long)number_at(parameter, "size"),
             (unsigned long)number_at(parameter, "offset"));
    }
    puts(")");
  }
}

void print_file(const json_t *file) {
  print_field(file, "path", "File:     ");
  print_field(file, "runs_on", "Runs on:  ");
  size_t index;
  json_t *image;
  json_array_foreach (json_object_get(file, "images"), index, image) {
    printf("\nImage %zu:  %s, %s\n", index, text_at(image, "format"),
           in_units(number_at(image, "size"), (char[32]){0}));
    print_field(image, "target", "  Target:   ");
    print_field(image, "kernels", "  Kernels:  ");
    print_field(image, "runs_on", "  Runs on:  ");
    print_field(image, "problem", "  Problem:  ");
    if (json_object_size(json_object_get(image, "signatures")))
      puts("  Signatures:");
    print_signatures(image);
  }
}
