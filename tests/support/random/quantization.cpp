// Moves between real values and codes, and the products that may work on the codes.

#include <array>

#include "tests/support/random/moves.hpp"

namespace tenon::test::generator {
namespace {

// How one scale and zero point bring values of about 1 into a type.
struct Coding {
  DataType type;
  float scale;
  int64_t zero;
};

Coding coding_for(Draft& d, DataType type) {
  const float sign = d.strays(10) ? -1 : 1;
  if (type != u8 && type != s8)
    return {type, sign * (bits_of(type) > 8 ? 1e-4F : 0.5F),
            bits_of(type) > 8 && d.strays(5) ? 3 : 0};
  return {type, sign * d.pick({0.02F, 0.013F}), (type == u8 ? 128 : 0) + d.pick({0, 0, 3, -20})};
}

Tensor encode(Draft& d, const Tensor& x, const Coding& coding) {
  return d.quantize(x, coding.type, coding.scale, coding.zero);
}
Tensor decode(Draft& d, const Tensor& x, const Coding& coding) {
  return d.dequantize(x, coding.scale, coding.zero);
}

Tensor with_attributes(Draft& d, const Tensor& codes, int64_t axis) {
  const bool per_channel = rank(codes) > 0 && (*codes.shape)[axis] > 0 && d.one_in(2);
  const Coding coding = coding_for(d, codes.type);
  std::vector<float> scales;
  Dims zeros;
  const bool varying_zeros = (codes.type == u8 || codes.type == s8) && d.strays(4);
  for (int64_t i = 0; i < (per_channel ? (*codes.shape)[axis] : 1); ++i) {
    scales.push_back(coding.scale * d.pick({1.0F, 0.5F, 0.75F}));
    zeros.push_back(coding.zero + (varying_zeros ? d.below(5) : 0));
  }
  return d.op(Dequantize, {codes},
              {attr::qtype(per_channel ? "per_channel" : "per_tensor"), attr::axis(axis),
               attr::scales(scales), attr::zps(zeros)});
}

Tensor with_tensors(Draft& d, const Tensor& codes, DataType type, int64_t axis) {
  const Dims& shape = *codes.shape;
  Attributes attributes{attr::axis(axis)};
  Dims parameters{1};
  if (!shape.empty() && d.one_in(2)) {
    Dims group(shape.size(), 1);
    const int64_t across = (axis + 1) % rank(codes);
    const int64_t grouped = d.strays(4) ? d.below(rank(codes)) : across;
    const int64_t size = d.pick({8, 16, 32, 32});
    group[grouped] = shape[grouped] % size == 0 ? size : d.divisor_of(shape[grouped]);
    (parameters = shape)[grouped] /= group[grouped];
    attributes.set(attr::qtype("per_group")).set(attr::group_shape(group));
  } else if (!shape.empty() && d.one_in(2)) {
    parameters = {shape[axis]};
    attributes.set(attr::qtype("per_channel"));
  }
  std::vector inputs{codes, d.weights(type, parameters)};
  if (d.one_in(2))
    inputs.push_back(
        d.weights(d.pick({bits_of(codes.type) > 8 ? s8 : codes.type, u8, s32}), parameters));
  return d.op(DynamicDequantize, inputs, attributes);
}

Tensor real_values(Draft& d, const Tensor& codes, DataType type, int64_t axis) {
  if (rank(codes) > 0 && d.strays(6)) axis = d.below(rank(codes));
  const bool dynamic =
      takes(DynamicDequantize, codes.type) && (!takes(Dequantize, codes.type) || d.one_in(3));
  const Tensor y = dynamic ? with_tensors(d, codes, d.one_in(2) ? type : f32, axis)
                           : with_attributes(d, codes, axis);
  return y.type == type ? y : d.cast(y, type);
}

Tensor dequantize(Draft& d, const Tensor& x) {
  if (!takes(Dequantize, x.type) && !takes(DynamicDequantize, x.type)) return x;
  return real_values(d, x, d.pick({f32, f32, f32, bf16}), d.below(std::max<int64_t>(rank(x), 1)));
}

Tensor quantize(Draft& d, const Tensor& x) {
  const DataType type = d.pick({u8, u8, s8, s8, s16, s32, f8_e4m3, f8_e5m2});
  if (!takes(DynamicDequantize, type) || !d.one_in(3)) return encode(d, x, coding_for(d, type));
  const bool per_channel = rank(x) > 0 && d.one_in(2);
  const int64_t axis = per_channel ? d.below(rank(x)) : 0;
  const Dims shape{per_channel ? (*x.shape)[axis] : 1};
  const Attributes attributes{attr::qtype(per_channel ? "per_channel" : "per_tensor"),
                              attr::axis(axis)};
  std::vector inputs{d.tanh(x), d.weights(f32, shape), d.weights(type == u8 ? u8 : s8, shape)};
  inputs[0] = d.op(DynamicQuantize, inputs, attributes, type);
  return d.one_in(2) ? inputs[0] : d.op(DynamicDequantize, inputs, attributes);
}

Tensor add_codes(Draft& d, const Tensor& x) {
  return d.add(x, dequantized(d, x.type, d.narrower(*x.shape), 0));
}

// Codes for the next op: of `x` if it fits, or new ones.
Tensor codes_of(Draft& d, const Tensor& x, bool fits, const Coding& coding, const Dims& otherwise) {
  if (!fits) return d.variable(coding.type, Draft::within(d.most_elements() / 2, otherwise));
  return d.one_in(3) ? d.variable(coding.type, *x.shape) : encode(d, x, coding);
}

Tensor image_codes(Draft& d, const Tensor& x, const Coding& coding) {
  return codes_of(d, x, has_windows(x), coding,
                  {1 + d.below(2), 1 + d.below(17), 1 + d.below(9), 1 + d.below(33)});
}

Tensor weights_like(Draft& d, const Coding& source, const Dims& shape, int64_t axis) {
  if (d.strays(4)) return dequantized(d, f32, shape, axis);
  if (source.type != s16 && d.one_in(2)) return d.dequantize(d.weights(s8, shape), 0.002F);
  return real_values(d, d.weights(source.type == s16 ? s16 : s8, shape), f32, axis);
}

std::optional<Tensor> bias_of(Draft& d, int64_t outputs) {
  return d.one_in(4) ? d.dequantize(d.weights(s32, {outputs}), 1e-4F) : d.maybe_bias(f32, outputs);
}

Tensor finished(Draft& d, Tensor y) {
  if (d.one_in(4)) y = add_codes(d, y);
  if (d.one_in(2)) y = epilogue(d, y);
  return d.one_in(2) ? encode(d, y, coding_for(d, d.pick({u8, s8}))) : y;
}

Tensor integer_matmul(Draft& d, const Tensor& x) {
  const Coding coding = coding_for(d, d.pick({u8, u8, s8, s16}));
  const Tensor codes = codes_of(d, x, rank(x) > 1 && elements(x) < 300 * x.shape->back(), coding,
                                {d.extent(), d.extent()});
  const Tensor rows =
      d.strays(4) ? real_values(d, codes, f32, rank(codes) - 2) : decode(d, codes, coding);
  const int64_t columns = 1 + d.below(d.pick({8, 70}));
  const bool transposed = d.one_in(3);
  const Dims batch = d.one_in(5) ? d.narrower(slice(*codes.shape, 0, -2)) : Dims{};
  const Dims shape = joined(
      batch, transposed ? Dims{columns, codes.shape->back()} : Dims{codes.shape->back(), columns});
  const Tensor weights = weights_like(d, coding, shape, rank_of(shape) - (transposed ? 2 : 1));
  return finished(d, d.matmul(rows, weights, bias_of(d, columns), {attr::transpose_b(transposed)}));
}

Tensor integer_convolution(Draft& d, const Tensor& x) {
  const Coding coding = coding_for(d, d.pick({u8, u8, s8, s16}));
  Tensor source = image_codes(d, x, coding);
  const Image image = d.as_image(source);
  const bool transposed = d.one_in(6) && elements(source) < d.most_elements() / 3;
  const Filter filter = filter_over(d, image, transposed, d.divisor_of(image.channels));
  if (d.one_in(4)) source = padded(d, source, image, static_cast<float>(coding.zero));
  source = decode(d, source, coding);
  if (d.one_in(6)) source = padded(d, source, image, 0);
  std::vector inputs{source, weights_like(d, coding, filter.weights, filter.output_axis)};
  if (const std::optional<Tensor> bias = bias_of(d, filter.outputs)) inputs.push_back(*bias);
  return finished(d, d.op(transposed ? ConvTranspose : Convolution, inputs, filter.attributes));
}

Tensor raw_sums(Draft& d, const Tensor& x) {
  if (is_float(x.type) || !has_windows(x)) return x;
  const Image image = d.as_image(x);
  const Filter filter = filter_over(d, image, false, d.divisor_of(image.channels));
  std::vector inputs{d.one_in(4) ? padded(d, x, image, 0) : x, d.fresh(s8, filter.weights)};
  if (d.one_in(2)) inputs.push_back(d.fresh(s32, {filter.outputs}));
  return d.op(Convolution, inputs, filter.attributes, s32);
}

Tensor integer_pool(Draft& d, const Tensor& x) {
  const Coding coding = coding_for(d, d.pick({u8, s8, s16}));
  const Tensor y = pool(d, decode(d, image_codes(d, x, coding), coding));
  return d.one_in(2) ? encode(d, y, coding) : finished(d, y);
}

Tensor integer_concat(Draft& d, const Tensor& x) {
  if (rank(x) == 0) return x;
  const Coding whole = coding_for(d, d.pick({u8, s8}));
  const Dims shape = d.one_in(2) ? *x.shape : Dims{1 + d.below(5), d.pick({64, 128})};
  std::vector<Tensor> parts;
  for (int64_t count = 2 + d.below(2); count > 0; --count) {
    const Coding own = d.one_in(2) ? whole : coding_for(d, d.pick({u8, s8}));
    parts.push_back(shape == x.shape && d.strays(4) ? x
                                                    : decode(d, d.variable(own.type, shape), own));
  }
  return encode(d, d.concat(parts, d.below(rank_of(shape))), whole);
}

}  // namespace

Tensor dequantized(Draft& d, DataType type, const Dims& shape, int64_t axis) {
  const DataType codes = d.pick({u8, s8, s8, s8, u4, u4, s4, s4, f8_e4m3, f8_e5m2});
  if (shape.size() < 2 || !d.one_in(5)) return real_values(d, d.weights(codes, shape), type, axis);
  // Through a view, which has to move in front of the Dequantize.
  if (d.one_in(2))
    return d.reshape(real_values(d, d.weights(codes, joined({1}, shape)), type, axis + 1), shape);
  const Dims order = d.shuffled_axes(rank_of(shape));
  return d.transpose(
      real_values(d, d.weights(codes, permuted(shape, inverse(order))), type, order[axis]), order);
}

std::span<const Move> quantization_moves() {
  static constexpr auto moves = std::to_array<Move>({
      {dequantize, Reorder, 14},
      {quantize, Quantize, 4},
      {add_codes, Tanh, 1},
      {integer_matmul, Quantize, 4},
      {integer_convolution, Quantize, 4},
      {raw_sums, Convolution, 10},
      {integer_pool, Quantize, 2},
      {integer_concat, Quantize, 2},
  });
  return moves;
}

}  // namespace tenon::test::generator
