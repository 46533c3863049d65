#pragma once

#include <span>

#include "tests/support/random/draft.hpp"

// To cover another op or idiom, write a move and list it in its family.
namespace tenon::test::generator {

struct Move {
  /// Adds an op or an idiom, and returns its result, or `x` if it cannot. An idiom that needs
  /// another shape than that of `x` takes a new input.
  Tensor (*make)(Draft&, const Tensor& x);
  /// It takes the types that this op does.
  OpKind like;
  int weight;
};

std::span<const Move> pointwise_moves();
std::span<const Move> movement_moves();
std::span<const Move> product_moves();
std::span<const Move> attention_moves();
std::span<const Move> image_moves();
std::span<const Move> convolution_moves();
std::span<const Move> normalization_moves();
std::span<const Move> quantization_moves();
std::span<const Move> recurrent_moves();

// The parts that families lend to each other.

Tensor unary(Draft& d, const Tensor& x);
/// Up to two ops of the kinds that follow a product. They keep its shape, unless the draft strays.
Tensor epilogue(Draft& d, Tensor x);
Tensor per_channel(Draft& d, const Tensor& x, const Image& image);
Tensor dropout(Draft& d, const Tensor& x);
Tensor sliced(Draft& d, const Tensor& x);
Tensor pool(Draft& d, const Tensor& x);
/// New codes, as real values of a type. Their scales mostly vary on `axis` or not at all.
Tensor dequantized(Draft& d, DataType type, const Dims& shape, int64_t axis);
/// Zeros or another value on the spatial axes, and on the others too if the draft strays.
Tensor padded(Draft& d, const Tensor& x, const Image& image, float value);

struct Sliding {
  Dims kernel;
  Attributes attributes;
};
bool has_windows(const Tensor& x);
Sliding window_over(Draft& d, const Image& image, bool dilated);

struct Filter {
  Dims weights;
  int64_t outputs;
  int64_t output_axis;  ///< Of the weights.
  Attributes attributes;
};
Filter filter_over(Draft& d, const Image& image, bool transposed, int64_t groups);

/// A new gradient for the result that the op would give.
Tensor gradient_of(Draft& d, OpKind kind, const std::vector<Tensor>& inputs,
                   const Attributes& attributes);

}  // namespace tenon::test::generator
