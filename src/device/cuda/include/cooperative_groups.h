// Cooperative groups: the grid, the block, its tiles, and any lanes of a warp.
#pragma once
#pragma GCC system_header

namespace cooperative_groups {

// Any group but a tile of several warps. Once inlined, its kind is a constant.
class thread_group {
public:
  enum __kind_t { __lanes, __block, __grid } __kind;
  unsigned __mask; // of the lanes

  __OFFRAMP_DEVICE thread_group(__kind_t __which, unsigned __members = 0)
      : __kind(__which), __mask(__offramp::__cuda_warp_agreed(__members)) {}
  __OFFRAMP_DEVICE void sync() const;
  __OFFRAMP_DEVICE unsigned long long thread_rank() const;
  __OFFRAMP_DEVICE unsigned long long num_threads() const;
  __OFFRAMP_DEVICE unsigned long long size() const { return num_threads(); }
};

// Only GPUs before sm_80 need this in CUDA, and no device does here.
template <unsigned _Threads = 1024> struct block_tile_memory {};

class thread_block : public thread_group {
public:
  __OFFRAMP_DEVICE thread_block() : thread_group(__block) {}
  __OFFRAMP_DEVICE static void sync() { __syncthreads(); }
  __OFFRAMP_DEVICE static unsigned thread_rank() { return __offramp::__rank_in_block(); }
  __OFFRAMP_DEVICE static unsigned num_threads() { return blockDim.x * blockDim.y * blockDim.z; }
  __OFFRAMP_DEVICE static unsigned size() { return num_threads(); }
  __OFFRAMP_DEVICE static dim3 group_index() { return blockIdx; }
  __OFFRAMP_DEVICE static dim3 thread_index() { return threadIdx; }
  __OFFRAMP_DEVICE static dim3 dim_threads() { return blockDim; }
  __OFFRAMP_DEVICE static dim3 group_dim() { return blockDim; }
};
__OFFRAMP_DEVICE thread_block this_thread_block() { return {}; }
template <unsigned _Threads>
__OFFRAMP_DEVICE thread_block this_thread_block(block_tile_memory<_Threads> &) {
  return {};
}

class grid_group : public thread_group {
public:
  __OFFRAMP_DEVICE grid_group() : thread_group(__grid) {}
  __OFFRAMP_DEVICE static void sync() { offramp_sync_grid(); }
  __OFFRAMP_DEVICE static unsigned long long block_rank() {
    return ((unsigned long long)blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  }
  __OFFRAMP_DEVICE static unsigned long long num_blocks() {
    return (unsigned long long)gridDim.x * gridDim.y * gridDim.z;
  }
  __OFFRAMP_DEVICE static unsigned long long thread_rank() {
    return block_rank() * thread_block::size() + thread_block::thread_rank();
  }
  __OFFRAMP_DEVICE static unsigned long long num_threads() {
    return num_blocks() * thread_block::size();
  }
  __OFFRAMP_DEVICE static unsigned long long size() { return num_threads(); }
  __OFFRAMP_DEVICE static dim3 block_index() { return blockIdx; }
  __OFFRAMP_DEVICE static dim3 dim_blocks() { return gridDim; }
  __OFFRAMP_DEVICE static dim3 group_dim() { return gridDim; }
};
__OFFRAMP_DEVICE grid_group this_grid() { return {}; }

// A group's place among those that its parent was split into.
class __partition {
public:
  unsigned __rank, __count;
  __OFFRAMP_DEVICE unsigned meta_group_rank() const { return __rank; }
  __OFFRAMP_DEVICE unsigned meta_group_size() const { return __count; }
};
template <class _Parent>
__OFFRAMP_DEVICE __partition __split(const _Parent &__parent, unsigned __size) {
  return {(unsigned)__parent.thread_rank() / __size,
          ((unsigned)__parent.size() + __size - 1) / __size};
}

// What tiles and coalesced groups share. _Group turns a mask of lanes into one of ranks.
template <class _Group> class __in_warp : public thread_group, public __partition {
  __OFFRAMP_DEVICE unsigned __ranks(unsigned __members) const {
    return static_cast<const _Group *>(this)->__ranks_of(__members);
  }

public:
  __OFFRAMP_DEVICE __in_warp(unsigned __members, __partition __place)
      : thread_group(__lanes, __members), __partition(__place) {}
  __OFFRAMP_DEVICE void sync() const { __syncwarp(__mask); }
  __OFFRAMP_DEVICE int any(int __holds) const { return __any_sync(__mask, __holds); }
  __OFFRAMP_DEVICE int all(int __holds) const { return __all_sync(__mask, __holds); }
  __OFFRAMP_DEVICE unsigned ballot(int __holds) const {
    return __ranks(__ballot_sync(__mask, __holds));
  }
  template <class _Type> __OFFRAMP_DEVICE unsigned match_any(_Type __x) const {
    return __ranks(__match_any_sync(__mask, __x));
  }
  template <class _Type> __OFFRAMP_DEVICE unsigned match_all(_Type __x, int &__are_alike) const {
    return __ranks(__match_all_sync(__mask, __x, &__are_alike));
  }
};

class coalesced_group : public __in_warp<coalesced_group> {
  template <class _Type> __OFFRAMP_DEVICE _Type __read(_Type __x, unsigned __source) const {
    unsigned __from = __source < size() ? __fns(__mask, 0, __source + 1) : __offramp::__lane();
    return __offramp::__shuffle_value<__offramp::__by_index>(__mask, __x, __from, 32);
  }

public:
  __OFFRAMP_DEVICE explicit coalesced_group(unsigned __members, __partition __place = {0, 1})
      : __in_warp(__members, __place) {}
  __OFFRAMP_DEVICE unsigned num_threads() const { return __popc(__mask); }
  __OFFRAMP_DEVICE unsigned size() const { return num_threads(); }
  __OFFRAMP_DEVICE unsigned thread_rank() const {
    return __popc(__mask & ((1U << __offramp::__lane()) - 1));
  }
  template <class _Type> __OFFRAMP_DEVICE _Type shfl(_Type __x, unsigned __source) const {
    return __read(__x, __source);
  }
  template <class _Type> __OFFRAMP_DEVICE _Type shfl_up(_Type __x, int __by) const {
    return __read(__x, thread_rank() - __by);
  }
  template <class _Type> __OFFRAMP_DEVICE _Type shfl_down(_Type __x, int __by) const {
    return __read(__x, thread_rank() + __by);
  }

