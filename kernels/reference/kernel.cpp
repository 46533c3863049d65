#include "kernels/reference/kernel.hpp"

#include <algorithm>

#include "kernels/reference/evaluate.hpp"

namespace tenon::reference {
namespace {

using kernels::Layout;

class ReferenceKernel final : public Kernel {
 public:
  explicit ReferenceKernel(kernels::Problem problem) : problem_(std::move(problem)) {
    traits_.implementation = "reference";
  }

  void run(const Arguments& arguments) const override {
    if (std::ranges::all_of(problem_.outputs,
                            [](const Layout& output) { return output.elements() == 0; }))
      return;
    std::vector<Array> inputs;
    std::vector<ir::TensorType> types;
    for (const Layout& input : problem_.inputs)
      inputs.push_back(
          load(arguments.inputs[inputs.size()], input.type, input.shape, input.strides));
    for (const Layout& output : problem_.outputs) types.push_back({output.type, output.shape});
    const std::vector<Array> results = evaluate(problem_.op, {inputs.begin(), inputs.end()}, types);
    for (size_t i = 0; i < results.size(); ++i)
      store(results[i], arguments.outputs[i], types[i].type, problem_.outputs[i].strides);
  }

 private:
  kernels::Problem problem_;
};

}  // namespace

kernels::Offer kernel(const kernels::Problem& problem) {
  return kernels::offer<ReferenceKernel>(problem);
}

}  // namespace tenon::reference
