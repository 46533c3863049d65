#include <algorithm>

#include "backend/threads.hpp"
#include "interface/text.hpp"
#include "kernels/simd/binary/loops.hpp"
#include "kernels/simd/candidates.hpp"

namespace tenon::kernels::simd {
namespace {

// Sees the image as one run of elements, as its pixels need not start on whole bytes.
class BinarizeKernel final : public Kernel {
 public:
  BinarizeKernel(const Problem& problem, BinarizeFunction function)
      : function_(function),
        elements_(problem.inputs[0].elements()),
        channels_(problem.inputs[1].shape[0]),
        threshold_stride_(problem.inputs[1].strides[0]),
        period_(round_up(widest, channels_)) {
    traits_.implementation = cat("simd:binarize:", problem.target.isa);
    reserve_scratch((period_ + widest) * sizeof(float));
  }

  void run(const Arguments& arguments) const override {
    constexpr int64_t run_length = 32768;
    auto* thresholds = reinterpret_cast<float*>(arguments.scratchpad);
    for (int64_t i = 0; i < period_ + widest; ++i)
      thresholds[i] = i < channels_ ? arguments.input<float>(1)[i * threshold_stride_]
                                    : thresholds[i - channels_];
    parallel_for(arguments.threads, ceil_div(elements_, run_length), [&](int64_t run, int) {
      function_(arguments.inputs[0], {thresholds, period_}, arguments.output<std::uint8_t>(),
                run * run_length, std::min((run + 1) * run_length, elements_));
    });
  }

 private:
  BinarizeFunction function_;
  int64_t elements_;
  int64_t channels_;
  int64_t threshold_stride_;
  int64_t period_;
};

}  // namespace

Offer binarize(const Problem& problem) {
  const BinarizeFunction function = binarize_function(problem.target.isa, problem.inputs[0].type);
  if (function == nullptr) return refuse(cat("it cannot read ", problem.inputs[0].type));
  if (!problem.inputs[0].is_dense() || !problem.outputs[0].is_dense())
    return refuse("its images are not dense");
  return offer<BinarizeKernel>(problem, function);
}

}  // namespace tenon::kernels::simd
