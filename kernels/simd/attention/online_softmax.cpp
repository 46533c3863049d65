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
template <size_t count>
HWY_INLINE Vecs<count> weights_of(const Vecs<count>& x, Vec top) {
  return exp2_of(each<count>([&](auto i) TENON_VECTOR_LAMBDA {
    return at_least((x[i] - top) * splat(std::numbers::log2e_v<float>), splat(vanishing_exponent));
  }));
}

// Turns a row of products into scores, in whole vectors, and returns the largest. NaN may get lost
// from that. It reaches the result through its own weight.
template <bool masked>
HWY_INLINE float score_row(float* products, ScoreRow row, Vec scale, float top_so_far) {
  const auto score = [&](int64_t column, auto... count) TENON_VECTOR_LAMBDA {
    Vec x = hn::LoadU(floats, products + column);
    x = masked ? hn::MulAdd(x, scale, load_as<Codec<DataType::f32>>(row.mask + column, count...))
               : x * scale;
    if constexpr (sizeof...(count) > 0)
      x = hn::IfThenElse(hn::FirstN(floats, count...), x, splat(-infinity));
    hn::StoreU(x, floats, products + column);
    return x;
  };
  Vec top = splat(top_so_far);
  int64_t column = 0;
  for (; column + (4 * lanes) <= row.visible; column += 4 * lanes) {
    const Vec first = hn::Max(score(column), score(column + lanes));
    const Vec second = hn::Max(score(column + (2 * lanes)), score(column + (3 * lanes)));
    top = hn::Max(hn::Max(first, second), top);
  }
  for (; column + lanes <= row.visible; column += lanes) top = hn::Max(score(column), top);
  if (column < row.visible) top = hn::Max(score(column, row.visible - column), top);
  return hn::ReduceMax(floats, top);
}

// Turns a row of scores into weights, and returns their sum.
template <class C>
HWY_INLINE float weigh_row(float* scores, int64_t visible, int64_t columns, Vec top) {
  auto* weights = reinterpret_cast<C::Raw*>(scores);
  const auto store = [&](Vec weight, int64_t column) TENON_VECTOR_LAMBDA {
    hn::StoreU(C::encode(weight), Lanes<typename C::Raw>(), weights + column);
  };
  Vec sum = hn::Zero(floats);
  int64_t column = 0;
  const auto weigh_vectors = [&]<int count>() TENON_VECTOR_LAMBDA {
    for (; column + ((count - 1) * lanes) < visible; column += count * lanes) {
      const auto load = [&](auto i) TENON_VECTOR_LAMBDA {
        return hn::LoadU(floats, scores + column + (i * lanes));
      };
      const Vecs<count> x = weights_of(each<count>(load), top);
      unrolled<count>([&](auto i) TENON_VECTOR_LAMBDA {
        sum = sum + x[i];
        store(x[i], column + (i * lanes));
      });
    }
  };
  weigh_vectors.template operator()<4>();
  weigh_vectors.template operator()<1>();
  for (; column < columns; column += lanes) store(hn::Zero(floats), column);
  return hn::ReduceSum(floats, sum);
}

template <class C, bool masked>
void weigh_rows(const SoftmaxStep& step) {
  // The rows' tops come first, all together, so that their latencies overlap.
  for (size_t row = 0; row < step.rows.size(); ++row) {
    RunningSoftmax& state = step.states[row];
    const float top =
        score_row<masked>(step.products.row(row), step.rows[row], splat(step.scale), state.top);
    const float old_top = std::exchange(state.top, top);
    if (state.sum == 0 || top == old_top) continue;
    const Vec shrink = weights_of<1>({splat(old_top)}, splat(top))[0];
    state.sum *= hn::GetLane(shrink);
    for (float *sums = step.sums.row(row), *end = step.sums.row(row + 1); sums != end;
         sums += lanes)
      hn::StoreU(hn::LoadU(floats, sums) * shrink, floats, sums);
  }
  for (size_t row = 0; row < step.rows.size(); ++row)
    step.states[row].sum += weigh_row<C>(step.products.row(row), step.rows[row].visible,
                                         step.columns, splat(step.states[row].top));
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
