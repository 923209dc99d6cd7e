// A kernel has the lane count of its host image. The images here are written out as
// formats/host_image.h describes them, so that any header can be tried.
// RUN: %client %s -o %t
// RUN: try() { clang -shared -fPIC -DHEADER="$1" %s -o %t.so && %t < %t.so; }
// RUN: try 32,1,0,64 | grep -x '64 lanes'
// RUN: try 32,1,0,0 | grep -x '1 lanes'
// What lies past the header's own size is no part of it.
// RUN: try 24,1,0,64 | grep -x '1 lanes'
// RUN: try 32,1,0,48 | grep 'lane count is damaged'
// RUN: try 32,1,0,1ul'<<'32 | grep 'lane count is damaged'

#ifdef HEADER

const unsigned long header[] __asm__("offramp.image") = {HEADER};
const char features[] __asm__("offramp.cpu") = "";
const unsigned long info[] __asm__("k.info") = {32, 0, 0, 1024};
unsigned entry(void) __asm__("k.kernel");
unsigned entry(void) { return 0; }

#else

#include <offload/OffloadAPI.h>
#include <stdio.h>

static bool keep_last(ol_device_handle_t device, void *out_host) {
  *(ol_device_handle_t *)out_host = device;
  return true;
}

int main(void) {
  static char file[1 << 20];
  size_t size = fread(file, 1, sizeof file, stdin);
  ol_device_handle_t host = NULL;
  ol_program_handle_t program;
  ol_symbol_handle_t kernel;
  uint32_t lanes;
  if (olInit() || olIterateDevices(keep_last, (void *)&host))
    return 1;
  ol_result_t error = olCreateProgram(host, file, size, &program);
  if (error)
    puts(error->Details);
  else if (!olGetSymbol(program, "k", OL_SYMBOL_KIND_KERNEL, &kernel) &&
           !olGetSymbolInfo(kernel, OL_SYMBOL_INFO_KERNEL_NUM_LANES, sizeof lanes, &lanes))
    printf("%u lanes\n", lanes);
  return olShutDown() != OL_SUCCESS;
}

#endif
