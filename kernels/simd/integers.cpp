// Single steps on s32 and s64, which f32 would round. Sums of s32 saturate, and s64 wraps.

#include <algorithm>

#include "interface/text.hpp"
#include "kernels/simd/candidates.hpp"
#include "kernels/simd/tiling.hpp"

#define TENON_UNUSED_TARGETS (HWY_AVX3_DL | HWY_AVX3_ZEN4)
#include "kernels/simd/dispatch.hpp"

#define HWY_TARGET_INCLUDE "kernels/simd/integers.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#ifndef TENON_SIMD_INTEGERS
#define TENON_SIMD_INTEGERS
namespace tenon::kernels::simd {

// A block without memory holds its own offsets: a coordinate, or with no strides, a literal.
struct TypedBlock : Block {
  DataType type;
};
using IntegerOperands = std::array<TypedBlock, 3>;

}  // namespace tenon::kernels::simd
#endif

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::simd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using ir::Fn;

// Rows go through buffers of this length, so that types and steps are chosen outside the loops.
constexpr int64_t chunk = 256;

template <class Visit>
HWY_INLINE void with_elements(const TypedBlock& block, const Visit& visit) {
  switch (block.type) {
    case DataType::s64: return visit(static_cast<int64_t*>(block.base));
    case DataType::s32: return visit(static_cast<int32_t*>(block.base));
    case DataType::s8: return visit(static_cast<int8_t*>(block.base));
    case DataType::f32: return visit(static_cast<float*>(block.base));
    default: return visit(static_cast<uint8_t*>(block.base));
  }
}

template <class From, class To>
HWY_INLINE void convert(const From* from, int64_t from_stride, To* to, int64_t to_stride,
                        int64_t count) {
  // NOLINTBEGIN(*-signed-char-misuse,cert-str34-c)
  if (from_stride == 1 && to_stride == 1) {
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) to[i] = static_cast<To>(from[i]);
  } else {
    for (int64_t i = 0; i < count; ++i) to[i * to_stride] = static_cast<To>(from[i * from_stride]);
  }
  // NOLINTEND(*-signed-char-misuse,cert-str34-c)
}

// The elements where they lie, if they are lanes already, or else in `buffer`.
template <class Lane>
const Lane* load(const TypedBlock& block, int64_t first, int64_t count, Lane* buffer) {
  const int64_t stride = block.column_stride;
  if (block.base == nullptr) {
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) buffer[i] = static_cast<Lane>(first + (i * stride));
    return buffer;
  }
  const Lane* result = buffer;
  with_elements(block, [&]<class T>(T* elements) HWY_ATTR {
    if (std::is_same_v<T, Lane> && stride == 1)
      result = reinterpret_cast<const Lane*>(elements + first);
    else if (stride == 0)
      std::fill_n(buffer, count, static_cast<Lane>(elements[first]));
    else
      convert(elements + first, stride, buffer, 1, count);
  });
  return result;
}

template <class V>
HWY_INLINE V compute(Fn fn, V a, V b, V c) {
  constexpr bool wraps = sizeof(hn::TFromV<V>) == 8;
  const hn::DFromV<V> tag;
  switch (fn) {
    case Fn::add: return wraps ? a + b : hn::SaturatedAdd(a, b);
    case Fn::sub: return wraps ? a - b : hn::SaturatedSub(a, b);
    case Fn::mul: return a * b;
    case Fn::max: return hn::Max(a, b);
    case Fn::min: return hn::Min(a, b);
    case Fn::relu: return hn::Max(a, hn::Zero(tag));
    case Fn::equal: return hn::IfThenElseZero(a == b, hn::Set(tag, 1));
    case Fn::greater: return hn::IfThenElseZero(a > b, hn::Set(tag, 1));
    case Fn::greater_equal: return hn::IfThenZeroElse(a < b, hn::Set(tag, 1));
    case Fn::select: return hn::IfThenElse(a == hn::Zero(tag), c, b);
    default: return a;
  }
}

