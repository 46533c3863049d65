#pragma once

#include <memory>
#include <string>

#include "kernels/simd/matrix/right_panels.hpp"

namespace tenon::kernels::simd {

/// A batch of matrix products, which is what matmuls and convolutions come down to.
struct Product {
  std::string name;
  Gemm gemm;
  std::unique_ptr<LeftRows> left;
  std::unique_ptr<RightPanels> right;
  std::vector<Packing> packings = {};  ///< Apart from those of the right side.

  int64_t rows = 0;
  int64_t depth = 0;  ///< In words.
  int64_t columns = 0;
  /// Blocks of the depth start at multiples of this.
  int64_t depth_unit = 16;
  int64_t most_depth = 1024;  ///< Of a block.

  Dims batch = {};
  Dims right_strides = {};  ///< In matrices, for each batch axis.
  /// Whether the results lie side by side in the output, as groups do, or else one below the other.
  bool side_by_side = false;
};

inline int64_t words_in(DataType type, int64_t elements) {
  return ceil_div(elements * bits_of(type), 8 * word_bytes);
}

/// The product of an op's first input by matrices of the shape of its second.
Product matmul_product(const Problem& problem, std::string name, const Gemm& gemm,
                       std::unique_ptr<RightPanels> right);

/// A kernel that blocks the product for the caches, shares it among the threads, and applies the
/// op's epilogue to each block while it is warm.
Offer product_kernel(const Problem& problem, Product product);

}  // namespace tenon::kernels::simd
