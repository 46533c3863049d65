#pragma once

#include <memory>
#include <string>

#include "backend/graph.hpp"
#include "backend/kernel.hpp"

namespace tenon::kernels {

/// A tensor as a kernel sees it.
struct Layout {
  DataType type;
  Dims shape;
  Dims strides;

  static Layout dense(DataType type, const Dims& shape) {
    return {type, shape, dense_strides(shape)};
  }
  int64_t rank() const { return rank_of(shape); }
  int64_t elements() const { return element_count(shape); }
  size_t bytes() const { return bytes_of(type, span_of(shape, strides)); }
  bool is_dense() const { return tenon::is_dense(shape, strides); }
  bool same_as(const Layout& other) const {
    return type == other.type && shape == other.shape &&
           same_strides(shape, strides, other.strides);
  }
};

/// An op that needs a kernel.
struct Problem {
  Problem(const ir::Graph& graph, const ir::Node& node, const Target& target);
  Problem(ir::Operation op, std::vector<Layout> inputs, std::vector<Layout> outputs,
          const Target& target);

  template <class Op>
  const Op& as() const {
    return std::get<Op>(op);
  }

  ir::Operation op;
  std::vector<Layout> inputs;
  std::vector<Layout> outputs;
  std::vector<bool> constant;  ///< For each input.
  Target target;
};

/// A candidate's kernel, or why it has none.
struct Offer {
  std::shared_ptr<const Kernel> kernel;
  std::string refusal = {};
};

inline Offer refuse(std::string reason) { return {nullptr, std::move(reason)}; }

template <class K, class... Args>
Offer offer(Args&&... args) {
  return {std::make_shared<K>(std::forward<Args>(args)...)};
}

}  // namespace tenon::kernels
