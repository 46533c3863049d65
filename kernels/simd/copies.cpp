#include <algorithm>

#include "kernels/simd/candidates.hpp"
#include "kernels/table.hpp"

namespace tenon::kernels::simd {
namespace {

class ConcatKernel final : public Kernel {
 public:
  explicit ConcatKernel(const Problem& problem) {
    traits_.implementation = "concat";
    const Layout& whole = problem.outputs[0];
    const int64_t axis = problem.as<ir::Concat>().axis;
    int64_t start = 0;
    for (const Layout& input : problem.inputs) {
      parts_.push_back(
          {copy_kernel(input, {whole.type, input.shape, whole.strides}, problem.target),
           bytes_of(whole.type, start * whole.strides[axis])});
      traits_.scratchpad_bytes =
          std::max(traits_.scratchpad_bytes, parts_.back().copy->traits().scratchpad_bytes);
      start += input.shape[axis];
    }
  }

  void run(const Arguments& arguments) const override {
    for (size_t i = 0; i < parts_.size(); ++i) {
      void* to = arguments.output<std::byte>() + parts_[i].offset;
      parts_[i].copy->run(
          {arguments.inputs.subspan(i, 1), {&to, 1}, arguments.scratchpad, arguments.threads});
    }
  }

 private:
  struct Part {
    std::shared_ptr<const Kernel> copy;
    size_t offset;
  };
  std::vector<Part> parts_;
};

class LiteralKernel final : public Kernel {
 public:
  explicit LiteralKernel(std::vector<float> values) : values_(std::move(values)) {
    traits_.implementation = "literal";
  }
  void run(const Arguments& arguments) const override {
    std::ranges::copy(values_, arguments.output<float>());
  }

 private:
  std::vector<float> values_;
};

}  // namespace

Offer concat(const Problem& problem) {
  if (bits_of(problem.outputs[0].type) < 8) return refuse("its parts may start inside a byte");
  return offer<ConcatKernel>(problem);
}

Offer literal(const Problem& problem) {
  if (problem.outputs[0].type != DataType::f32 || !problem.outputs[0].is_dense())
    return refuse("its result is not dense f32");
  return offer<LiteralKernel>(problem.as<ir::Literal>().values);
}

}  // namespace tenon::kernels::simd
