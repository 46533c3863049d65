#pragma once

#include <random>

#include "interface/dims.hpp"
#include "tenon/builder.hpp"

namespace tenon::test::generator {

using enum DataType;
using enum OpKind;
using Tensor = LogicalTensor;

inline int64_t rank(const Tensor& x) { return rank_of(*x.shape); }
inline int64_t elements(const Tensor& x) { return element_count(*x.shape); }
inline bool is_float(DataType type) { return type == f32 || type == bf16 || type == f16; }
/// Whether the op's first input may have the type.
bool takes(OpKind kind, DataType type);

/// One way to read a shape as an image.
struct Image {
  bool channels_last;
  int64_t batch;
  Dims space;
  int64_t channels;

  Attribute format() const { return attr::data_format(channels_last ? "NXC" : "NCX"); }
  Dims shape() const;
};

/// A graph in the making, with the seeded choices that its parts share.
class Draft : public Builder {
 public:
  explicit Draft(unsigned seed);

  int64_t below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }
  bool one_in(int64_t odds) { return below(odds) == 0; }
  /// Whether to leave the usual form of an idiom here, which makes a near miss. Some graphs never
  /// do, as a long idiom would otherwise seldom be whole.
  bool strays(int64_t odds) { return !plain_ && one_in(odds); }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(std::ssize(choices))];
  }

  /// Above this, a value is only made smaller. A few graphs are large enough for several threads
  /// and cache blocks.
  int64_t most_elements() const { return large_ ? 24000 : 3000; }
  int64_t extent();
  Dims any_shape();
  /// Halves the longest axes until there are at most so many elements.
  static Dims within(int64_t limit, Dims shape);
  int64_t axis_of(const Tensor& x) { return below(rank(x)) - (one_in(2) ? rank(x) : 0); }
  int64_t divisor_of(int64_t number);
  Dims shuffled_axes(int64_t rank);
  /// Mostly row-major; else with the axes in any order, or gaps between them, or both.
  Dims strides_for(const Dims& shape);
  /// A shape that broadcasts to this one.
  Dims narrower(const Dims& shape);
  Image as_image(const Tensor& x);

  /// A new input or constant.
  Tensor fresh(DataType type, const Dims& shape) { return leaf(type, shape, one_in(2)); }
  /// The same, but seldom other than constant, and at times one that an earlier op has too.
  Tensor weights(DataType type, const Dims& shape);
  Tensor variable(DataType type, const Dims& shape) { return leaf(type, shape, strays(20)); }
  std::optional<Tensor> maybe_bias(DataType type, int64_t channels);
  /// A float or boolean scalar that is part of the graph.
  Tensor number(DataType type, float value) { return op(Constant, {}, {attr::value(value)}, type); }
  /// An earlier value or a new input that broadcasts with `x`.
  Tensor partner_of(const Tensor& x);

  /// The first input, and what each move gave.
  std::vector<Tensor> values;

 private:
  Tensor leaf(DataType type, const Dims& shape, bool is_constant);

  std::mt19937 random_;
  std::vector<Tensor> weights_;
  bool plain_;
  bool large_;
};

}  // namespace tenon::test::generator
