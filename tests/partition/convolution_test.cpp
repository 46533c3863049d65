#include <algorithm>
#include <ranges>

#include <gtest/gtest.h>

#include "interface/text.hpp"
#include "kernels/reference/loops.hpp"
#include "tests/support/answers.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/graph_harness.hpp"

namespace tenon::test {
namespace {

using namespace types;
using enum OpKind;
using Tensor = LogicalTensor;

const Attribute same = attr::auto_pad("SAME_UPPER");

// Those that each call runs. The graph has to be one partition, and to need no reference kernel.
std::vector<KernelInfo> kernels_of(const Graph& graph, Policy policy = Policy::max) {
  const std::vector<Partition> parts = partition(graph, policy);
  EXPECT_EQ(parts.size(), 1);
  std::vector<KernelInfo> kernels = parts.back().compile().kernels();
  for (const KernelInfo& kernel : kernels)
    EXPECT_NE(kernel.implementation, "reference") << kernel.op;
  std::erase_if(kernels, [](const KernelInfo& kernel) { return kernel.hoisted; });
  return kernels;
}

void expect_one_kernel(const Graph& graph) {
  for (const Policy policy : {Policy::fusion, Policy::max})
    EXPECT_EQ(kernels_of(graph, policy).size(), 1) << explain(graph, policy);
}

bool runs_pad(const Graph& graph) {
  return std::ranges::contains(kernels_of(graph), "pad", &KernelInfo::op);
}

// Against PyTorch.

reference::Array channels_first(const reference::Array& image) {
  const Dims order = moving_axis(image.rank(), image.rank() - 1, 1);
  return reference::permute(image, order);
}

TEST(Convolution, MatchesPyTorchInEachFormatAndType) {
  const std::map<std::string, Attributes> windows{
      {"valid", {attr::auto_pad("VALID"), attr::dilations({2, 3})}},
      {"same", {same, attr::strides({2, 2})}},
      {"explicit", {attr::pads_begin({3, 1}), attr::pads_end({4, 2}), attr::strides({1, 2})}},
      {"volume_valid", {attr::auto_pad("VALID"), attr::strides({1, 2, 2})}},
      {"volume_same", {same, attr::dilations({2, 1, 1})}},
      {"depthwise", {same, attr::strides({2, 2})}},
      {"multiplier", {same, attr::dilations({2, 2})}}};
  const auto answers = stored_answers("convolutions");
  for (const auto& [name, window] : windows) {
    for (const bool planar : {false, true}) {
      for (const DataType type : {f32, bf16, s8}) {
        SCOPED_TRACE(cat(name, " of ", type, planar ? " in NCX" : " in NXC"));
        Answer answer = answers.at(name);
        if (planar)
          for (const char* image : {"x", "y"}) answer[image] = channels_first(answer[image]);
        Builder b;
        const auto x = b.input(type, answer["x"].shape);
        const auto w = b.constant(type, answer["w"].shape);
        const auto bias = b.constant(type == s8 ? s32 : type, answer["bias"].shape);
        const auto attributes = Attributes(window).set(attr::data_format(planar ? "NCX" : "NXC"));
        const auto y = name == "depthwise" || name == "multiplier"
                           ? b.depthwise_convolution(x, w, bias, attributes)
                           : b.convolution(x, w, bias, attributes);
        ASSERT_EQ(y.shape, answer["y"].shape);
        const Graph graph = b.finish();
        expect_outputs(
            graph,
            {{x.id, answer["x"].data}, {w.id, answer["w"].data}, {bias.id, answer["bias"].data}},
            {{y.id, answer["y"].data}});
        EXPECT_FALSE(kernels_of(graph).empty());
        EXPECT_EQ(from_json(to_json(graph)), graph);
      }
    }
  }
}

TEST(Convolution, TakesEmptyBatches) {
  for (const DataType type : {f32, bf16, s8}) {
    Builder b;
    const auto x = b.pad(b.input(type, {0, 5, 6, 3}), {0, 1, 0, 0}, {0, 1, 2, 0});
    EXPECT_EQ(b.relu(b.convolution(x, b.constant(type, {3, 3, 3, 4}))).shape, (Dims{0, 5, 6, 4}));
    b.depthwise_convolution(x, b.constant(type, {3, 3, 3, 2}));
    b.convolution(b.input(type, {0, 3, 4, 5, 2}), b.constant(type, {2, 2, 2, 2, 3}));
    expect_matches_reference(b.finish());
  }
}

TEST(Convolution, NamesWhatDoesNotFit) {
  Builder b;
  const auto codes = b.input(u8, {1, 4, 4, 2});
  const auto floats = b.constant(f32, {1, 1, 2, 2});
  EXPECT_TRUE(fails_with(Status::invalid_op, "expected weights to be s8",
                         [&] { b.convolution(codes, floats); }));
  EXPECT_TRUE(fails_with(Status::invalid_op, "expected weights to be bf16",
                         [&] { b.convolution(b.input(bf16, {1, 4, 4, 2}), floats); }));
  EXPECT_TRUE(fails_with(Status::invalid_shape, "depthwise weights",
                         [&] { b.depthwise_convolution(codes, b.constant(s8, {2, 2})); }));
  EXPECT_TRUE(fails_with(Status::invalid_argument, "takes no groups",
                         [&] { b.depthwise_convolution(codes, floats, {}, {attr::groups(2)}); }));
}

// Pad.

TEST(Pad, SurroundsItsInputAndSurvivesJson) {
  Builder b;
  const auto x = b.input(s8, {1, 2});
  const auto y = b.pad(x, {1, 0}, {0, 1}, -300);
  const auto z = b.pad(b.input(f32, {0}), {1}, {1}, 0.25F);
  const Graph graph = b.finish();
  expect_outputs(graph, {{x.id, {1, 2}}},
                 {{y.id, {-128, -128, -128, 1, 2, -128}}, {z.id, {0.25, 0.25}}});
  EXPECT_EQ(from_json(to_json(graph)), graph);
}

TEST(Pad, NamesWhatDoesNotFit) {
  Builder b;
  const auto x = b.input(f32, {2, 2});
  EXPECT_TRUE(fails_with(Status::invalid_shape, "each of 2 axes", [&] { b.pad(x, {1}, {1, 1}); }));
  for (const int64_t bad : {int64_t{-1}, std::numeric_limits<int64_t>::max()})
    EXPECT_TRUE(fails_with(Status::invalid_shape, "negative or too large",
                           [&] { b.pad(x, {0, 0}, {0, bad}); }));
}

TEST(Pad, JoinsAConvolutionOnlyWithZeros) {
  for (const auto& [name, answer] : stored_answers("convolutions")) {
    const bool zeros = name == "explicit";
    if (!zeros && name != "ones_around") continue;
    Builder b;
    const auto x = b.input(f32, answer.at("x").shape);
    const auto w = b.constant(f32, answer.at("w").shape);
    const auto bias = b.constant(f32, {2});
    const auto y = zeros ? b.convolution(b.pad(x, {0, 3, 1, 0}, {0, 4, 2, 0}), w, bias,
                                         {attr::strides({1, 2})})
                         : b.convolution(b.pad(x, {0, 1, 0, 0}, {0, 0, 2, 0}, 1), w, bias);
    const Graph graph = b.finish();
    expect_outputs(graph,
                   {{x.id, answer.at("x").data},
                    {w.id, answer.at("w").data},
                    {bias.id, answer.at("bias").data}},
                   {{y.id, answer.at("y").data}});
    EXPECT_EQ(runs_pad(graph), !zeros);
  }
}

TEST(Pad, AddsToSamePaddingThatWasWorkedOutForThePaddedImage) {
  Builder b;
  const auto x = b.input(f32, {1, 3, 1});
  const auto w = b.constant(f32, {3, 1, 1});
  const auto y = b.convolution(b.pad(x, {0, 1, 0}, {0, 0, 0}), w, {}, {same, attr::strides({2})});
  const Graph graph = b.finish();
  expect_outputs(graph, {{x.id, {1, 2, 3}}, {w.id, {1, 10, 100}}}, {{y.id, {210, 32}}});
  expect_one_kernel(graph);
}

TEST(Pad, StaysForBatchesChannelsAndOtherUsers) {
  for (const Dims& end : {Dims{1, 1, 0, 0}, Dims{0, 1, 0, 1}, Dims{0, 1, 1, 0}}) {
    Builder b;
    const auto padded = b.pad(b.input(f32, {1, 4, 5, 2}), {0, 0, 0, 0}, end);
    b.convolution(padded, b.constant(f32, {2, 2, 2 + end[3], 3}));
    if (end[2] == 1) b.tanh(padded);
    const Graph graph = b.finish();
    expect_matches_reference(graph);
    EXPECT_TRUE(runs_pad(graph));
  }
}

TEST(Pad, GivesTheBiasWhereWindowsLieWhollyInIt) {
  for (const auto& [image, filter] :
       std::vector<std::pair<Dims, Dims>>{{{1, 20, 21, 16}, {1, 1, 16, 24}},
                                          {{1, 20, 21, 64}, {3, 3, 64, 64}},
                                          {{1, 3, 4, 5, 8}, {2, 2, 2, 8, 8}}}) {
    Builder b;
    Dims pads(image.size(), 5);
    pads.front() = pads.back() = 0;
    b.convolution(b.pad(b.input(f32, image), pads, pads), b.constant(f32, filter),
                  b.constant(f32, {filter.back()}));
    const Graph graph = b.finish();
    expect_one_kernel(graph);
    expect_matches_reference(graph);
  }
}

TEST(Pad, DoesNotJoinAMaxPool) {
  Builder b;
  const auto x = b.input(f32, {1, 3, 1});
  const auto y = b.max_pool(b.pad(x, {0, 1, 0}, {0, 1, 0}), {2}, {attr::strides({1})});
  expect_outputs(b.finish(), {{x.id, {-1, -2, -3}}}, {{y.id, {0, -1, -2, 0}}});
}

TEST(Pad, OfCodesJoinsOnlyWithTheZeroPoint) {
  for (const float code : {100.0F, 0.0F}) {
    Builder b;
    const auto x = b.input(u8, {1, 3, 1});
    const auto w = b.constant(s8, {3, 1, 1});
    const auto y = b.convolution(b.dequantize(b.pad(x, {0, 1, 0}, {0, 1, 0}, code), 1, 100),
                                 b.dequantize(w, 1));
    const Graph graph = b.finish();
    expect_outputs(graph, {{x.id, {101, 102, 103}}, {w.id, {1}}},
                   {{y.id, {code - 97, 6, code - 95}}});
    EXPECT_EQ(runs_pad(graph), code == 0);
    if (code != 0) expect_one_kernel(graph);
  }
}

TEST(Pad, LeavesALaterActivationItsAttribute) {
  Builder b;
  const auto x = b.input(f32, {1, 1, 1});
  const auto w = b.constant(f32, {3, 1, 1});
  const auto bias = b.constant(f32, {1});
  const auto sums = b.op(BiasAdd, {b.convolution(b.pad(x, {0, 1, 0}, {0, 1, 0}), w), bias});
  const auto y = b.op(LeakyReLU, {sums}, {attr::alpha(0.3F)});
  expect_outputs(b.finish(), {{x.id, {-4}}, {w.id, {2}}, {bias.id, {-2}}}, {{y.id, {-3}}});
}

// Fusion.

struct Activation {
  std::optional<OpKind> kind;
  Attributes attributes = {};

