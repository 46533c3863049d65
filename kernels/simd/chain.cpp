#include "kernels/simd/chain.hpp"

#define TENON_UNUSED_TARGETS HWY_AVX3_DL
#include <utility>

#include "kernels/simd/dispatch.hpp"

#define HWY_TARGET_INCLUDE "kernels/simd/chain.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/codecs-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::simd::HWY_NAMESPACE {
namespace {

struct Move {
  int64_t rows;
  int64_t columns;
};

// A part of a tile, as a grid of blocks. A block is runs of four vectors, or just one vector.
struct Sweep {
  Move start;
  Move next_vector;
  Move next_run;
  Move next_block;
  int64_t blocks_across;
  int64_t blocks_down;  // These are one row apart.
  int64_t count;        // The lanes in use.
};

// The same distances, in the bytes of one plane.
struct Cursor {
  std::byte* start;
  int64_t next_vector;
  int64_t next_run;
  int64_t next_block;
  int64_t next_row;
};

// With 16 registers, the constants of these would push the running values out of theirs for all
// links, so they run apart.
constexpr bool is_too_long(Link link) {
  return lanes < 16 && link >= Link::exp_0 && link <= Link::hard_swish_0;
}

template <auto function, size_t vectors>
HWY_NOINLINE HWY_FLATTEN void apply(std::array<Vec, vectors>& values) {
  unrolled<vectors>([&](auto i) TENON_VECTOR_LAMBDA { values[i] = function(values[i]); });
}

template <int vectors, bool partial>
class Machine {
 public:
  HWY_INLINE Machine(const Cursor* cursors, int64_t row, int64_t block, int64_t count)
      : cursor_(cursors), row_(row), block_(block), count_(count) {
    unrolled<vectors>([&](auto i) TENON_VECTOR_LAMBDA { values_[i] = hn::Zero(floats); });
  }

  HWY_INLINE void follow(Link link) {
    switch (link) {
#define TENON_STEP(name, arity, running)                           \
  case Link::name##_##running:                                     \
    return step<Link::name##_##running, fn::name, arity, running>( \
        std::make_index_sequence<arity>());
#define TENON_MOVES(type)                                       \
  case Link::load_##type: return load<Codec<DataType::type>>(); \
  case Link::store_##type: return store<Codec<DataType::type>>();
      TENON_CHAIN_STEPS(TENON_STEP)
      TENON_CHAIN_TYPES(TENON_MOVES)
#undef TENON_STEP
#undef TENON_MOVES
      case Link::prefetch: return prefetch();
    }
    std::unreachable();
  }

 private:
  struct Addresses {
    std::byte* first;
    int64_t next_vector;
    int64_t next_run;

    template <class T>
    HWY_INLINE T* of(int vector) const {
      return reinterpret_cast<T*>(first + (vector / 4 * next_run) + (vector % 4 * next_vector));
    }
  };

  HWY_INLINE Addresses take_operand() {
    const Cursor& cursor = *cursor_++;
    return {cursor.start + (row_ * cursor.next_row) + (block_ * cursor.next_block),
            cursor.next_vector, cursor.next_run};
  }

  template <class C>
  HWY_INLINE Vec read(const Addresses& operand, int vector) const {
    const auto* from = operand.template of<typename C::Raw>(vector);
    return partial ? load_as<C>(from, count_) : load_as<C>(from);
  }

  template <class C>
  HWY_INLINE void load() {
    const Addresses operand = take_operand();
    unrolled<vectors>([&](auto i) TENON_VECTOR_LAMBDA { values_[i] = read<C>(operand, i); });
  }

  template <class C>
  HWY_INLINE void store() {
    const Addresses operand = take_operand();
    const Lanes<typename C::Raw> raw;
    unrolled<vectors>([&](auto i) TENON_VECTOR_LAMBDA {
      auto* to = operand.template of<typename C::Raw>(i);
      if constexpr (partial)
        hn::StoreN(C::encode(values_[i]), raw, to, count_);
      else
        hn::StoreU(C::encode(values_[i]), raw, to);
    });
  }

  HWY_INLINE void prefetch() {
    const Addresses operand = take_operand();
    unrolled<vectors>([&](auto i) TENON_VECTOR_LAMBDA {
      __builtin_prefetch(operand.template of<char>(i), 0, 2);
    });
  }

  template <auto function>
  HWY_INLINE void call() {
    std::array<Vec, vectors> spilled;
    unrolled<vectors>([&](auto i) TENON_VECTOR_LAMBDA { spilled[i] = values_[i]; });
    apply<function>(spilled);
    unrolled<vectors>([&](auto i) TENON_VECTOR_LAMBDA { values_[i] = spilled[i]; });
  }

