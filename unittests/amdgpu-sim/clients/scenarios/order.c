// Data that passes between kernels, copies and the host, under the headers that are given.
#include "scenario.h"

// HEADER HEADER [BARRIER-PACKET'S-HEADER]: the second kernel reads what the first wrote.
SCENARIO(kernel_then_kernel, 2) {
  uint32_t *words = host_words(fine_pool, 5), *middle = vram(gpus);
  dispatch_packet first = increment(gpus, arguments[0], middle, host_words(fine_pool, 5));
  dispatch_packet second = increment(gpus, arguments[1], words, middle);
  publish(gpus, &first);
  if (arguments[2])
    publish(gpus,
            &(dispatch_packet){.header = header_of(arguments[2], HSA_PACKET_TYPE_BARRIER_AND)});
  run(gpus, second);
  await(first.completion_signal);
  print_result(words);
}

// HEADER [BARRIER-PACKET'S-HEADER]
SCENARIO(kernel_then_copy, 1) {
  uint32_t *words = host_words(fine_pool, 5), *middle = vram(gpus);
  run(gpus, increment(gpus, arguments[0], middle, words));
  if (arguments[1])
    run(gpus, (dispatch_packet){.header = header_of(arguments[1], HSA_PACKET_TYPE_BARRIER_AND),
                                .completion_signal = new_signal()});
  copy(words, cpu, middle, gpus->agent);
  print_result(words);
}

// HEADER
SCENARIO(copy_then_kernel, 1) {
  uint32_t *words = host_words(fine_pool, 5), *middle = vram(gpus);
  copy(middle, gpus->agent, words, cpu);
  run(gpus, increment(gpus, arguments[0], words, middle));
  print_result(words);
}

// HEADER
SCENARIO(kernel_then_host, 1) {
  uint32_t *words = host_words(coarse_pool, 0);
  run(gpus, increment(gpus, arguments[0], words, host_words(fine_pool, 5)));
  print_result(words);
}

// HEADER
SCENARIO(host_then_kernel, 1) {
  uint32_t *words = host_words(fine_pool, 0);
  run(gpus, increment(gpus, arguments[0], words, host_words(coarse_pool, 5)));
  print_result(words);
}

// HEADER: the second GPU waits, in a barrier packet, to read what the first writes.
SCENARIO(kernel_then_peer, 1) {
  uint32_t *words = host_words(fine_pool, 5), *middle = vram(gpus);
  dispatch_packet first = increment(&gpus[0], arguments[0], middle, words);
  dispatch_packet second = increment(&gpus[1], "barrier", words, middle);
  hsa_barrier_and_packet_t wait = {.header = HSA_PACKET_TYPE_BARRIER_AND,
                                   .dep_signal[3] = first.completion_signal};
  publish(&gpus[1], &wait);
  ring(&gpus[1], publish(&gpus[1], &second));
  run(&gpus[0], first);
  await(second.completion_signal);
  print_result(words);
}

// HEADER WHO: a copy or the peer overwrites what a kernel wrote.
SCENARIO(overwrite, 2) {
  uint32_t *words = host_words(fine_pool, 5), *middle = vram(gpus);
  run(gpus, increment(gpus, arguments[0], middle, words));
  if (is(arguments[1], "copy"))
    copy(middle, gpus->agent, words, cpu);
  else if (is(arguments[1], "peer"))
    run(&gpus[1], increment(&gpus[1], "barrier", middle, words));
  else
    unknown_word(arguments[1]);
}

// KERNEL KERNEL: the two run at once, and take turns at one word.
SCENARIO(take_turns, 2) {
  uint32_t *words = host_words(fine_pool, 0);
  dispatch_packet packets[2];
  for (uintptr_t turn = 0; turn < COUNT_OF(packets); turn++) {
    packets[turn] = kernel_packet(gpus, arguments[turn], 1, 1, words, (void *)turn);
    packets[turn].header = header_of("", HSA_PACKET_TYPE_KERNEL_DISPATCH);
  }
  publish(gpus, &packets[0]);
  run(gpus, packets[1]);
  await(packets[0].completion_signal);
  printf("turns %u\n", *words);
}

// HEADER: prints the order in which eight kernels ran.
SCENARIO(show_order, 1) {
  uint32_t *words = host_words(fine_pool, 0);
  dispatch_packet packets[8];
  for (size_t i = 0; i < COUNT_OF(packets); i++) {
    packets[i] = kernel_packet(gpus, "count", 1, 1, words, words + 1 + i);
    packets[i].header = header_of(arguments[0], HSA_PACKET_TYPE_KERNEL_DISPATCH);
    publish(gpus, &packets[i]);
  }
  ring(gpus, COUNT_OF(packets) - 1);
  for (size_t i = 0; i < COUNT_OF(packets); i++) {
    await(packets[i].completion_signal);
    printf(i + 1 < COUNT_OF(packets) ? "%u " : "%u\n", words[1 + i]);
  }
}
