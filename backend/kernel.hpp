#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "tenon/options.hpp"

namespace tenon {

/// What a kernel is built for, apart from its op.
struct Target {
  int threads = 1;
  Isa isa = Isa::baseline;
  FpMath fpmath = FpMath::strict;
  bool int8_activations = false;
};

/// The memory for one run of a kernel.
struct Arguments {
  std::span<void* const> inputs;
  std::span<void* const> outputs;
  std::byte* scratchpad;
  int threads;  ///< At most the target's.

  template <class T>
  const T* input(size_t index) const {
    return static_cast<const T*>(inputs[index]);
  }
  template <class T>
  T* output(size_t index = 0) const {
    return static_cast<T*>(outputs[index]);
  }
};

class Kernel;

/// A kernel's request to get one of its inputs in another form.
struct Packing {
  size_t input;
  /// Names the form. Equal recipes make equal bytes from equal inputs.
  std::string recipe;
  size_t bytes;
  std::shared_ptr<const Kernel> packer;
};

/// Code for one op with fixed shapes and strides. It holds no tensor data, and many threads may
/// run it at once.
class Kernel {
 public:
  struct Traits {
    std::string implementation;
    size_t scratchpad_bytes = 0;
    /// Inputs whose memory the first output may take over, if their layouts are the same.
    std::vector<size_t> overwritable = {};
    std::vector<Packing> packings = {};
  };

  Kernel() = default;
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  virtual ~Kernel() = default;

  virtual void run(const Arguments& arguments) const = 0;
  const Traits& traits() const { return traits_; }

 protected:
  /// Adds to the scratchpad, and returns the offset of the new part.
  size_t reserve_scratch(size_t bytes);

  Traits traits_;
};

}  // namespace tenon
