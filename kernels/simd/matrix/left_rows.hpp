#pragma once

#include <memory>

#include "kernels/problem.hpp"
#include "kernels/simd/matrix/gemm.hpp"

namespace tenon::kernels::simd {

struct Range {
  int64_t begin;
  int64_t end;
  int64_t size() const { return end - begin; }
};

/// Part `index` of `count` nearly equal ones.
inline Range share(int64_t total, int64_t index, int64_t count) {
  return count == 1 ? Range{0, total} : Range{total * index / count, total * (index + 1) / count};
}

/// The left sides of a batch of products, as rows of words.
class LeftRows {
 public:
  LeftRows() = default;
  LeftRows(const LeftRows&) = delete;
  LeftRows& operator=(const LeftRows&) = delete;
  virtual ~LeftRows() = default;

  /// Whether `fetch` needs a buffer.
  virtual bool copies() const = 0;
  /// Some words of some rows: where they lie, or else gathered into `buffer` with rows `stride`
  /// apart.
  virtual Words fetch(const std::byte* input, int64_t batch, Range rows, Range words,
                      std::byte* buffer, int64_t stride) const = 0;
};

/// The rows of matrices [batch..., M, K]. The batch axes have a stride of 0 where they broadcast.
/// Signed bytes are made unsigned by adding 128.
std::unique_ptr<LeftRows> matrix_rows(const Layout& matrices);
/// For each place of a window, all that it covers of one group's channels. The groups are the
/// batch. Outside the image every byte is `padding`. Signed bytes are made unsigned by adding 128.
std::unique_ptr<LeftRows> window_rows(const Problem& convolution, std::byte padding);

/// Where the element at a row-major position lies.
int64_t offset_of(int64_t position, const Dims& shape, const Dims& strides);

}  // namespace tenon::kernels::simd
