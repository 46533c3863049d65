#include "interface/recurrence.hpp"
#include "interface/text.hpp"
#include "tests/support/kernel_harness.hpp"

namespace tenon::kernels {
namespace {

using namespace test;

std::string layers(std::string_view cell, std::string_view direction, const Dims& src,
                   int64_t count, int64_t hidden, std::string_view weight_scales = "") {
  const Recurrence net(cell, direction, src, {count, 0, hidden, 0});
  const bool codes = !weight_scales.empty();
  const std::string data = codes ? "u8" : "f32";
  const std::string weights = codes ? "const s8" : "const f32";
  const std::string state = cat("f32", net.state_shape());
  const auto for_lstm = [&](const std::string& text) { return net.has_cell_state() ? text : ""; };
  return cat("%x: ", data, src, ", %w: ", weights, net.weights_shape(net.width), ", %u: ", weights,
             net.weights_shape(hidden), ", %b: f32", net.bias_shape(), ", %h: ", state,
             for_lstm(", %c: " + state), "\n%y: ", data, net.result_shape(), ", %last_h: ", state,
             for_lstm(", %last_c: " + state), " = recurrent(%x, %w, %u, %b, %h", for_lstm(", %c"),
             ") {cell=\"", cell, "\", direction=\"", direction, "\"",
             codes ? cat(", scale=100, shift=120, weight_scales=[", weight_scales, "]") : "", "}");
}

KernelCheck with_weights_up_to(double reach) {
  return {
      {{1, uniform({1009}, -reach, reach, 1).data}, {2, uniform({1013}, -reach, reach, 2).data}}};
}

TEST(RecurrentKernels, MatchAtRaggedSizes) {
  const KernelCheck check = with_weights_up_to(0.2);
  for (const std::string_view cell : Recurrence::cell_names) {
    for (const std::string& text :
         {layers(cell, "both_concat", {17, 13, 5}, 1, 67),
          layers(cell, "both_sum", {3, 2, 9}, 4, 9), layers(cell, "reverse", {101, 1, 3}, 1, 17),
          layers(cell, "forward", {2, 99, 21}, 2, 21)}) {
      expect_kernel_matches("simd_recurrent", text, check);
      if (cell != "rnn_relu") expect_kernel_matches("dnnl_recurrent", text, check);
    }
  }
}

TEST(RecurrentKernels, OneDnnLeavesReluAlone) {
  EXPECT_EQ(refusal_of("dnnl_recurrent", layers("rnn_relu", "forward", {2, 2, 2}, 1, 2)),
            "its ReLU swallows NaN");
}

// Two products of a byte by a weight below 64 fit 16 bits, so these are exact without VNNI too.
TEST(RecurrentKernels, OneDnnRunsAnLstmOnCodes) {
  constexpr int64_t hidden = 7;
  std::vector<int> by_column;
  for (int i = 0; i < 4 * hidden; ++i) by_column.push_back(100 + (9 * i));
  for (const std::string& scales : {std::string("150"), join(by_column)}) {
    const KernelCheck check = with_weights_up_to(63);
    expect_kernel_matches("dnnl_recurrent",
                          layers("lstm", "reverse", {4, 3, 11}, 1, hidden, scales), check);
    expect_kernel_matches("dnnl_recurrent",
                          layers("lstm", "both_concat", {4, 2, hidden}, 2, hidden, scales), check);
  }
}

}  // namespace
}  // namespace tenon::kernels
