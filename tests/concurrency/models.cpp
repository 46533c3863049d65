#include "tests/concurrency/models.hpp"

#include <random>

namespace tenon::test {
namespace {

using namespace types;

Floats seeded(const LogicalTensor& tensor, unsigned seed) {
  std::minstd_rand engine(seed);
  Floats values(tensor.bytes() / sizeof(float));
  for (float& value : values) value = static_cast<float>(engine() % 1001) / 2000 - 0.25F;
  return values;
}

Graph perceptron() {
  Builder g;
  const auto x = g.input(f32, {1, 40});
  const auto hidden = g.gelu(g.matmul(x, g.constant(f32, {40, 70}), g.constant(f32, {70})));
  g.layer_norm(g.add(g.matmul(hidden, g.constant(f32, {70, 40})), x), g.constant(f32, {40}),
               g.constant(f32, {40}));
  return g.finish();
}

Graph image_network() {
  Builder g;
  const Attributes padded{attr::pads_begin({1, 1}), attr::pads_end({1, 1})};
  const auto x = g.input(f32, {1, 6, 5, 8});
  const auto wide = g.relu(g.convolution(x, g.constant(f32, {3, 3, 8, 20}), {}, padded));
  const auto mixed = g.depthwise_convolution(wide, g.constant(f32, {3, 3, 20, 1}), {}, padded);
  g.max_pool(g.concat({g.convolution(mixed, g.constant(f32, {1, 1, 20, 8})), x}, 3), {2, 2});
  return g.finish();
}

Graph attention() {
  Builder g;
  const auto x = g.input(f32, {1, 9, 16});
  const auto project = [&] { return g.matmul(x, g.constant(f32, {16, 16})); };
  const auto queries = project(), keys = project(), values = project();
  g.matmul(g.softmax(g.matmul(queries, g.transpose(keys, {0, 2, 1}))), values);
  return g.finish();
}

Graph quantized_layer() {
  Builder g;
  const auto rounded = [&](const LogicalTensor& real, DataType type, int zero_point) {
    return g.dequantize(g.quantize(real, type, 1.0F / 256, zero_point), 1.0F / 256, zero_point);
  };
  const auto x = g.input(f32, {1, 48});
  g.tanh(g.matmul(rounded(x, u8, 128), rounded(g.constant(f32, {48, 33}), s8, 0)));
  return g.finish();
}

}  // namespace

Model::Model(Graph graph, Options options, Id first_name)
    : graph_(std::move(graph)),
      options_(std::move(options)),
      whole_(partition(graph_, Policy::max, options_).at(0)) {
  for (const LogicalTensor& port : whole_.inputs()) {
    if (port.property != Property::constant) {
      input_ = port;
      continue;
    }
    const Id name = first_name + names_.size();
    names_[port.id] = name;
    weights_[name] = {seeded(port, name), seeded(port, name == first_name ? 1 : name)};
  }
}

void Model::bind(Constants& constants, size_t version) const {
  for (const auto& [name, versions] : weights_) constants.bind({name, versions.at(version)});
}

CompiledPartition Model::compile(std::int64_t batch, bool afresh) const {
  Dims shape = *input_.shape;
  shape[0] = batch;
  const Partition part = afresh ? partition(graph_, Policy::max, options_).at(0) : whole_;
  return part.compile({{input_.id, f32, shape}}).with_constant_names(names_);
}

Floats Model::run(const CompiledPartition& code, const Constants& constants,
                  std::span<std::byte> scratch) const {
  const LogicalTensor& output = code.outputs().at(0);
  const Floats input = seeded(code.tensor(input_.id), 2);
  Floats result(output.bytes() / sizeof(float));
  code.execute({{input_.id, input}, {output.id, result}}, constants, scratch);
  return result;
}

std::vector<Model> models() {
  const Options on_onednn{.disable = {"simd_few_rows", "simd_matmul", "simd_convolution",
                                      "simd_winograd", "simd_depthwise"}};
  std::vector<Model> all;
  const auto add = [&](Graph graph, const Options& options = {}) {
    all.emplace_back(std::move(graph), options, 100 * (all.size() + 1));
  };
  add(perceptron());
  add(perceptron(), on_onednn);
  add(image_network());
  add(image_network(), on_onednn);
  add(attention());
  add(quantized_layer());
  return all;
}

}  // namespace tenon::test
