#pragma once

#include <memory>

#include "kernels/simd/matrix/compressed_panel.hpp"
#include "kernels/simd/matrix/right_panels.hpp"

namespace tenon::kernels::simd {

/// The codes, scales and zeros of a CompressedMatmul, as packed panels. They stay as small as they
/// came, and one copy serves any number of rows.
class CompressedWeights {
 public:
  /// Why the weights cannot be packed, or nothing.
  static std::string refusal(const Problem& problem);

  CompressedWeights(const Problem& problem, int64_t panel_width);

  std::vector<Packing> packings(const Problem& problem) const;
  CompressedPanel panel(const Arguments& arguments, int64_t index) const;
  int64_t codes_per_word() const { return 32 / bits; }

  int bits;
  int64_t width;
  int64_t panels;
  int64_t groups;
  int64_t group_words;
  bool half_zeros;
  float code_offset;
};

/// Panels of f32, made block by block from packed weights.
std::unique_ptr<RightPanels> expanded_panels(const Problem& problem, const Gemm& gemm);
/// The same from the inputs as they lie, with any batch, groups and strides.
std::unique_ptr<RightPanels> dequantized_panels(const Problem& problem, const Gemm& gemm);

}  // namespace tenon::kernels::simd
