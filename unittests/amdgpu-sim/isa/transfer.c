#include "isa/transfer.h"
#include "isa/arithmetic.h"

#include <stdio.h>
#include <string.h>

#define FLAT_ATOMIC(name, action)                                                                  \
  {"atomic_" name, action, 4, 0, 0}, {"atomic_" name "_x2", action, 8, 0, 0}
#define LOCAL_ATOMIC(name, action) {name "32", action, 4, 0, 0}, {name "64", action, 8, 0, 0}

static const struct transfer flat_transfers[] = {
    {"load_ubyte", LOAD, 1, 0, 0},
    {"load_sbyte", LOAD_SIGNED, 1, 0, 0},
    {"load_ushort", LOAD, 2, 0, 0},
    {"load_sshort", LOAD_SIGNED, 2, 0, 0},
    {"load_dword", LOAD, 4, 0, 0},
    {"load_dwordx2", LOAD, 8, 0, 0},
    {"load_dwordx3", LOAD, 12, 0, 0},
    {"load_dwordx4", LOAD, 16, 0, 0},
    {"load_dwordx8", LOAD, 32, 0, 0},
    {"load_dwordx16", LOAD, 64, 0, 0},
    {"load_ubyte_d16", LOAD, 1, WORD_0, 0},
    {"load_ubyte_d16_hi", LOAD, 1, WORD_1, 0},
    {"load_sbyte_d16", LOAD_SIGNED, 1, WORD_0, 0},
    {"load_sbyte_d16_hi", LOAD_SIGNED, 1, WORD_1, 0},
    {"load_short_d16", LOAD, 2, WORD_0, 0},
    {"load_short_d16_hi", LOAD, 2, WORD_1, 0},
    {"store_byte", STORE, 1, 0, 0},
    {"store_short", STORE, 2, 0, 0},
    {"store_dword", STORE, 4, 0, 0},
    {"store_dwordx2", STORE, 8, 0, 0},
    {"store_dwordx3", STORE, 12, 0, 0},
    {"store_dwordx4", STORE, 16, 0, 0},
    {"store_byte_d16_hi", STORE, 1, WORD_1, 0},
    {"store_short_d16_hi", STORE, 2, WORD_1, 0},
    FLAT_ATOMIC("swap", EXCHANGE),
    FLAT_ATOMIC("cmpswap", COMPARE_EXCHANGE),
    FLAT_ATOMIC("add", ADD),
    FLAT_ATOMIC("sub", SUBTRACT),
    FLAT_ATOMIC("smin", MIN_SIGNED),
    FLAT_ATOMIC("umin", MIN_UNSIGNED),
    FLAT_ATOMIC("smax", MAX_SIGNED),
    FLAT_ATOMIC("umax", MAX_UNSIGNED),
    FLAT_ATOMIC("and", AND),
    FLAT_ATOMIC("or", OR),
    FLAT_ATOMIC("xor", XOR),
    FLAT_ATOMIC("inc", INCREMENT),
    FLAT_ATOMIC("dec", DECREMENT),
    {"atomic_add_f32", ADD_FLOAT, 4, 0, 0},
    {"atomic_add_f64", ADD_FLOAT, 8, 0, 0},
    {"atomic_pk_add_f16", ADD_HALVES, 4, 0, 0},
    {"atomic_min_f64", MIN_FLOAT, 8, 0, 0},
    {"atomic_max_f64", MAX_FLOAT, 8, 0, 0},
};