  Tensor operator()(Builder& b, const Tensor& x) const {
    return kind ? b.op(*kind, {x}, attributes) : x;
  }
};

const std::vector<Activation> activations{{},
                                          {ReLU},
                                          {Clamp, {attr::min(0), attr::max(6)}},
                                          {Elu, {attr::alpha(1)}},
                                          {LeakyReLU, {attr::alpha(0.3F)}},
                                          {Tanh},
                                          {Sigmoid}};

struct Layer {
  Dims image;
  Dims filter;
  bool depthwise = false;
  bool planar = false;
  DataType type = f32;

  Graph graph(bool padded, bool biased, bool summed, const Activation& activation) const {
    Builder b;
    const Attribute format = attr::data_format(planar ? "NCX" : "NXC");
    Dims pads(image.size(), 1);
    pads[0] = pads[planar ? 1 : pads.size() - 1] = 0;
    Tensor y = b.input(type, image);
    if (padded) y = b.pad(y, pads, pads);
    const Tensor w = b.constant(type, filter);
    y = depthwise ? b.depthwise_convolution(y, w, {}, {format}) : b.convolution(y, w, {}, {format});
    if (biased)
      y = b.op(BiasAdd, {y, b.constant(type, {planar ? y.shape->at(1) : y.shape->back()})},
               {format});
    if (summed) y = b.add(b.input(type, *y.shape), y);
    activation(b, y);
    return b.finish();
  }
};

// Conversions of the type or the format may run around it.
void expect_one_convolution(const Graph& graph) {
  for (const Policy policy : {Policy::fusion, Policy::max}) {
    const std::vector<KernelInfo> kernels = kernels_of(graph, policy);
    const auto found = std::ranges::find(kernels, "convolution", &KernelInfo::op);
    ASSERT_NE(found, kernels.end());
    for (const Op& op : graph.ops())
      EXPECT_TRUE(op.kind == StaticReshape || std::ranges::contains(found->origins, op.id))
          << to_string(op);
  }
}

TEST(Fusion, MakesOneKernelOfPadConvolutionBiasSummandAndActivation) {
  const std::vector<Layer> layers{{{2, 9, 11, 5}, {3, 3, 5, 19}},
                                  {{1, 4, 5, 6, 3}, {2, 3, 3, 3, 9}},
                                  {{1, 7, 9, 11}, {3, 3, 11, 1}, true},
                                  {{1, 7, 9, 5}, {3, 3, 5, 3}, true},
                                  {{2, 5, 6, 7}, {3, 3, 5, 9}, false, true},
                                  {{2, 6, 7, 5}, {3, 3, 5, 9}, false, false, bf16}};
  for (const Layer& layer : layers) {
    for (const Activation& activation : std::span(activations).first(5)) {
      for (unsigned parts = 0; parts < 8; ++parts) {
        const Graph graph =
            layer.graph((parts & 1U) != 0, (parts & 2U) != 0, (parts & 4U) != 0, activation);
        SCOPED_TRACE(cat(layer.filter, ", parts ", parts, ", then ", graph.ops().back().kind));
        expect_one_convolution(graph);
        if (layer.type == f32 && !layer.planar) expect_one_kernel(graph);
        expect_matches_reference(graph);
      }
    }
  }
}

TEST(Fusion, MakesOneKernelOfMatMulBiasSummandAndActivation) {
  for (const Activation& activation : activations) {
    for (const bool summed : {false, true}) {
      Builder b;
      Tensor y = b.op(BiasAdd, {b.matmul(b.input(f32, {13, 21}), b.constant(f32, {21, 35})),
                                b.constant(f32, {35})});
      if (summed) y = b.add(y, b.input(f32, {13, 35}));
      activation(b, y);
      const Graph graph = b.finish();
      expect_one_kernel(graph);
      expect_matches_reference(graph);
    }
  }
}

// Codes.

struct QuantizedLayer {
  DataType source;
  int64_t multiplier;  // 0 for a dense convolution.
  bool per_channel;
  DataType bias;
  DataType summand;
  DataType result;