template <class Lane>
void combine(Fn fn, const TypedBlock& out, const IntegerOperands& operands, Extent extent) {
  const hn::ScalableTag<Lane> tag;
  const auto lanes = static_cast<int64_t>(hn::Lanes(tag));
  const int arity = arity_of(fn);
  std::array<std::array<Lane, chunk>, 4> buffers;
  for (int64_t row = 0; row < extent.rows; ++row) {
    for (int64_t column = 0; column < extent.columns; column += chunk) {
      const int64_t count = std::min(chunk, extent.columns - column);
      const auto first = [&](const Block& block) {
        return block.offset + (row * block.row_stride) + (column * block.column_stride);
      };
      std::array<const Lane*, 3> in{};
      for (int i = 0; i < 3; ++i)
        in[i] = i < arity ? load(operands[i], first(operands[i]), count, buffers[i].data()) : in[0];
      Lane* results = buffers[3].data();
      for (int64_t i = 0; i < count; i += lanes) {
        const auto at = [&](const Lane* from) HWY_ATTR {
          return count - i >= lanes ? hn::LoadU(tag, from + i)
                                    : hn::LoadN(tag, from + i, count - i);
        };
        hn::StoreU(compute(fn, at(in[0]), at(in[1]), at(in[2])), tag, results + i);
      }
      with_elements(out, [&](auto* elements) HWY_ATTR {
        convert(results, 1, elements + first(out), out.column_stride, count);
      });
    }
  }
}

}  // namespace

auto find_integer_step(bool wide) { return wide ? combine<int64_t> : combine<int32_t>; }

}  // namespace tenon::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels::simd {
namespace {

using enum DataType;
using ir::Fn;
using Kind = ir::Operand::Kind;

bool has_s64(const Problem& problem) {
  return problem.outputs[0].type == s64 ||
         std::ranges::contains(problem.inputs, s64, &Layout::type);
}

class IntegerKernel final : public Kernel {
 public:
  explicit IntegerKernel(const Problem& problem)
      : step_(problem.as<ir::Eltwise>().steps.steps[0]),
        nest_(eltwise_nest(problem)),
        tiling_(nest_, 4096),
        combine_(TENON_BUILD_FOR(problem.target.isa, find_integer_step)(has_s64(problem))) {
    traits_.implementation = cat("simd:integers:", problem.target.isa);
  }

  void run(const Arguments& arguments) const override {
    const int threads = tiling_.threads_for(1, arguments.threads);
    tiling_.for_each(threads, [&](const Corner& corner, Extent extent, int /*thread*/) {
      const auto block = [&](const Stream& stream) {
        return TypedBlock{nest_.block(stream, arguments, corner), stream.type};
      };
      IntegerOperands operands{};
      std::ranges::transform(step_.operands(), operands.begin(), [&](ir::Operand operand) {
        return operand.kind == Kind::literal
                   ? TypedBlock{{nullptr, static_cast<int64_t>(operand.literal()), 0, 0}, s64}
                   : block(nest_.stream_of(operand));
      });
      combine_(step_.fn, block(nest_.streams[0]), operands, extent);
    });
  }

 private:
  ir::Step step_;
  Nest nest_;
  Tiling tiling_;
  void (*combine_)(Fn, const TypedBlock&, const IntegerOperands&, Extent);
};

bool gives(Fn fn, DataType result, bool wide) {
  switch (fn) {
    case Fn::equal:
    case Fn::greater:
    case Fn::greater_equal: return result == boolean;
    case Fn::copy: return wide && (result == s64 || result == f32);
    case Fn::mul: return result == s64;
    case Fn::add:
    case Fn::sub:
    case Fn::max:
    case Fn::min:
    case Fn::relu:
    case Fn::select: return result == (wide ? s64 : s32);
    default: return false;
  }
}

}  // namespace

Offer integers(const Problem& problem) {
  const ir::Program& program = problem.as<ir::Eltwise>().steps;
  const ir::Step& step = program.steps[0];
  const bool wide = has_s64(problem);
  const auto is_integer = [&](ir::Operand operand) {
    if (operand.kind == Kind::literal) return operand == ir::Operand(0);
    return operand.kind == Kind::coordinate ||
           std::ranges::contains(std::array{s64, s32, s8, u8, boolean},
                                 problem.inputs[operand.index].type);
  };
  if (program.steps.size() != 1 || problem.outputs.size() != 1 ||
      !gives(step.fn, problem.outputs[0].type, wide) ||
      !std::ranges::all_of(step.operands(), is_integer))
    return refuse("it is not one exact step on integers");
  return offer<IntegerKernel>(problem);
}

}  // namespace tenon::kernels::simd
#endif