  template <Link link, auto function, size_t arity, size_t running, size_t... position>
  HWY_INLINE void step(std::index_sequence<position...> /*unused*/) {
    if constexpr (is_too_long(link)) return call<function>();
    const std::array<Addresses, arity> operands{
        (position == running ? Addresses() : take_operand())...};
    unrolled<vectors>([&](auto i) TENON_VECTOR_LAMBDA {
      values_[i] = function((
          position == running ? values_[i] : read<Codec<DataType::f32>>(operands[position], i))...);
    });
  }

  std::array<Vec, vectors> values_;
  const Cursor* cursor_;
  int64_t row_;
  int64_t block_;
  int64_t count_;
};

template <int vectors, bool partial>
HWY_NOINLINE HWY_FLATTEN void run_sweep(std::span<const Link> links, std::span<const Plane> planes,
                                        const Sweep& sweep) {
  std::array<Cursor, most_planes> cursors;
  for (size_t i = 0; i < planes.size(); ++i) {
    const Plane& plane = planes[i];
    const auto bytes = [&](Move move) {
      return (move.rows * plane.row_stride) + (move.columns * plane.step);
    };
    cursors[i] = {plane.data + bytes(sweep.start), bytes(sweep.next_vector), bytes(sweep.next_run),
                  bytes(sweep.next_block), plane.row_stride};
  }
  const int64_t count = sweep.count;
  for (int64_t row = 0; row < sweep.blocks_down; ++row) {
    for (int64_t block = 0; block < sweep.blocks_across; ++block) {
      Machine<vectors, partial> machine(cursors.data(), row, block, count);
      for (const Link link : links) machine.follow(link);
    }
  }
}

// Blocks lie along the rows while these are long enough, and then down the columns that are left.
void run_chain(std::span<const Link> links, std::span<const Plane> planes, Extent extent) {
  const auto [rows, columns] = extent;
  int64_t column = 0;
  const auto along_rows = [&]<int vectors>() {
    const int64_t blocks = (columns - column) / (vectors * lanes);
    if (blocks > 0)
      run_sweep<vectors, false>(
          links, planes,
          {{0, column}, {0, lanes}, {0, 4 * lanes}, {0, vectors * lanes}, blocks, rows, lanes});
    column += blocks * vectors * lanes;
  };
  // Longer blocks spread the cost of many links, but only AVX-512 has the registers for them.
  if constexpr (lanes == 16)
    if (links.size() >= 8) along_rows.operator()<16>();
  along_rows.operator()<8>();
  if (columns - column >= 4 * lanes) {
    if (rows > 1)
      run_sweep<8, false>(links, planes,
                          {{0, column}, {0, lanes}, {1, 0}, {2, 0}, rows / 2, 1, lanes});
    if (rows % 2 != 0)
      run_sweep<1, true>(links, planes, {{rows - 1, column}, {}, {}, {0, lanes}, 4, 1, lanes});
    column += 4 * lanes;
  }
  for (; column < columns; column += lanes) {
    const int64_t count = std::min(lanes, columns - column);
    if (rows >= 8)
      (count == lanes
           ? run_sweep<8, false>
           : run_sweep<8, true>)(links, planes,
                                 {{0, column}, {1, 0}, {4, 0}, {8, 0}, rows / 8, 1, count});
    if (rows % 8 != 0)
      run_sweep<1, true>(links, planes,
                         {{rows / 8 * 8, column}, {}, {}, {1, 0}, rows % 8, 1, count});
  }
}

}  // namespace

ChainFunction find_chain() { return run_chain; }

}  // namespace tenon::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels::simd {

ChainFunction chain_function(Isa isa) { return TENON_BUILD_FOR(isa, find_chain)(); }

std::optional<Link> step_link(ir::Fn fn, size_t running_operand) {
#define TENON_STEP(name, arity, running) \
  if (fn == ir::Fn::name && running_operand == (running)) return Link::name##_##running;
  TENON_CHAIN_STEPS(TENON_STEP)
#undef TENON_STEP
  return std::nullopt;
}

std::optional<Link> load_link(DataType type) {
#define TENON_LOAD(name) \
  if (type == DataType::name) return Link::load_##name;
  TENON_CHAIN_TYPES(TENON_LOAD)
#undef TENON_LOAD
  return std::nullopt;
}

std::optional<Link> store_link(DataType type) {
  const std::optional<Link> load = load_link(type);
  return load ? std::optional(static_cast<Link>(static_cast<int>(*load) + 1)) : std::nullopt;
}

}  // namespace tenon::kernels::simd
#endif
