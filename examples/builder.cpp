// Builds y = relu(x w + bias), compiles it, and runs it.

#include <iostream>
#include <vector>

#include <tenon/tenon.hpp>

int main() {
  using namespace tenon::types;

  // The builder works out ids and shapes.
  tenon::Builder b;
  const auto x = b.input(f32, {2, 3});
  const auto w = b.constant(f32, {3, 2});
  const auto bias = b.constant(f32, {2});
  const auto y = b.output(b.relu(b.matmul(x, w, bias)));

  // Tenon can run all of this graph, so it is one partition.
  const tenon::CompiledPartition layer = tenon::partition(b.finish()).front().compile();
  for (const tenon::KernelInfo& kernel : layer.kernels())
    std::cout << kernel.op << " runs on " << kernel.implementation << '\n';

  // Weights are packed on first use, and kept here for later calls.
  const std::vector<float> w_data{1, -1, 0, 2, 1, -2};
  const std::vector<float> bias_data{0.5, 4};
  const tenon::Constants weights{{w, w_data}, {bias, bias_data}};

  const std::vector<float> x_data{1, 2, 3, 4, 5, 6};
  std::vector<float> y_data(4);
  layer.execute({{x, x_data}, {y, y_data}}, weights);

  for (const float value : y_data) std::cout << value << '\n';
  return y_data == std::vector<float>{4.5, 1, 10.5, 0} ? 0 : 1;
}
