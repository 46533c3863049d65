#pragma once

#include <cstddef>
#include <functional>
#include <initializer_list>
#include <limits>
#include <map>
#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "tenon/logical_tensor.hpp"

namespace tenon {

/// Names a tensor by its id, or by a description, which `execute` then checks too.
struct TensorName {
  // NOLINTBEGIN(*-explicit-*)
  TensorName(Id id) : id(id) {}
  TensorName(const LogicalTensor& tensor) : id(tensor.id), description(&tensor) {}
  // NOLINTEND(*-explicit-*)

  Id id;
  const LogicalTensor* description = nullptr;
};

/// A tensor's memory: `{x, pointer}`, or `{x, container}`, whose size is then checked.
/// It borrows both the memory and the description.
struct Argument {
  static constexpr std::size_t unknown_size = std::numeric_limits<std::size_t>::max();

  template <class T>
  Argument(TensorName tensor, T* data, std::size_t bytes = unknown_size)
      : tensor(tensor), data(data), bytes(bytes), writable(!std::is_const_v<T>) {}

  template <std::ranges::contiguous_range Range>
    requires std::ranges::borrowed_range<Range>
  Argument(TensorName tensor, Range&& range)
      : Argument(tensor, std::ranges::data(range), std::span(range).size_bytes()) {}

  TensorName tensor;
  const void* data;
  std::size_t bytes;
  bool writable;
};

class ConstantStore;

/// Weights, and the packed forms that partitions make of them on first use. Packed forms are
/// shared by all shapes and partitions that can use them. Any number of threads may use it at once.
/// It borrows the memory, which must stay valid and unchanged while it is bound.
class TENON_API Constants {
 public:
  Constants(std::initializer_list<Argument> tensors = {});

  /// Binds a tensor. To change one, bind it again, even to the same address: it is then repacked.
  void bind(const Argument& tensor);
  /// Forgets a tensor, and frees its packed forms.
  void unbind(Id id);

  /// Has packed forms take their memory from `allocate`, which must align it to 64 bytes.
  void allocate_with(std::function<std::shared_ptr<std::byte>(std::size_t bytes)> allocate);
  std::size_t packed_bytes() const;
  /// Frees the packed forms. They are made again when needed.
  void clear_packed();

 private:
  friend class CompiledPartition;
  struct Delete {
    void operator()(ConstantStore* store) const;
  };
  std::unique_ptr<ConstantStore, Delete> store_;
};

/// An output that may be given the memory of an input, whose value is then lost.
struct InPlacePair {
  Id input;
  Id output;
  bool operator==(const InPlacePair&) const = default;
};

/// One of the kernels that an execution runs.
struct KernelInfo {
  std::string op;              ///< The internal op, such as `convolution`.
  std::string implementation;  ///< Such as `dnnl:brg_conv_fwd:avx512_core`.
  std::vector<Id> origins;     ///< The spec ops behind it.
  bool hoisted;                ///< Runs once for a `Constants`, not on each call.
};

/// A partition's code for one set of shapes and strides. It holds no weights. Copies are cheap.
class TENON_API CompiledPartition {
 public:
  /// The ports, in the partition's order, with full shapes and strides.
  const std::vector<LogicalTensor>& inputs() const;
  const std::vector<LogicalTensor>& outputs() const;
  /// The port with this id.
  const LogicalTensor& tensor(Id id) const;

  const std::vector<InPlacePair>& in_place_pairs() const;
  const std::vector<KernelInfo>& kernels() const;
  /// How much scratch `execute` needs, at any alignment.
  std::size_t scratch_bytes() const;

  /// The same code, which looks these inputs up in a `Constants` under other ids. So graphs that
  /// number their tensors differently can share weights, and one graph can run with many sets.
  CompiledPartition with_constant_names(const std::map<Id, Id>& names) const;

  /// Runs the partition. Many threads may at once.
  ///
  /// Each port needs an argument or a binding in `constants`; arguments for other tensors are
  /// ignored. A constant that is passed as an argument is read afresh. Without `scratch`, the
  /// calling thread's own is used, which lasts as long as the thread.
  void execute(std::span<const Argument> arguments, const Constants& constants = none(),
               std::span<std::byte> scratch = {}) const;
  void execute(std::initializer_list<Argument> arguments, const Constants& constants = none(),
               std::span<std::byte> scratch = {}) const {
    execute(std::span(arguments.begin(), arguments.size()), constants, scratch);
  }

  struct State;
  explicit CompiledPartition(std::shared_ptr<const State> state) : state_(std::move(state)) {}

 private:
  static const Constants& none();
  std::shared_ptr<const State> state_;
};

}  // namespace tenon
