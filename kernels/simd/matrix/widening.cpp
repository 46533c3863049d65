#include "kernels/simd/matrix/widening.hpp"

#include <utility>

#define TENON_UNUSED_TARGETS (HWY_AVX3 | HWY_AVX3_DL | HWY_AVX3_ZEN4)
#include "kernels/simd/dispatch.hpp"

#define HWY_TARGET_INCLUDE "kernels/simd/matrix/widening.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/codecs-inl.hpp"

// On both sides a word of bytes becomes two words: its even bytes, and then its odd ones.
HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::simd::HWY_NAMESPACE {

// `from` may be the second half of `to`.
void widen_row(const std::byte* from, int64_t words, std::byte* to) {
  const hn::Repartition<uint16_t, Floats> shorts;
  const hn::Rebind<uint8_t, decltype(shorts)> bytes;
  const auto* in = reinterpret_cast<const uint8_t*>(from);
  auto* out = reinterpret_cast<uint16_t*>(to);
  const auto widen = [&](auto codes) TENON_VECTOR_LAMBDA {
    return hn::Per4LaneBlockShuffle<3, 1, 2, 0>(hn::PromoteTo(shorts, codes));
  };
  constexpr int64_t step = 2 * lanes;
  const int64_t count = words * word_bytes;
  int64_t i = 0;
  for (; i + step <= count; i += step) hn::StoreU(widen(hn::LoadU(bytes, in + i)), shorts, out + i);
  if (i < count) hn::StoreN(widen(hn::LoadN(bytes, in + i, count - i)), shorts, out + i, count - i);
}

void widen_panel(Words from, int64_t depth, std::byte* to) {
  const hn::Repartition<int16_t, Floats> shorts;
  const hn::Repartition<int8_t, Floats> bytes;
  const auto* in = reinterpret_cast<const int8_t*>(from.data);
  auto* out = reinterpret_cast<int16_t*>(to);
  const int64_t width = from.stride / 2;
  for (int64_t word = 0; word < depth; ++word, in += from.stride, out += 2 * width) {
    for (int64_t i = 0; i < width; i += 2 * lanes) {
      const auto codes = hn::LoadU(bytes, in + (2 * i));
      hn::StoreU(hn::PromoteEvenTo(shorts, codes), shorts, out + i);
      hn::StoreU(hn::PromoteOddTo(shorts, codes), shorts, out + width + i);
    }
  }
}

}  // namespace tenon::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels::simd {
namespace {

constexpr int64_t least_rows = 16;
// Every few rows read the whole widened panel, so it has to stay in the L1 cache.
constexpr int64_t most_panel_bytes = int64_t{24} * 1024;

Range halved(Range words) { return {words.begin / 2, words.end / 2}; }

class WidenedRows final : public LeftRows {
 public:
  WidenedRows(std::unique_ptr<LeftRows> bytes, Isa isa)
      : bytes_(std::move(bytes)), widen_(TENON_BUILD_FOR(isa, widen_row)) {}

  bool copies() const override { return true; }

  Words fetch(const std::byte* input, int64_t batch, Range rows, Range words, std::byte* buffer,
              int64_t stride) const override {
    const Range narrow = halved(words);
    const Words from =
        bytes_->fetch(input, batch, rows, narrow, buffer + (narrow.size() * word_bytes), stride);
    for (int64_t row = 0; row < rows.size(); ++row)
      widen_(from.data + (row * from.stride), narrow.size(), buffer + (row * stride));
    return {buffer, stride};
  }

 private:
  std::unique_ptr<LeftRows> bytes_;
  void (*widen_)(const std::byte*, int64_t, std::byte*);
};

class WidenedPanels final : public RightPanels {
 public:
  /// `bytes` are packed beforehand, and so need no buffer.
  WidenedPanels(std::unique_ptr<RightPanels> bytes, Isa isa)
      : bytes_(std::move(bytes)), widen_(TENON_BUILD_FOR(isa, widen_panel)) {}

  std::vector<Packing> packings() const override { return bytes_->packings(); }
  bool copies() const override { return true; }

  Panel fetch(const Arguments& arguments, int64_t matrix, int64_t panel, Range words,
              std::byte* buffer) const override {
    const auto [from, start] = bytes_->fetch(arguments, matrix, panel, halved(words), nullptr);
    widen_(from, halved(words).size(), buffer);
    return {{buffer, from.stride}, start};
  }

  std::span<const std::byte> source(const Arguments& arguments, int64_t matrix, int64_t panel,
                                    Range words) const override {
    return bytes_->source(arguments, matrix, panel, halved(words));
  }

 private:
  std::unique_ptr<RightPanels> bytes_;
  void (*widen_)(Words, int64_t, std::byte*);
};

}  // namespace

void widen_if_faster(Product& product, Isa isa) {
  const Gemm gemm = widened_gemm_for(isa);
  if (gemm.multiply == nullptr || product.rows < least_rows || product.columns < gemm.lanes) return;
  product.gemm = gemm;
  product.left = std::make_unique<WidenedRows>(std::move(product.left), isa);
  product.right = std::make_unique<WidenedPanels>(std::move(product.right), isa);
  product.depth *= 2;
  product.most_depth = most_panel_bytes / (gemm.panel_width * word_bytes);
}

}  // namespace tenon::kernels::simd
#endif
