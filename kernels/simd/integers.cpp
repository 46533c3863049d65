// Sums, differences and comparisons of s32, which f32 would round.

#include <algorithm>

#include "interface/text.hpp"
#include "kernels/simd/candidates.hpp"
#include "kernels/simd/tiling.hpp"

#define TENON_UNUSED_TARGETS (HWY_AVX3_DL | HWY_AVX3_ZEN4)
#include "kernels/simd/dispatch.hpp"

#define HWY_TARGET_INCLUDE "kernels/simd/integers.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::simd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<int32_t, 16> ints;
constexpr int64_t lanes = hn::MaxLanes(ints);
using Ints = hn::Vec<decltype(ints)>;

// A block without memory is a coordinate.
HWY_INLINE Ints load(const Block& block, int64_t row, int64_t column, int64_t count) {
  const int64_t stride = block.column_stride;
  const int64_t first = block.offset + (row * block.row_stride) + (column * stride);
  const Ints steps = hn::Iota(ints, 0) * hn::Set(ints, static_cast<int32_t>(stride));
  if (block.base == nullptr) return steps + hn::Set(ints, static_cast<int32_t>(first));
  const int32_t* from = static_cast<const int32_t*>(block.base) + first;
  if (stride <= 1) return stride == 0 ? hn::Set(ints, *from) : hn::LoadN(ints, from, count);
  std::array<int32_t, lanes> gathered{};
  for (int64_t i = 0; i < count; ++i) gathered[i] = from[i * stride];
  return hn::LoadU(ints, gathered.data());
}

template <class V>
HWY_INLINE void store(V values, const Block& block, int64_t row, int64_t column, int64_t count) {
  const hn::Rebind<hn::TFromV<V>, decltype(ints)> tag;
  auto* to = static_cast<hn::TFromV<V>*>(block.base) + block.offset + (row * block.row_stride) +
             (column * block.column_stride);
  if (block.column_stride == 1) return hn::StoreN(values, tag, to, count);
  std::array<hn::TFromV<V>, lanes> scattered;
  hn::StoreU(values, tag, scattered.data());
  for (int64_t i = 0; i < count; ++i) to[i * block.column_stride] = scattered[i];
}

}  // namespace

void combine_integers(ir::Fn fn, Block out, Block left, Block right, Extent extent) {
  for (int64_t row = 0; row < extent.rows; ++row) {
    for (int64_t column = 0; column < extent.columns; column += lanes) {
      const int64_t count = std::min(lanes, extent.columns - column);
      const Ints a = load(left, row, column, count);
      const Ints b = load(right, row, column, count);
      if (fn == ir::Fn::greater_equal)
        store(hn::DemoteTo(hn::Rebind<uint8_t, decltype(ints)>(),
                           hn::IfThenZeroElse(a < b, hn::Set(ints, 1))),
              out, row, column, count);
      else
        store(fn == ir::Fn::add ? hn::SaturatedAdd(a, b) : hn::SaturatedSub(a, b), out, row, column,
              count);
    }
  }
}

}  // namespace tenon::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels::simd {
namespace {

class IntegerKernel final : public Kernel {
 public:
  IntegerKernel(const Problem& problem, Nest nest)
      : step_(problem.as<ir::Eltwise>().steps.steps[0]),
        nest_(std::move(nest)),
        tiling_(nest_, 4096),
        combine_(TENON_BUILD_FOR(problem.target.isa, combine_integers)) {
    traits_.implementation = cat("simd:integers:", problem.target.isa);
  }

  void run(const Arguments& arguments) const override {
    tiling_.for_each(tiling_.threads_for(1, arguments.threads),
                     [&](const Corner& corner, Extent extent, int) {
                       const auto operand = [&](ir::Operand wanted) {
                         return nest_.block(nest_.stream_of(wanted), arguments, corner);
                       };
                       combine_(step_.fn, nest_.block(nest_.streams[0], arguments, corner),
                                operand(step_.slots[0]), operand(step_.slots[1]), extent);
                     });
  }

 private:
  ir::Step step_;
  Nest nest_;
  Tiling tiling_;
  decltype(&HWY_STATIC_DISPATCH(combine_integers)) combine_;
};

}  // namespace

Offer integers(const Problem& problem) {
  const ir::Program& program = problem.as<ir::Eltwise>().steps;
  const ir::Step& step = program.steps[0];
  const auto is_integer = [&](ir::Operand operand) {
    return operand.kind == ir::Operand::Kind::coordinate ||
           (operand.kind == ir::Operand::Kind::input &&
            problem.inputs[operand.index].type == DataType::s32);
  };
  const bool fits =
      step.fn == ir::Fn::add || step.fn == ir::Fn::sub
          ? problem.outputs[0].type == DataType::s32
          : step.fn == ir::Fn::greater_equal && problem.outputs[0].type == DataType::boolean;
  if (program.steps.size() != 1 || problem.outputs.size() != 1 || !fits ||
      !std::ranges::all_of(step.operands(), is_integer))
    return refuse("it is not one sum, difference or comparison of s32");
  return offer<IntegerKernel>(problem, eltwise_nest(problem));
}

}  // namespace tenon::kernels::simd
#endif