static const struct transfer local_transfers[] = {
    {"read_u8", LOAD, 1, 0, 0},
    {"read_i8", LOAD_SIGNED, 1, 0, 0},
    {"read_u16", LOAD, 2, 0, 0},
    {"read_i16", LOAD_SIGNED, 2, 0, 0},
    {"read_b32", LOAD, 4, 0, 0},
    {"read_b64", LOAD, 8, 0, 0},
    {"read_b96", LOAD, 12, 0, 0},
    {"read_b128", LOAD, 16, 0, 0},
    {"read_u8_d16", LOAD, 1, WORD_0, 0},
    {"read_u8_d16_hi", LOAD, 1, WORD_1, 0},
    {"read_i8_d16", LOAD_SIGNED, 1, WORD_0, 0},
    {"read_i8_d16_hi", LOAD_SIGNED, 1, WORD_1, 0},
    {"read_u16_d16", LOAD, 2, WORD_0, 0},
    {"read_u16_d16_hi", LOAD, 2, WORD_1, 0},
    {"write_b8", STORE, 1, 0, 0},
    {"write_b16", STORE, 2, 0, 0},
    {"write_b32", STORE, 4, 0, 0},
    {"write_b64", STORE, 8, 0, 0},
    {"write_b96", STORE, 12, 0, 0},
    {"write_b128", STORE, 16, 0, 0},
    {"write_b8_d16_hi", STORE, 1, WORD_1, 0},
    {"write_b16_d16_hi", STORE, 2, WORD_1, 0},
    {"read2_b32", LOAD, 4, 0, 4},
    {"read2st64_b32", LOAD, 4, 0, 256},
    {"read2_b64", LOAD, 8, 0, 8},
    {"read2st64_b64", LOAD, 8, 0, 512},
    {"write2_b32", STORE, 4, 0, 4},
    {"write2st64_b32", STORE, 4, 0, 256},
    {"write2_b64", STORE, 8, 0, 8},
    {"write2st64_b64", STORE, 8, 0, 512},
    LOCAL_ATOMIC("wrxchg_b", EXCHANGE),
    LOCAL_ATOMIC("cmpst_b", COMPARE_EXCHANGE),
    LOCAL_ATOMIC("add_u", ADD),
    LOCAL_ATOMIC("sub_u", SUBTRACT),
    LOCAL_ATOMIC("min_i", MIN_SIGNED),
    LOCAL_ATOMIC("min_u", MIN_UNSIGNED),
    LOCAL_ATOMIC("max_i", MAX_SIGNED),
    LOCAL_ATOMIC("max_u", MAX_UNSIGNED),
    LOCAL_ATOMIC("and_b", AND),
    LOCAL_ATOMIC("or_b", OR),
    LOCAL_ATOMIC("xor_b", XOR),
    LOCAL_ATOMIC("inc_u", INCREMENT),
    LOCAL_ATOMIC("dec_u", DECREMENT),
    LOCAL_ATOMIC("add_f", ADD_FLOAT),
    LOCAL_ATOMIC("min_f", MIN_FLOAT),
    LOCAL_ATOMIC("max_f", MAX_FLOAT),
};

const struct transfer *flat_transfer(const char *name) {
  const char *prefix_end = strchr(name, '_');
  return prefix_end ? FIND_ROW(flat_transfers, prefix_end + 1) : NULL;
}

// An atomic with "_rtn" in its name differs only in having a result.
const struct transfer *local_transfer(const char *name) {
  const char *cut = strstr(name, "_rtn");
  char plain[64];
  if (!cut)
    return FIND_ROW(local_transfers, name + strlen("ds_"));
  snprintf(plain, sizeof plain, "%.*s%s", (int)(cut - name), name, cut + strlen("_rtn"));
  return local_transfer(plain);
}

static uint64_t combine_floats(const struct transfer *transfer, uint64_t old, uint64_t data) {
  bool wide = transfer->size == 8;
  double a = wide ? double_of(old) : float_of(old), b = wide ? double_of(data) : float_of(data);
  double result = transfer->action == ADD_FLOAT   ? a + b
                  : transfer->action == MIN_FLOAT ? fmin(a, b)
                                                  : fmax(a, b);
  return wide ? double_bits(result) : float_bits((float)result);
}

static uint64_t combine(const struct transfer *transfer, uint64_t old, uint64_t data,
                        uint64_t expected) {
  bool signed_less = sign_extend(old, 8 * transfer->size) < sign_extend(data, 8 * transfer->size);
  switch (transfer->action) {
  case EXCHANGE:
    return data;
  case COMPARE_EXCHANGE:
    return old == expected ? data : old;
  case ADD:
    return old + data;
  case SUBTRACT:
    return old - data;
  case MIN_SIGNED:
    return signed_less ? old : data;
  case MIN_UNSIGNED:
    return MIN(old, data);
  case MAX_SIGNED:
    return signed_less ? data : old;
  case MAX_UNSIGNED:
    return MAX(old, data);
  case AND:
    return old & data;
  case OR:
    return old | data;
  case XOR:
    return old ^ data;
  case INCREMENT:
    return old >= data ? 0 : old + 1;
  case DECREMENT:
    return !old || old > data ? data : old - 1;
  case ADD_HALVES:
    return half_bits(half_of(old) + half_of(data)) |
           half_bits(half_of(old >> 16) + half_of(data >> 16)) << 16;
  default:
    return combine_floats(transfer, old, data);
  }
}

