// Bytes to bytes, through one factor, one shift and a floor: all that `fold_requantize` leaves of a
// rescaling or a batch norm. That is so little work that a chain's dispatch would double it.

#include <algorithm>
#include <limits>

#include "interface/text.hpp"
#include "kernels/simd/candidates.hpp"
#include "kernels/simd/tiling.hpp"

#define TENON_UNUSED_TARGETS HWY_AVX3_ZEN4
#include "kernels/simd/dispatch.hpp"

#define HWY_TARGET_INCLUDE "kernels/simd/requantize.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/codecs-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::simd::HWY_NAMESPACE {
namespace {

template <DataType type>
void requantize_rows(const Block& to, const Block& from,
                     const std::array<Tile, 2>& factor_and_shift, std::array<float, 2> bounds,
                     Extent extent) {
  const hn::Repartition<uint16_t, Floats> halves;
  const hn::Repartition<uint8_t, Floats> bytes;
  const Tile factor = factor_and_shift[0];
  const Tile shift = factor_and_shift[1];
  for (int64_t row = 0; row < extent.rows; ++row) {
    const auto* source =
        static_cast<const Codec<type>::Raw*>(from.base) + from.offset + (row * from.row_stride);
    auto* target = static_cast<uint8_t*>(to.base) + to.offset + (row * to.row_stride);
    const auto code = [&](int64_t column) TENON_VECTOR_LAMBDA {
      const Vec x = hn::MulAdd(load_as<Codec<type>>(source + column),
                               hn::LoadU(floats, factor.data + (column * factor.step)),
                               hn::LoadU(floats, shift.data + (column * shift.step)));
      return with_code_in_low_byte(x, bounds[0], bounds[1]);
    };
    for (int64_t column = 0; column < extent.columns; column += 4 * lanes) {
      const auto low = hn::OrderedTruncate2To(halves, code(column), code(column + lanes));
      const auto high =
          hn::OrderedTruncate2To(halves, code(column + (2 * lanes)), code(column + (3 * lanes)));
      hn::StoreU(hn::OrderedTruncate2To(bytes, low, high), bytes, target + column);
    }
  }
}

}  // namespace

auto find_requantize(DataType source)
    -> void (*)(const Block&, const Block&, const std::array<Tile, 2>&, std::array<float, 2>,
                Extent) {
  return source == DataType::s8 ? requantize_rows<DataType::s8> : requantize_rows<DataType::u8>;
}

}  // namespace tenon::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels::simd {
namespace {

using ir::Fn;
using ir::Operand;

struct Rescaling {
  std::array<Operand, 2> factor_and_shift{1.0F, 0.0F};
  float floor = -std::numeric_limits<float>::infinity();
};

std::optional<Rescaling> as_rescaling(const ir::Program& program, const Nest& nest) {
  const auto is_by_column = [&](Operand operand) {
    if (operand.kind != Operand::Kind::input) return operand.kind == Operand::Kind::literal;
    const Stream& stream = nest.stream_of(operand);
    return stream.type == DataType::f32 && stream.column_stride() == 1 && stream.row_stride() == 0;
  };
  Rescaling rescaling;
  size_t done = 0;
  const auto next_is = [&](Fn fn) {
    return done < program.steps.size() && program.steps[done].fn == fn &&
           program.steps[done].slots[0] ==
               (done == 0 ? Operand::input(0) : Operand::step(done - 1));
  };
  for (const Fn fn : {Fn::mul, Fn::add})
    if (next_is(fn) && is_by_column(program.steps[done].slots[1]))
      rescaling.factor_and_shift.at(fn == Fn::mul ? 0 : 1) = program.steps[done++].slots[1];
  if (next_is(Fn::relu)) {
    rescaling.floor = 0;
    ++done;
  }
  return done == program.steps.size() && program.results == std::vector{static_cast<int>(done) - 1}
             ? std::optional(rescaling)
             : std::nullopt;
}

class RequantizeKernel final : public Kernel {
 public:
  RequantizeKernel(const Problem& problem, Nest nest, const Rescaling& rescaling)
      : nest_(std::move(nest)),
        tiling_(nest_, 8192),
        operands_(rescaling.factor_and_shift),
        bounds_(problem.outputs[0].type == DataType::s8
                    ? std::array{std::max(rescaling.floor, -128.0F), 127.0F}
                    : std::array{0.0F, 255.0F}),
        rows_(TENON_BUILD_FOR(problem.target.isa, find_requantize)(problem.inputs[0].type)),
        threads_(tiling_.threads_for(1, problem.target.threads)) {
    traits_.implementation = cat("simd:requantize:", problem.target.isa);
    traits_.overwritable = {0};
  }

  void run(const Arguments& arguments) const override {
    tiling_.for_each(std::min(threads_, arguments.threads), [&](const Corner& corner, Extent extent,
                                                                int /*thread*/) {
      alignas(64) std::array<std::array<float, widest>, 2> literals;
      const auto tile_of = [&](size_t i) -> Tile {
        if (operands_[i].kind == Operand::Kind::literal) {
          literals[i].fill(operands_[i].literal());
          return {literals[i].data(), 0, 0};
        }
        const Block block = nest_.block(nest_.stream_of(operands_[i]), arguments, corner);
        return {static_cast<float*>(block.base) + block.offset, 0};
      };
      rows_(nest_.block(nest_.streams[0], arguments, corner),
            nest_.block(nest_.streams[1], arguments, corner), {tile_of(0), tile_of(1)}, bounds_,
            extent);
    });
  }

 private:
  Nest nest_;
  Tiling tiling_;
  std::array<Operand, 2> operands_;
  std::array<float, 2> bounds_;
  decltype(HWY_STATIC_DISPATCH(find_requantize)({})) rows_;
  int threads_;
};

}  // namespace

Offer requantize(const Problem& problem) {
  Nest nest = eltwise_nest(problem);
  const std::optional<Rescaling> rescaling = as_rescaling(problem.as<ir::Eltwise>().steps, nest);
  const auto is_run_of_bytes = [](const Stream& stream) {
    return (stream.type == DataType::s8 || stream.type == DataType::u8) &&
           stream.column_stride() == 1;
  };
  if (!rescaling || !is_run_of_bytes(nest.streams[0]) || !is_run_of_bytes(nest.streams[1]))
    return refuse("it does not just rescale bytes");
  if (nest.columns() % (4 * widest) != 0) return refuse("its rows are not whole cache lines");
  return offer<RequantizeKernel>(problem, std::move(nest), *rescaling);
}

}  // namespace tenon::kernels::simd
#endif