  __OFFRAMP_DEVICE unsigned __ranks_of(unsigned __members) const {
    unsigned __result = 0;
    for (; __members; __members &= __members - 1)
      __result |= 1U << __popc(__mask & ((__members & -__members) - 1));
    return __result;
  }
};
__OFFRAMP_DEVICE coalesced_group coalesced_threads() { return coalesced_group(__activemask()); }

template <unsigned _Size, bool _IsWide = (_Size > 32)> class __tile;

template <unsigned _Size> class __tile<_Size, false> : public __in_warp<__tile<_Size>> {
  __OFFRAMP_DEVICE static unsigned __first() { return __offramp::__lane() & -_Size; }
  template <__offramp::__shuffle _Kind, class _Type>
  __OFFRAMP_DEVICE static _Type __read(_Type __x, unsigned __by) {
    return __offramp::__shuffle_value<_Kind>(__members(), __x, __by, _Size);
  }

public:
  // Computed anew, so that it is a constant for a whole warp wherever the tile is passed.
  __OFFRAMP_DEVICE static unsigned __members() {
    return __offramp::__cuda_warp_agreed(~0U >> (32 - _Size) << __first());
  }
  __OFFRAMP_DEVICE static unsigned __ranks_of(unsigned __lanes) { return __lanes >> __first(); }

  __OFFRAMP_DEVICE explicit __tile(__partition __place) : __in_warp<__tile>(__members(), __place) {}
  __OFFRAMP_DEVICE operator coalesced_group() const { return coalesced_group(__members(), *this); }
  __OFFRAMP_DEVICE static unsigned thread_rank() { return __offramp::__lane() & (_Size - 1); }
  template <class _Type> __OFFRAMP_DEVICE _Type shfl(_Type __x, int __source) const {
    return __read<__offramp::__by_index>(__x, __source);
  }
  template <class _Type> __OFFRAMP_DEVICE _Type shfl_up(_Type __x, unsigned __by) const {
    return __read<__offramp::__up>(__x, __by);
  }
  template <class _Type> __OFFRAMP_DEVICE _Type shfl_down(_Type __x, unsigned __by) const {
    return __read<__offramp::__down>(__x, __by);
  }
  template <class _Type> __OFFRAMP_DEVICE _Type shfl_xor(_Type __x, unsigned __by) const {
    return __read<__offramp::__by_xor>(__x, __by);
  }
};

// Not every device has a barrier for some of a block's warps. So these tiles use the block's, and
// fail the launch unless the whole block comes to it.
template <unsigned _Size> class __tile<_Size, true> : public __partition {
public:
  __OFFRAMP_DEVICE explicit __tile(__partition __place) : __partition(__place) {}
  __OFFRAMP_DEVICE static unsigned thread_rank() { return thread_block::thread_rank() % _Size; }
  __OFFRAMP_DEVICE static void sync() {
    if ((unsigned)__syncthreads_count(1) != thread_block::size())
      __assert_fail("all tiles of more than 32 threads in a block make the same calls", __FILE__,
                    __LINE__, "thread_block_tile");
  }

  // One thread of each warp gives a value. The result combines those of warps __from to __to of the
  // tile, or is `__x` if there are none.
  template <class _Type, class _Combine>
  __OFFRAMP_DEVICE static _Type __gather(_Type __x, bool __gives, unsigned __from, unsigned __to,
                                         _Combine &&__combine) {
    __shared__ __align__(alignof(_Type)) char __bytes[32 * sizeof(_Type)];
    _Type *__values = (_Type *)__bytes + thread_block::thread_rank() / _Size * (_Size / 32);
    if (__gives)
      __values[thread_rank() / 32] = __x;
    sync();
    for (unsigned __warp = __from; __warp < __to; __warp++)
      __x = __warp == __from ? __values[__warp] : __combine(__x, __values[__warp]);
    __syncthreads();
    return __x;
  }
  template <class _Type> __OFFRAMP_DEVICE _Type shfl(_Type __x, unsigned __source) const {
    __source %= _Size;
    return __gather(__x, thread_rank() == __source, __source / 32, __source / 32 + 1,
                    [](_Type __a, _Type) { return __a; });
  }
  __OFFRAMP_DEVICE int any(int __holds) const {
    return __gather(__any_sync(~0U, __holds), __offramp::__lane() == 0, 0, _Size / 32,
                    [](int __a, int __b) { return __a | __b; });
  }
  __OFFRAMP_DEVICE int all(int __holds) const { return !any(!__holds); }
};

// A tile that knows its parent's type converts to one that does not.
template <unsigned _Size, class _Parent = void>
class thread_block_tile : public thread_block_tile<_Size> {
  using thread_block_tile<_Size>::thread_block_tile;
};
template <unsigned _Size> class thread_block_tile<_Size, void> : public __tile<_Size> {
  static_assert(_Size && _Size <= 1024 && !(_Size & (_Size - 1)),
                "the size must be a power of two");

public:
  using __tile<_Size>::__tile;
  static constexpr unsigned num_threads() { return _Size; }
  static constexpr unsigned size() { return _Size; }
};

template <unsigned _Size, class _Parent>
__OFFRAMP_DEVICE thread_block_tile<_Size, _Parent> tiled_partition(const _Parent &__parent) {
  static_assert(!std::is_same<_Parent, coalesced_group>::value, "give the size as an argument");
  return thread_block_tile<_Size, _Parent>(__split(__parent, _Size));
}
__OFFRAMP_DEVICE thread_block_tile<1> this_thread() { return thread_block_tile<1>({0, 1}); }

__OFFRAMP_DEVICE coalesced_group tiled_partition(const thread_group &__parent, unsigned __size) {
  __partition __place = __split(__parent, __size);
  if (__parent.__kind == thread_group::__lanes)
    return coalesced_group(__match_any_sync(__parent.__mask, __place.__rank), __place);
  unsigned __left = thread_block::size() - (thread_block::thread_rank() & -__size);
  return coalesced_group(~0U >> (32 - (__left < __size ? __left : __size))
                                    << (__offramp::__lane() & -__size),
                         __place);
}

template <class _Group, class _Label>
__OFFRAMP_DEVICE coalesced_group labeled_partition(const __in_warp<_Group> &__parent,
                                                   _Label __label) {
  unsigned __members = __match_any_sync(__parent.__mask, (unsigned long long)__label);
  unsigned __own = __members & -__members;
  unsigned __firsts = __ballot_sync(__parent.__mask, __own == 1U << __offramp::__lane());
  return coalesced_group(__members,
                         {(unsigned)__popc(__firsts & (__own - 1)), (unsigned)__popc(__firsts)});
}
template <class _Group>
__OFFRAMP_DEVICE coalesced_group binary_partition(const __in_warp<_Group> &__parent, bool __holds) {
  unsigned __yes = __ballot_sync(__parent.__mask, __holds), __no = __parent.__mask & ~__yes;
  return coalesced_group(__holds ? __yes : __no, {__holds, 2});
}

#define __OFFRAMP_BY_KIND(__call)                                                                  \
  (__kind == __block  ? thread_block::__call                                                       \
   : __kind == __grid ? grid_group::__call                                                         \
                      : coalesced_group(__mask).__call)
__OFFRAMP_DEVICE void thread_group::sync() const { __OFFRAMP_BY_KIND(sync()); }
__OFFRAMP_DEVICE unsigned long long thread_group::thread_rank() const {
  return __OFFRAMP_BY_KIND(thread_rank());
}
__OFFRAMP_DEVICE unsigned long long thread_group::num_threads() const {
  return __OFFRAMP_BY_KIND(num_threads());
}
#undef __OFFRAMP_BY_KIND

template <class _Group> __OFFRAMP_DEVICE void sync(const _Group &__group) { __group.sync(); }
template <class _Group> __OFFRAMP_DEVICE auto thread_rank(const _Group &__group) {
  return __group.thread_rank();
}
template <class _Group> __OFFRAMP_DEVICE auto group_size(const _Group &__group) {
  return __group.size();
}

template <class _Group, class _Function, class... _Arguments>
__OFFRAMP_DEVICE void invoke_one(const _Group &__group, _Function &&__function,
                                 _Arguments &&...__arguments) {
  if (__group.thread_rank() == 0)
    __function(static_cast<_Arguments &&>(__arguments)...);
}
template <class _Group, class _Function, class... _Arguments>
__OFFRAMP_DEVICE auto invoke_one_broadcast(const _Group &__group, _Function &&__function,
                                           _Arguments &&...__arguments) {
  decltype(__function(static_cast<_Arguments &&>(__arguments)...)) __result{};
  if (__group.thread_rank() == 0)
    __result = __function(static_cast<_Arguments &&>(__arguments)...);
  return __group.shfl(__result, 0);
}

// The operations of reduce and of the scans.
#define __OFFRAMP_OPERATION(__name, ...)                                                           \
  template <class _Type> struct __name {                                                           \
    __OFFRAMP_DEVICE _Type operator()(_Type __a, _Type __b) const { return __VA_ARGS__; }          \
  };
__OFFRAMP_OPERATION(plus, __a + __b)
__OFFRAMP_OPERATION(less, __b < __a ? __b : __a)
__OFFRAMP_OPERATION(greater, __a < __b ? __b : __a)
__OFFRAMP_OPERATION(bit_and, __a &__b)
__OFFRAMP_OPERATION(bit_or, __a | __b)
__OFFRAMP_OPERATION(bit_xor, __a ^ __b)
#undef __OFFRAMP_OPERATION

} // namespace cooperative_groups
