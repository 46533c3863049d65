#pragma once

#include "kernels/simd/matrix/right_panels.hpp"
#include "kernels/simd/matrix/unpacked_product.hpp"

namespace tenon::kernels::simd {

/// The keys or the values of an attention, as the right side of a product.
class Side {
 public:
  Side(const Problem& problem, size_t input);

  /// The number of the matrix that a position in the batch uses.
  int64_t matrix_at(int64_t position, const Dims& batch) const {
    return offset_of(position, batch, matrix_strides_);
  }
  bool is_shared_along(size_t axis) const { return matrix_strides_[axis] == 0; }

  bool multiplies_unpacked() const { return unpacked_ != nullptr; }
  /// `left` times a block of one matrix, read where it lies.
  void multiply_unpacked(const Arguments& arguments, int64_t matrix, Range depth, Range columns,
                         const Tile& left, int64_t rows, const Tile& result, bool adds) const;

  /// Allows `fetch` and `source`, for arithmetic in `type`.
  void use_panels(const Problem& problem, DataType type, const Gemm& gemm);
  Words fetch(const Arguments& arguments, int64_t matrix, int64_t panel, Range words,
              std::byte* buffer) const {
    return panels_->fetch(as_matmul(arguments), matrix, panel, words, buffer).words;
  }
  std::span<const std::byte> source(const Arguments& arguments, int64_t matrix, int64_t panel,
                                    Range words) const {
    return panels_->source(as_matmul(arguments), matrix, panel, words);
  }

 private:
  Arguments as_matmul(const Arguments& arguments) const {
    return {arguments.inputs.subspan(input_ - 1), {}, nullptr, 1};
  }

  size_t input_;
  Layout layout_;
  Dims batch_;
  Dims matrix_strides_;
  UnpackedFunction unpacked_ = nullptr;
  int64_t unpacked_stride_ = 0;
  std::unique_ptr<RightPanels> panels_;
};

}  // namespace tenon::kernels::simd
