#pragma once

#include <cstddef>
#include <unordered_map>
#include <vector>

#include "tenon/op.hpp"
#include "tenon/options.hpp"

namespace tenon {

/// A list of valid ops that agree with each other. They may be added in any order.
class TENON_API Graph {
 public:
  /// Throws, and changes nothing, if the op is invalid, repeats an op id, produces a tensor that
  /// has a producer, or contradicts an earlier description of a tensor.
  void add(Op op);

  /// In the order added.
  const std::vector<Op>& ops() const { return ops_; }
  /// Indices into `ops()`, with each op after those it depends on. Throws on a cycle.
  std::vector<std::size_t> running_order() const;

  /// All that the ops together say of a tensor.
  const LogicalTensor& tensor(Id id) const;
  /// The tensors that no op produces, in order of first use.
  std::vector<LogicalTensor> inputs() const;
  /// The results that no op uses, or that an End marks.
  std::vector<LogicalTensor> outputs() const;

  /// The lowest precision that f32 matrix products may use.
  FpMath fpmath = FpMath::strict;
  /// oneDNN Graph's leave to widen integer weights. Tenon needs none, and keeps it for dumps.
  bool fpmath_applies_to_int = false;

  bool operator==(const Graph& other) const;

 private:
  static constexpr std::size_t no_op = -1;
  struct Tensor {
    LogicalTensor description;
    std::size_t producer = no_op;
    bool used = false;
    bool ended = false;
  };

  std::vector<Op> ops_;
  std::unordered_map<Id, std::size_t> op_index_;
  std::unordered_map<Id, Tensor> tensors_;
};

/// Returns the graph with every shape filled in that follows from its inputs' shapes.
/// Throws if an op cannot take its inputs' shapes, or if a described shape is not the true one.
TENON_API Graph infer_shapes(const Graph& graph);

}  // namespace tenon