// Atomic in earnest, since the CPU may be at the same bytes. Returns the old value.
static uint64_t update(const struct transfer *transfer, void *place, uint64_t data,
                       uint64_t expected) {
  for (bool wide = transfer->size == 8;;) {
    uint64_t old = wide ? *(volatile uint64_t *)place : *(volatile uint32_t *)place;
    uint64_t new = combine(transfer, old, data, expected);
    if (wide ? __sync_bool_compare_and_swap((uint64_t *)place, old, new)
             : __sync_bool_compare_and_swap((uint32_t *)place, old, new))
      return old;
  }
}

static uint64_t lane_value(const struct wave *wave, unsigned index, unsigned lane, unsigned size) {
  return wave->v[index][lane] | (size == 8 ? (uint64_t)wave->v[index + 1][lane] << 32 : 0);
}

static void update_lane(struct wave *wave, const struct transfer *transfer, char *place,
                        unsigned lane, struct transfer_registers registers) {
  if ((uintptr_t)place % transfer->size)
    wave_stop(wave, "is given an address that is not aligned");
  uint64_t old = update(transfer, place, lane_value(wave, registers.data, lane, transfer->size),
                        lane_value(wave, registers.expected, lane, transfer->size));
  for (unsigned i = 0; registers.returns && i < transfer->size / 4u; i++)
    wave->v[registers.result + i][lane] = (uint32_t)(old >> 32 * i);
}

static void load_short(const struct transfer *transfer, const char *place, uint32_t *target) {
  uint32_t value = transfer->size == 1 ? *(const uint8_t *)place : *(const uint16_t *)place;
  if (transfer->action == LOAD_SIGNED)
    value = sign_extend(value, 8 * transfer->size);
  *target = transfer->part == WORD_0   ? (*target & 0xffff0000) | (value & 0xffff)
            : transfer->part == WORD_1 ? (*target & 0xffff) | value << 16
                                       : value;
}

static void store_short(const struct transfer *transfer, char *place, uint32_t value) {
  value >>= transfer->part == WORD_1 ? 16 : 0;
  if (transfer->size == 1)
    *place = (char)value;
  else
    *(uint16_t *)place = (uint16_t)value;
}

// Eight bytes move at once, since an atomic load or store is an ordinary instruction.
void transfer_lanes(struct wave *wave, const struct transfer *transfer, char *const *places,
                    struct transfer_registers registers) {
  uint64_t exec = wave_pair(wave, EXEC);
  uint32_t (*data)[LANES] = &wave->v[registers.data], (*result)[LANES] = &wave->v[registers.result];
  bool stores = transfer->action == STORE;
  if (transfer->action > STORE) {
    FOR_LANES (lane, exec)
      update_lane(wave, transfer, places[lane], lane, registers);
  } else if (transfer->size < 4 && stores) {
    FOR_LANES (lane, exec)
      store_short(transfer, places[lane], data[0][lane]);
  } else if (transfer->size < 4) {
    FOR_LANES (lane, exec)
      load_short(transfer, places[lane], &result[0][lane]);
  } else if (transfer->size == 8 && stores) {
    FOR_LANES (lane, exec)
      *(volatile uint64_t *)places[lane] = lane_value(wave, registers.data, lane, 8);
  } else if (transfer->size == 8) {
    FOR_LANES (lane, exec) {
      uint64_t value = *(volatile uint64_t *)places[lane];
      result[0][lane] = (uint32_t)value;
      result[1][lane] = value >> 32;
    }
  } else if (stores) {
    for (unsigned i = 0; i < transfer->size / 4u; i++)
      FOR_LANES (lane, exec)
        ((uint32_t *)places[lane])[i] = data[i][lane];
  } else {
    for (unsigned i = 0; i < transfer->size / 4u; i++)
      FOR_LANES (lane, exec)
        result[i][lane] = ((const uint32_t *)places[lane])[i];
  }
}
