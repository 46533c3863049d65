// ROI pooling, bits, LRN, ops on integers, and the layers that the builder composes.

#include "interface/text.hpp"
#include "tenon/builder.hpp"
#include "tests/support/answers.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/graph_harness.hpp"

namespace tenon::test {
namespace {

using enum DataType;
using enum OpKind;
using Tensor = LogicalTensor;

// How many kernels run on each call. None may be the reference.
int64_t fast_kernels_in(const Graph& graph) {
  const CompiledPartition code = partition(graph).at(0).compile();
  for (const KernelInfo& kernel : code.kernels())
    EXPECT_NE(kernel.implementation, "reference") << kernel.op;
  return std::ranges::count(code.kernels(), false, &KernelInfo::hoisted);
}

// Also after a round trip through JSON. Returns the number of kernels.
int64_t expect_answers(Builder& b, const TensorNumbers& given, const TensorNumbers& expected) {
  const Graph graph = from_json(to_json(b.finish()));
  expect_outputs(graph, given, expected);
  return fast_kernels_in(graph);
}

int64_t expect_reference(Builder& b) {
  const Graph graph = b.finish();
  expect_matches_reference(graph);
  return fast_kernels_in(graph);
}

void expect_exactly(Builder& b, const Tensor& x, const Numbers& given, const Tensor& y,
                    const Numbers& expected) {
  const Graph graph = from_json(to_json(b.finish()));
  fast_kernels_in(graph);
  for (const Policy policy : all_policies)
    EXPECT_EQ(run_guarded(graph, inputs_for(graph, {{x.id, given}}), policy).at(y.id).data,
              tiled(*y.shape, expected).data)
        << to_string(x) << " to " << to_string(y);
}

Answer answer(const std::string& name) { return stored_answers("images").at(name); }

TEST(RoiPool, MatchesPyTorch) {
  for (const std::string mode : {"max", "bilinear"}) {
    const Answer stored = answer(mode);
    Builder b;
    const Tensor x = b.input(f32, stored.at("x").shape);
    const Tensor boxes = b.input(f32, stored.at("boxes").shape);
    const Tensor y = b.op(ROIPool, {x, boxes},
                          {attr::mode(mode), attr::sizes(slice(stored.at("y").shape, 2, 4)),
                           attr::scale(mode == "max" ? 0.5F : 1), attr::data_format("NCX")});
    expect_answers(b, {{x.id, stored.at("x").data}, {boxes.id, stored.at("boxes").data}},
                   {{y.id, stored.at("y").data}});
  }
}

TEST(RoiPool, GivesZerosForBadBoxes) {
  for (const char* mode : {"max", "bilinear"}) {
    Builder b;
    const Tensor x = b.input(bf16, {1, 3, 3, 1});
    const Tensor boxes = b.input(f32, {5, 5});
    const Tensor y = b.op(ROIPool, {x, boxes}, {attr::mode(mode), attr::sizes({1, 1})});
    const Numbers rows{0, 0, 0, 1,   1, 1, 0, 0, 1, 1, -1, 0, 0,
                       1, 1, 0, nan, 0, 1, 1, 0, 5, 5, 9,  9};
    expect_answers(b, {{x.id, {-3}}, {boxes.id, rows}}, {{y.id, {-3, 0, 0, 0, 0}}});
  }
}

TEST(BinaryConvolution, MatchesPyTorchOnSigns) {
  const Answer stored = answer("bits");
  Builder b;
  const Tensor x = b.input(f32, stored.at("x").shape);
  const Tensor thresholds = b.constant(f32, {5});
  const Tensor weights = b.constant(u1, stored.at("weights").shape);
  const Tensor y = b.op(BinaryConvolution,
                        {b.op(Binarize, {x, thresholds}, {attr::data_format("NCX")}), weights},
                        {attr::strides({1, 2}), attr::dilations({1, 1}), attr::pads_begin({1, 2}),
                         attr::pads_end({0, 1}), attr::value(0.5F), attr::data_format("NCX"),
                         attr::weights_format("OIX")});
  expect_answers(b,
                 {{x.id, stored.at("x").data},
                  {thresholds.id, stored.at("thresholds").data},
                  {weights.id, stored.at("weights").data}},
                 {{y.id, stored.at("y").data}});
}

TEST(BinaryConvolution, FusesItsBiasAndWhatFollows) {
  Builder b;
  const Tensor y =
      b.op(BinaryConvolution,
           {b.input(u1, {2, 9, 45}), b.constant(u1, {3, 45, 7}), b.constant(f32, {7})},
           {attr::strides({1}), attr::dilations({1}), attr::pads_begin({1}), attr::pads_end({1})});
  b.relu(b.scale_shift(y, b.constant(f32, {7}), b.constant(f32, {7})));
  EXPECT_EQ(expect_reference(b), 1);
}

TEST(Bits, AreSetOnlyAboveTheThreshold) {
  Builder b;
  const Tensor x = b.input(f32, {3, 2});
  const Tensor thresholds = b.input(f32, {2});
  const Tensor y = b.transpose(b.op(Binarize, {x, thresholds}), {1, 0});
  expect_answers(b, {{x.id, {1, 1, 2, nan, -inf, -0.5}}, {thresholds.id, {1, -1}}},
                 {{y.id, {0, 1, 0, 1, 0, 1}}});
}

TEST(Bits, FillBytesFromTheLowEnd) {
  const std::array<std::uint8_t, 2> bytes{0b1000'0011, 0b10};
  EXPECT_EQ(reference::load(bytes.data(), u1, {10}, {1}).data,
            (Numbers{1, 1, 0, 0, 0, 0, 0, 1, 0, 1}));
}

TEST(Bits, AreRefusedByOtherOps) {
  Builder b;
  const Tensor x = b.input(u1, {1, 4, 8});
  const auto refuses = [](const std::function<void()>& work) {
    return fails_with(Status::invalid_op, "found u1", work);
  };
  EXPECT_TRUE(refuses([&] { b.relu(x); }));
  EXPECT_TRUE(refuses([&] { b.cast(x, f32); }));
  EXPECT_TRUE(refuses([&] { b.max_pool(x, {2}); }));
  EXPECT_TRUE(refuses([&] { b.op(Expand, {x}, {attr::shape({2, 4, 8})}); }));
}

TEST(Lrn, MatchesPyTorchInBothDirections) {
  for (const std::string name : {"across_channels 5", "across_channels 4", "across_channels 3",
                                 "across_channels 2", "within_channel 3", "within_channel 4"}) {
    SCOPED_TRACE(name);
    const Answer stored = answer(name);
    const Attributes attributes{attr::mode(name.substr(0, name.find(' '))),
                                attr::size(stored.at("size").integer(0)),
                                attr::alpha(0.5F),
                                attr::beta(static_cast<float>(stored.at("beta").data[0])),
                                attr::offset(2),
                                attr::data_format("NCX")};
    Builder b;
    const Tensor x = b.input(f32, stored.at("x").shape);
    const Tensor dy = b.input(f32, stored.at("x").shape);
    const Tensor y = b.op(LRN, {x}, attributes);
    const Tensor dx = b.op(LRNBackward, {x, dy}, attributes);
    expect_answers(b, {{x.id, stored.at("x").data}, {dy.id, stored.at("dy").data}},
                   {{y.id, stored.at("y").data}, {dx.id, stored.at("dx").data}});
  }
}

TEST(Lrn, TakesAnyShapeAndSize) {
  for (const Dims& shape : {Dims{2, 5, 13, 19}, Dims{3, 17, 3}, Dims{1, 2, 3, 2, 1}})
    for (const char* mode : {"across_channels", "within_channel"})
      for (const char* format : {"NXC", "NCX"})
        for (const int64_t size : {1, 4, 41}) {
          SCOPED_TRACE(cat(shape, " ", mode, " ", format, " ", size));
          const Attributes attributes{attr::size(size), attr::alpha(9), attr::mode(mode),
                                      attr::data_format(format)};
          Builder b;
          const Tensor x = b.input(size == 1 ? bf16 : f32, shape);
          b.relu(b.op(LRN, {x}, attributes));
          b.op(LRNBackward, {x, b.input(x.type, shape)}, attributes);
          expect_reference(b);
        }
}

TEST(Layers, InnerProductIsOneKernel) {
  for (const DataType type : {f32, s8}) {
    Builder b;
    const auto real = [&](const Tensor& x) { return type == f32 ? x : b.dequantize(x, 1); };
    const Tensor x = b.input(type, {2, 2, 2});
    const Tensor weights = b.constant(type, {3, 2, 2});
    const Tensor bias = b.constant(f32, {3});
    const Tensor y = b.inner_product(real(x), real(weights), bias);
    EXPECT_EQ(expect_answers(b,
                             {{x.id, {1, 2, 3, 4, 5, 6, 7, 8}},
                              {weights.id, {1, 0, 0, 0, 0, 0, 10, 0, 1, 1, 1, -1}},
                              {bias.id, {100, 200, 300}}},
                             {{y.id, {101, 230, 302, 105, 270, 310}}}),
              1);
  }
}

TEST(Layers, InnerProductKeepsTheScalesOfItsOutputs) {
  Builder b;
  const Tensor weights = b.op(Dequantize, {b.constant(s8, {3, 2, 2, 5})},
                              {attr::qtype("per_channel"), attr::axis(0),
                               attr::scales({0.01F, 0.02F, 0.03F}), attr::zps({0, 0, 0})});
  const Tensor x = b.dequantize(b.input(u8, {4, 2, 2, 5}), 0.02F, 100);
  b.quantize(b.relu(b.inner_product(x, weights, b.constant(f32, {3}))), u8, 0.05F);
  EXPECT_EQ(expect_reference(b), 1);
}

TEST(Layers, SumIsOneKernel) {
  for (const DataType type : {f32, bf16}) {
    Builder b;
    const std::vector parts{b.input(type, {2}), b.input(type, {2}), b.input(type, {2}),
                            b.input(type, {2})};
    const Tensor y = b.sum(parts, {0.5F, 1, -2, 3});
    EXPECT_EQ(y.type, type);
    EXPECT_EQ(expect_answers(b,
                             {{parts[0].id, {2, 4}},
                              {parts[1].id, {10, 20}},
                              {parts[2].id, {1, 3}},
                              {parts[3].id, {7, -1}}},
                             {{y.id, {30, 13}}}),
              1);
  }
}

TEST(Layers, ScaleShiftIsOneKernel) {
  Builder b;
  const std::vector inputs{b.input(f32, {1, 2, 3}), b.input(f32, {2}), b.input(f32, {2})};
  const Tensor y = b.scale_shift(inputs[0], inputs[1], inputs[2], 1);
  EXPECT_EQ(
      expect_answers(
          b,
          {{inputs[0].id, {1, 2, 3, 4, 5, 6}}, {inputs[1].id, {2, -1}}, {inputs[2].id, {10, 100}}},
          {{y.id, {12, 14, 16, 96, 95, 94}}}),
      1);
}

TEST(Layers, ChannelShuffleIsOneKernel) {
  for (const DataType type : {f32, u8}) {
    for (const int64_t axis : {1, -1}) {
      Builder b;
      const Tensor x = b.input(type, axis == 1 ? Dims{2, 6, 2} : Dims{2, 3, 6});
      const Tensor y = b.channel_shuffle(x, 2, axis);
      const Numbers given =
          axis == 1 ? Numbers{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11} : Numbers{0, 1, 2, 3, 4, 5};
      const Numbers expected =
          axis == 1 ? Numbers{0, 1, 6, 7, 2, 3, 8, 9, 4, 5, 10, 11} : Numbers{0, 3, 1, 4, 2, 5};
      EXPECT_EQ(expect_answers(b, {{x.id, given}}, {{y.id, expected}}), 1);
    }
  }
}

TEST(Layers, TakeEmptyTensors) {
  for (const Dims& shape : {Dims{0, 3, 4, 5}, Dims{2, 3, 4, 0}}) {
    Builder b;
    const Tensor x = b.input(f32, shape);
    b.op(LRN, {x}, {attr::size(3)});
    b.op(LRNBackward, {x, x}, {attr::size(3), attr::mode("within_channel")});
    for (const int64_t boxes : {0, 2})
      b.op(ROIPool, {x, b.input(f32, {boxes, 5})}, {attr::sizes({2, 2})});
    b.op(BinaryConvolution,
         {b.op(Binarize, {x, b.input(f32, {shape[3]})}), b.input(u1, {1, 1, shape[3], 2})},
         {attr::strides({1, 1}), attr::dilations({1, 1}), attr::pads_begin({1, 0}),
          attr::pads_end({0, 0}), attr::value(1)});
    expect_matches_reference(b.finish());
  }
}

TEST(Layers, NameWhatIsWrong) {
  Builder b;
  const Tensor x = b.input(f32, {2, 3, 4, 5});
  const Tensor three = b.input(f32, {3});
  const auto refuses = [](std::string_view text, const std::function<void()>& work) {
    return fails_with(Status::invalid_shape, text, work);
  };
  EXPECT_TRUE(refuses("2 groups do not divide 5", [&] { b.channel_shuffle(x, 2); }));
  EXPECT_TRUE(refuses("vectors of length 5", [&] { b.scale_shift(x, three, three); }));
  EXPECT_TRUE(refuses("rows of weights", [&] { b.inner_product(x, b.input(f32, {7, 5, 4, 3})); }));
  EXPECT_TRUE(refuses("thresholds", [&] { b.op(Binarize, {x, three}); }));
  EXPECT_TRUE(refuses("boxes", [&] { b.op(ROIPool, {x, three}, {attr::sizes({1, 1})}); }));
  EXPECT_TRUE(fails_with(Status::invalid_argument, "1 scales", [&] { b.sum({x, x}, {1}); }));
  EXPECT_TRUE(
      fails_with(Status::invalid_op, "positive size", [&] { b.op(LRN, {x}, {attr::size(0)}); }));
}

TEST(Integers, ActivationsRoundToEvenAndSaturate) {
  const auto expect = [](DataType type, OpKind kind, const Attributes& attributes,
                         const Numbers& given, const Numbers& expected) {
    Builder b;
    const Tensor x = b.input(type, {std::ssize(given) * 7});
    const Tensor y = b.op(kind, {x}, attributes);
    expect_exactly(b, x, given, y, expected);
  };
  expect(s8, ReLU, {}, {-128, -1, 127}, {0, 0, 127});
  expect(s8, Abs, {}, {-128, -1, 127}, {127, 1, 127});
  expect(s8, LeakyReLU, {attr::alpha(0.5F)}, {-5, -7, 9}, {-2, -4, 9});
  expect(s8, LeakyReLU, {attr::alpha(0.1F)}, {-5, -15, -25}, {0, -2, -2});
  expect(u8, Clamp, {attr::min(3), attr::max(200)}, {0, 77, 255}, {3, 77, 200});
  expect(u8, Square, {}, {0, 15, 16}, {0, 225, 255});
  expect(s32, ReLU, {}, {-3, 16777217}, {0, 16777217});
  expect(s32, Abs, {}, {-2147483648., -16777217}, {2147483647, 16777217});
  expect(s32, LeakyReLU, {attr::alpha(0.5F)}, {-2147483645, -7}, {-1073741822, -4});
  expect(s32, Clamp, {attr::min(-1), attr::max(1e9)}, {-9, 999999999, 2e9}, {-1, 999999999, 1e9});
}

TEST(Integers, MaximumAndMinimumOfS32AreExact) {
  for (const OpKind kind : {Maximum, Minimum}) {
    Builder b;
    const Tensor x = b.input(s32, {9});
    const Tensor y = b.op(kind, {x, b.op(Abs, {x})});
    expect_exactly(b, x, {-16777217}, y, {kind == Maximum ? 16777217.0 : -16777217.0});
  }
}

TEST(Integers, ChainsRoundAfterEachOp) {
  for (const DataType type : {s8, s32}) {
    Builder b;
    const Tensor x = b.input(type, {30});
    const Tensor halved = b.op(LeakyReLU, {x}, {attr::alpha(0.5F)});
    const Tensor y = b.op(Maximum, {b.op(Square, {halved}), x});
    expect_exactly(b, x, {-5, -7, 3}, y, {4, 16, 9});
  }
}

// Each window holds six elements, whose mean is half way between two integers.
TEST(Integers, PoolsRoundTiesToEven) {
  for (const DataType type : {s8, u8, s16, s32}) {
    for (const char* format : {"NXC", "NCX"}) {
      for (const bool average : {false, true}) {
        Numbers given;
        Numbers expected;
        for (int step = 0; step < 120; ++step) {
          const int low = step + (type == s32 ? 2000000000 : type == s8 ? -60 : 100);
          given.append_range(std::array{low, low + 1, low, low + 1, low + 1, low});
          expected.push_back(average && low % 2 == 0 ? low : low + 1);
        }
        Builder b;
        const Tensor x = b.input(type, format[1] == 'C' ? Dims{1, 2, 360} : Dims{1, 720, 1});
        const Attributes attributes{attr::data_format(format)};
        const Tensor y = average ? b.avg_pool(x, {6}, attributes) : b.max_pool(x, {6}, attributes);
        expect_exactly(b, x, given, y, expected);
      }
    }
  }
}

}  // namespace
}  // namespace tenon::test
