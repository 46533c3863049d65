#include "kernels/simd/attention/online_softmax.hpp"

#include <algorithm>

#define TENON_UNUSED_TARGETS HWY_AVX3_DL
#include "kernels/simd/dispatch.hpp"

#define HWY_TARGET_INCLUDE "kernels/simd/attention/online_softmax.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/codecs-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::simd::HWY_NAMESPACE {
namespace {

// exp(x - top). The difference comes first, as the lowest float times log2(e) would overflow.
HWY_INLINE Vec weight_of(Vec x, Vec top) {
  return exp2(at_least((x - top) * splat(std::numbers::log2e_v<float>), splat(-200)));
}

template <bool masked>
struct Scores {
  const float* products;
  const float* mask;
  Vec scale;

  HWY_INLINE Vec at(int64_t column) const {
    const Vec product = hn::LoadU(floats, products + column);
    return masked ? hn::MulAdd(product, scale, hn::LoadU(floats, mask + column)) : product * scale;
  }

  HWY_INLINE Vec first_at(int64_t column, int64_t count) const {
    const Vec product = hn::LoadU(floats, products + column);
    const Vec score = masked ? hn::MulAdd(product, scale, hn::LoadN(floats, mask + column, count))
                             : product * scale;
    return hn::IfThenElse(hn::FirstN(floats, count), score, splat(-infinity));
  }

  // NaN may get lost here. It reaches the result through its own weight.
  HWY_INLINE float top(int64_t visible, float so_far) const {
    Vec even = splat(so_far);
    Vec odd = even;
    int64_t column = 0;
    for (; column + (2 * lanes) <= visible; column += 2 * lanes) {
      even = hn::Max(at(column), even);
      odd = hn::Max(at(column + lanes), odd);
    }
    for (; column < visible; column += lanes)
      even = hn::Max(first_at(column, std::min(lanes, visible - column)), even);
    return hn::ReduceMax(floats, hn::Max(even, odd));
  }
};

template <class C, bool masked>
void weigh_rows(const SoftmaxStep& step) {
  const Lanes<typename C::Raw> raw;
  const auto scores_of = [&](size_t row) TENON_VECTOR_LAMBDA {
    return Scores<masked>{step.products.row(row), step.rows[row].mask, splat(step.scale)};
  };
  // The rows' tops come first, all together, so that their latencies overlap.
  for (size_t row = 0; row < step.rows.size(); ++row) {
    RunningSoftmax& state = step.states[row];
    const float top = scores_of(row).top(step.rows[row].visible, state.top);
    const Vec shrink = weight_of(splat(state.top), splat(top));
    state = {top, state.sum * hn::GetLane(shrink)};
    for (float *sums = step.sums.row(row), *end = step.sums.row(row + 1); sums != end;
         sums += lanes)
      hn::StoreU(hn::LoadU(floats, sums) * shrink, floats, sums);
  }
  for (size_t row = 0; row < step.rows.size(); ++row) {
    const Scores<masked> scores = scores_of(row);
    const int64_t visible = step.rows[row].visible;
    const int64_t columns = step.columns;
    const Vec top = splat(step.states[row].top);
    auto* weights = reinterpret_cast<C::Raw*>(step.products.row(row));
    Vec sum = hn::Zero(floats);
    int64_t column = 0;
    HWY_UNROLL(2)
    for (; column + lanes <= visible; column += lanes) {
      const Vec weight = weight_of(scores.at(column), top);
      sum = sum + weight;
      hn::StoreU(C::encode(weight), raw, weights + column);
    }
    for (; column < columns; column += lanes) {
      const Vec weight = column < visible
                             ? weight_of(scores.first_at(column, visible - column), top)
                             : hn::Zero(floats);
      sum = sum + weight;
      hn::StoreU(C::encode(weight), raw, weights + column);
    }
    step.states[row].sum += hn::ReduceSum(floats, sum);
  }
}

template <DataType type>
void weigh(const SoftmaxStep& step) {
  (step.rows[0].mask != nullptr ? weigh_rows<Codec<type>, true>
                                : weigh_rows<Codec<type>, false>)(step);
}

}  // namespace

SoftmaxFunction find_softmax(DataType weights) {
  return weights == DataType::bf16 ? weigh<DataType::bf16> : weigh<DataType::f32>;
}

}  // namespace tenon::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels::simd {

SoftmaxFunction softmax_function(Isa isa, DataType weights) {
  return TENON_BUILD_FOR(isa, find_softmax)(weights);
}

}  // namespace tenon::kernels::simd
#endif