  Graph graph() const {
    Builder b;
    constexpr int64_t channels = 11;
    constexpr float source_scale = 0.03125F;
    const int64_t outputs = multiplier == 0 ? 19 : channels * multiplier;
    const auto dequantized = [&](const Tensor& codes, float factor) {
      std::vector<float> scales;
      for (int64_t i = 0; i < (per_channel ? outputs : 1); ++i)
        scales.push_back(factor * static_cast<float>(4 + (i % 5)) / 2048);
      return b.op(Dequantize, {codes},
                  {attr::qtype(per_channel ? "per_channel" : "per_tensor"), attr::axis(-1),
                   attr::scales(scales)});
    };
    const Tensor x = b.dequantize(b.input(source, {2, 6, 7, channels}), source_scale, 7);
    const Tensor w = multiplier == 0
                         ? b.constant(s8, {3, 3, channels, outputs})
                         : b.reshape(b.constant(s8, {3, 3, channels, multiplier}), {3, 3, 1, -1});
    const Tensor shift = b.constant(bias, {outputs});
    Tensor y =
        b.convolution(x, dequantized(w, 1), bias == s32 ? dequantized(shift, source_scale) : shift,
                      {same, attr::groups(multiplier == 0 ? 1 : channels)});
    if (summand != undef) {
      const Tensor other = b.input(summand, *y.shape);
      y = b.relu(b.add(y, summand == f32 ? other : b.dequantize(other, 0.01F)));
    }
    b.quantize(y, result, 0.02F, 3);
    return b.finish();
  }
};

void expect_within_one_code(const Graph& graph) {
  const tools::Tensors inputs = inputs_for(graph);
  const auto [id, expected] = *tools::reference_outputs(graph, inputs).begin();
  const reference::Array actual = run_guarded(graph, inputs, Policy::fusion).at(id);
  EXPECT_GT(std::ranges::max(expected.data) - std::ranges::min(expected.data), 20);
  for (int64_t i = 0; i < expected.size(); ++i) ASSERT_NEAR(actual.data[i], expected.data[i], 1);
}

TEST(QuantizedConvolution, IsOneKernelWithAnyBiasSummandAndResult) {
  for (const auto [source, multiplier, per_channel, bias, summand, result] :
       std::views::cartesian_product(std::array{u8, s8}, std::array{0, 1, 2},
                                     std::array{false, true}, std::array{f32, s32},
                                     std::array{undef, s8, u8, f32}, std::array{s8, u8})) {
    SCOPED_TRACE(cat(source, " ", multiplier, per_channel ? " per channel " : " ", bias, " ",
                     summand, " ", result));
    const Graph graph =
        QuantizedLayer{source, multiplier, per_channel, bias, summand, result}.graph();
    expect_one_kernel(graph);
    expect_within_one_code(graph);
  }
}

TEST(QuantizedConvolution, TakesScalesAtRunTimeAndRescalesRawSums) {
  Builder b;
  const auto x = b.input(u8, {1, 2, 1});
  const auto w = b.constant(s8, {2, 1, 2});
  const auto scales = b.input(f32, {2});
  const auto real = b.op(DynamicDequantize, {b.convolution(x, w), scales},
                         {attr::qtype("per_channel"), attr::axis(-1)});
  const auto y = b.quantize(real, s32, 0.25F);
  const Graph graph = b.finish();
  expect_outputs(graph, {{x.id, {200, 10}}, {w.id, {3, -1, 5, 4}}, {scales.id, {0.5, 2}}},
                 {{y.id, {1300, -1280}}});
  EXPECT_FALSE(kernels_of(graph).empty());
}

TEST(QuantizedConvolution, GivesRawSumsThatF32CannotHold) {
  for (const DataType source : {u8, s8}) {
    for (const int64_t groups : {1, 2}) {
      constexpr int64_t channels = 229;
      Builder b;
      const auto x = b.input(source, {1, 7, 8, channels * groups});
      const auto w = b.constant(s8, {3, 3, channels, 38});
      const auto bias = b.constant(s32, {38});
      const auto y = b.relu(b.convolution(x, w, bias, {attr::groups(groups)}));
      const Graph graph = b.finish();
      const double code = source == u8 ? 255 : 127;
      const tools::Tensors inputs =
          inputs_for(graph, {{x.id, {code}}, {w.id, {127}}, {bias.id, {16777218, -100000001}}});
      const double sum = (9 * channels * code * 127) + 16777218;
      for (const Policy policy : all_policies)
        EXPECT_EQ(run_guarded(graph, inputs, policy).at(y.id).data, tiled(*y.shape, {sum, 0}).data);
      EXPECT_FALSE(kernels_of(graph).empty());
    }
  }
}

TEST(QuantizedConvolution, RequantizesRawSumsWithABiasFromFloats) {
  Builder b;
  const auto x = b.input(u8, {1, 2, 1});
  const auto w = b.constant(s8, {2, 1, 2});
  const auto bias = b.constant(f32, {2});
  const auto sums = b.output(b.depthwise_convolution(x, w, b.quantize(bias, s32, 0.125F)));
  const auto y = b.quantize(b.dequantize(sums, 0.125F), s8, 2);
  expect_outputs(b.finish(), {{x.id, {200, 10}}, {w.id, {3, -1, 5, 4}}, {bias.id, {100, -2}}},
                 {{sums.id, {1450, -176}}, {y.id, {91, -11}}});
}

}  // namespace
}  // namespace tenon::test
