#pragma once

#include <mutex>
#include <span>
#include <string>
#include <vector>

#include <oneapi/dnnl/dnnl.hpp>

#include "kernels/problem.hpp"

namespace tenon::kernels::onednn {

using Desc = dnnl::memory::desc;

const dnnl::engine& engine();

dnnl::memory::data_type to_dnnl(DataType type);
/// Unit axes get the strides that they would have without gaps, which oneDNN looks for.
Desc describe(const Layout& layout);
/// Leaves the layout to the primitive.
Desc describe_any(DataType type, const Dims& shape);
/// The same tensor with its last axis second, as oneDNN wants images.
Layout channels_second(const Layout& image);

/// With a scratchpad that we supply, and the target's fpmath mode.
dnnl::primitive_attr attributes_for(const Target& target);
/// Whether there is an implementation, and it is not one of oneDNN's reference loops.
bool is_optimized(const dnnl::primitive_desc_base& descriptor);

/// A primitive that takes plain addresses, and that many threads may run at once.
class Primitive {
 public:
  struct Argument {
    int role;  ///< Such as DNNL_ARG_SRC.
    Desc desc;
  };

  Primitive(const dnnl::primitive_desc_base& descriptor, std::vector<Argument> arguments);

  const std::string& implementation() const { return implementation_; }
  size_t scratchpad_bytes() const { return arguments_.back().desc.get_size(); }
  /// Takes one address for each argument.
  void run(std::span<void* const> addresses, void* scratchpad) const;

 private:
  // oneDNN wants a memory object around each address. Sets of them are reused from run to run.
  struct Memories {
    std::vector<dnnl::memory> objects;
    std::vector<dnnl_exec_arg_t> arguments;
  };
  Memories take_memories() const;

  dnnl::primitive primitive_;
  std::string implementation_;
  std::vector<Argument> arguments_;
  mutable std::mutex mutex_;
  mutable std::vector<Memories> idle_;
};

/// A kernel that copies between two of oneDNN's layouts.
std::shared_ptr<const Kernel> reorder_kernel(const Desc& from, const Desc& to);
/// A request to get an input, which oneDNN sees as `from`, in the layout that a primitive chose.
Packing packing(size_t input, const Desc& from, const Desc& to);

/// Calls a candidate with the target's threads in force, and turns oneDNN's errors into refusals.
Offer guarded(const Problem& problem, Offer (*candidate)(const Problem&));

}  // namespace tenon::kernels::onednn
