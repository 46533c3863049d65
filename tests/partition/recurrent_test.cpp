#include "interface/recurrence.hpp"
#include "interface/text.hpp"
#include "tests/support/answers.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/graph_harness.hpp"
#include "tests/support/thread_count.hpp"
#include "tools/support/session.hpp"

namespace tenon {
namespace {

using namespace test;
using enum DataType;
using Tensor = Builder::Tensor;
using Tensors = std::vector<Tensor>;

std::vector<KernelInfo> kernels_of(const Graph& graph) {
  const Partition whole = partition(graph, Policy::max).at(0);
  return whole.compile(whole.inputs()).kernels();
}

void expect_fast_kernels(const Graph& graph) {
  for (const KernelInfo& kernel : kernels_of(graph))
    EXPECT_NE(kernel.implementation, "reference") << kernel.op;
}

void expect_right_and_fast(const Graph& graph) {
  expect_matches_reference(graph);
  expect_fast_kernels(graph);
}

// Ops are chained, and so are their gradients. The names of an op's tensors end in its index.
void expect_stored_answer(const Answer& answer, const std::string& mode,
                          const std::string& direction) {
  Builder b;
  TensorNumbers given;
  TensorNumbers expected;
  const auto input = [&](const std::string& name) {
    Tensor tensor = b.input(f32, answer.at(name).shape);
    given[tensor.id] = answer.at(name).data;
    return tensor;
  };
  const auto expect = [&](const Tensor& tensor, const std::string& name) {
    EXPECT_EQ(tensor.shape, answer.at(name).shape) << name;
    expected[b.output(tensor).id] = answer.at(name).data;
  };
  const Attributes attributes{attr::mode(mode), attr::direction(direction)};
  const std::array names{"src", "weights", "hidden_weights", "bias", "hidden", "cell"};
  const size_t ports = mode == "lstm" ? 6 : 5;
  constexpr size_t first_state = RecurrentInput::hidden;

  std::vector<Tensors> ops;
  Tensor x = input("src");
  for (size_t op = 0; answer.contains(cat("weights", op)); ++op) {
    Tensors& inputs = ops.emplace_back(Tensors{x});
    for (size_t i = 1; i < ports; ++i) inputs.push_back(input(cat(names.at(i), op)));
    const Tensors results = b.results(ports - 3, OpKind::Recurrent, inputs, attributes);
    for (size_t i = first_state; i < ports; ++i)
      expect(results[i - 3], cat("final_", names.at(i), op));
    x = results[0];
  }
  expect(x, "dst");

  Tensor gradient = input("diff_dst");
  for (size_t op = ops.size(); op-- > 0;) {
    Tensors inputs{ops[op][0], ops[op][1], ops[op][2], gradient, ops[op][3]};
    for (size_t i = first_state; i < ports; ++i)
      inputs.append_range(Tensors{ops[op][i], input(cat("diff_final_", names.at(i), op))});
    const Tensors results = b.results(ports, OpKind::RecurrentBackward, inputs, attributes);
    for (size_t i = 1; i < ports; ++i) expect(results[i], cat("diff_", names.at(i), op));
    gradient = results[0];
  }
  expect(gradient, "diff_src");

  const Graph graph = b.finish();
  expect_outputs(from_json(to_json(graph)), given, expected);
  expect_fast_kernels(graph);
}

TEST(Recurrent, GivesTheResultsAndGradientsOfPyTorch) {
  const auto answers = stored_answers("recurrent");
  ASSERT_EQ(answers.size(), 9);
  for (const auto& [title, answer] : answers) {
    SCOPED_TRACE(title);
    const size_t space = title.find(' ');
    expect_stored_answer(answer, title.substr(0, space), title.substr(space + 1));
  }
}

// The lower layers give the running sums (1, 3) and (3, 2). The upper ones scale by 1 and by 10.
TEST(Recurrent, StacksEachDirectionByItself) {
  for (const auto& [direction, numbers] :
       std::map<std::string, Numbers>{{"both_concat", {1, 30, 3, 20}}, {"both_sum", {31, 23}}}) {
    Builder b;
    const Tensors inputs{b.input(f32, {2, 1, 1}), b.constant(f32, {2, 2, 1, 1}),
                         b.constant(f32, {2, 2, 1, 1})};
    const Tensor y = b.output(
        b.op(OpKind::Recurrent, inputs, {attr::mode("rnn_relu"), attr::direction(direction)}));
    expect_outputs(
        b.finish(),
        {{inputs[0].id, {1, 2}}, {inputs[1].id, {1, 1, 1, 10}}, {inputs[2].id, {1, 1, 0, 0}}},
        {{y.id, numbers}});
  }
}

TEST(Recurrent, CarriesNanForwardsInItsOwnSample) {
  Builder b;
  const Tensors inputs{b.input(f32, {3, 2, 1}), b.constant(f32, {1, 1, 1, 1}),
                       b.constant(f32, {1, 1, 1, 1})};
  const Tensor y = b.output(b.op(OpKind::Recurrent, inputs, {attr::mode("rnn_relu")}));
  expect_outputs(b.finish(),
                 {{inputs[0].id, {1, 1, nan, 1, 1, -5}}, {inputs[1].id, {1}}, {inputs[2].id, {1}}},
                 {{y.id, {1, 1, nan, 2, nan, 0}}});
}

struct Network {
  std::string mode = "lstm";
  std::string direction = "both_concat";
  Dims src = {5, 3, 19};
  int64_t layers = 1;
  int64_t hidden = 19;
  DataType type = f32;
  bool strided = false;
  size_t optional_inputs = 3;

  // Both ops, with all their results.
  Graph graph() const {
    const Recurrence net(mode, direction, src, {layers, 0, hidden, 0});
    Builder b;
    const auto strides = [&](const Dims& shape) {
      Dims order = identity_order(rank_of(shape));
      if (!strided) return strides_in_order(shape, order);
      std::ranges::reverse(order);
      Dims apart = strides_in_order(shape, order);
      for (int64_t& stride : apart) stride *= 2;
      return apart;
    };
    const auto input = [&](const Dims& shape) { return b.input(type, shape, strides(shape)); };
    const auto constant = [&](const Dims& shape) {
      return b.constant(type, shape, strides(shape));
    };
    Tensors forward{input(src), constant(net.weights_shape(net.width)),
                    constant(net.weights_shape(hidden))};
    Tensors backward = forward;
    backward.push_back(input(net.result_shape()));
    const size_t states = net.has_cell_state() ? 2 : 1;
    for (size_t i = 0; i < std::min(optional_inputs, states + 1); ++i) {
      forward.push_back(i == 0 ? constant(net.bias_shape()) : input(net.state_shape()));
      backward.push_back(forward.back());
      if (i > 0) backward.push_back(input(net.state_shape()));
    }
    const Attributes attributes{attr::mode(mode), attr::direction(direction)};
    for (const Tensor& result : b.results(1 + states, OpKind::Recurrent, forward, attributes))
      b.output(result);
    for (const Tensor& result :
         b.results(4 + states, OpKind::RecurrentBackward, backward, attributes))
      b.output(result);
    return b.finish();
  }
};

TEST(Recurrent, RunsEachCellInEachDirection) {
  for (const std::string_view mode : Recurrence::cell_names) {
    for (const std::string_view direction : Recurrence::direction_names) {
      SCOPED_TRACE(cat(mode, " ", direction));
      expect_right_and_fast(Network{std::string(mode), std::string(direction), {5, 3, 7}}.graph());
      expect_right_and_fast(
          Network{.mode = std::string(mode), .direction = std::string(direction), .layers = 3}
              .graph());
    }
  }
}

TEST(Recurrent, TakesOneStepOfOneSample) {
  for (const std::string_view mode : Recurrence::cell_names)
    expect_right_and_fast(Network{std::string(mode), "forward", {1, 1, 1}, 1, 1}.graph());
}

TEST(Recurrent, TakesWhatIsLeftOutAsZero) {
  for (const size_t count : {0, 1, 2})
    expect_right_and_fast(Network{.optional_inputs = count}.graph());
}

TEST(Recurrent, TakesStridedInputs) { expect_right_and_fast(Network{.strided = true}.graph()); }

TEST(Recurrent, FeedsConcatsSlicesAndTransposes) {
  Builder b;
  const Tensor x = b.transpose(b.input(f32, {3, 5, 32}), {1, 0, 2});
  const auto layer = [&](const std::string& direction) {
    return b.op(OpKind::Recurrent,
                {x, b.constant(f32, {1, 1, 32, 128}), b.constant(f32, {1, 1, 32, 128})},
                {attr::direction(direction)});
  };
  b.output(b.transpose(b.concat({layer("forward"), layer("reverse")}, 2), {1, 0, 2}));
  b.output(b.op(OpKind::Slice, {layer("forward")}, {attr::axis(0), attr::start(4), attr::stop(5)}));
  expect_right_and_fast(b.finish());
}

TEST(Recurrent, GivesGradientsForAnInputWiderThanItsGates) {
  for (const std::string_view cell : Recurrence::cell_names) {
    for (const int64_t hidden : {1, 7}) {
      const Recurrence net(cell, "both_concat", {2, 40, 100}, {1, 2, hidden, 0});
      Builder b;
      b.results(5, OpKind::RecurrentBackward,
                {b.input(f32, {2, 40, 100}), b.constant(f32, net.weights_shape(100)),
                 b.constant(f32, net.weights_shape(hidden)), b.input(f32, net.result_shape()),
                 b.constant(f32, net.bias_shape()), b.input(f32, net.state_shape())},
                {attr::mode(std::string(cell)), attr::direction("both_concat")});
      expect_right_and_fast(b.finish());
    }
  }
}

TEST(Recurrent, TakesHalves) {
  for (const DataType type : {bf16, f16})
    for (const std::string_view mode : Recurrence::cell_names)
      expect_right_and_fast(Network{.mode = std::string(mode), .layers = 2, .type = type}.graph());
}

TEST(Recurrent, TakesEmptyTensors) {
  for (const Dims& src : {Dims{0, 3, 7}, Dims{5, 0, 7}, Dims{5, 3, 0}})
    expect_matches_reference(Network{.src = src}.graph());
}

TEST(Recurrent, KeepsItsStateThroughAnEmptySequence) {
  Builder b;
  const Tensors inputs{b.input(f32, {0, 1, 3}), b.constant(f32, {1, 1, 3, 2}),
                       b.constant(f32, {1, 1, 2, 2}), b.constant(f32, {1, 1, 2}),
                       b.input(f32, {1, 1, 1, 2})};
  const Tensor last =
      b.output(b.results(2, OpKind::Recurrent, inputs, {attr::mode("rnn_tanh")})[1]);
  expect_outputs(b.finish(), {{inputs[4].id, {3, -4}}}, {{last.id, {3, -4}}});
}

TEST(Recurrent, PacksAndWidensConstantWeightsOnce) {
  for (const DataType type : {f32, f16}) {
    const std::vector<KernelInfo> kernels = kernels_of(Network{.type = type}.graph());
    EXPECT_EQ(std::ranges::count(kernels, "pack", &KernelInfo::op), 4);
    for (const KernelInfo& kernel : kernels) EXPECT_TRUE(kernel.op != "pack" || kernel.hoisted);
  }
}

TEST(Recurrent, SharesAPartitionWithItsQuantizationAndTakesWeightsOfFullRange) {
  Builder b;
  const auto data = [&](const Dims& shape) { return b.dequantize(b.input(u8, shape), 0.01F, 128); };
  const Tensors weights{b.constant(s8, {1, 1, 24, 76}), b.constant(s8, {1, 1, 19, 76})};
  const Tensor y = b.op(OpKind::Recurrent, {data({6, 3, 24}), b.dequantize(weights[0], 0.002F),
                                            b.dequantize(weights[1], 0.002F),
                                            b.constant(f32, {1, 1, 76}), data({1, 1, 3, 19})});
  b.quantize(y, u8, 0.01F, 128);
  const Graph graph = b.finish();
  EXPECT_EQ(partition(graph, Policy::fusion).size(), 1);
  expect_matches_reference(graph, {{weights[0].id, {127, 127, -128, 120, -128}}});
  expect_fast_kernels(graph);
}

TEST(Recurrent, RunsOnFewerThreadsThanItWasCompiledFor) {
  const Graph graph = Network{.src = {4, 16, 40}, .hidden = 70}.graph();
  const tools::Tensors inputs = inputs_for(graph);
  const tools::Values expected = tools::reference_outputs(graph, inputs);
  for (const int threads : {1, 2}) {
    const ThreadCount at_first(3);
    tools::Session session(graph, inputs, Policy::max);
    const ThreadCount later(threads);
    session.run();
    for (const auto& [id, actual] : tools::outputs_in(graph, session.results()))
      EXPECT_TRUE(is_close(expected.at(id), actual, 1e-5)) << "tensor " << id;
  }
}

TEST(Recurrent, NamesWhatIsWrongWithItsInputs) {
  const auto with = [](const std::vector<Dims>& shapes, const Attributes& attributes = {}) {
    return [=] {
      Builder b;
      Tensors inputs;
      for (const Dims& shape : shapes) inputs.push_back(b.input(f32, shape));
      b.op(OpKind::Recurrent, inputs, attributes);
    };
  };
  const Dims src{5, 3, 2};
  const Dims weights{1, 1, 2, 8};
  const Dims state{1, 1, 3, 2};
  constexpr Status bad_shape = Status::invalid_shape;
  EXPECT_TRUE(fails_with(bad_shape, "src to have rank 3", with({{5, 2}, weights, weights})));
  EXPECT_TRUE(fails_with(bad_shape, "hidden_weights to have shape",
                         with({src, weights, weights}, {attr::direction("both_sum")})));
  EXPECT_TRUE(fails_with(bad_shape, "bias to have shape", with({src, weights, weights, {8}})));
  EXPECT_TRUE(fails_with(bad_shape, "hidden to have shape",
                         with({src, weights, weights, {1, 1, 8}, {1, 1, 2, 2}})));
  EXPECT_TRUE(fails_with(bad_shape, "give the first layer its own op",
                         with({{5, 3, 7}, {2, 1, 7, 8}, {2, 1, 2, 8}})));
  EXPECT_TRUE(
      fails_with(Status::invalid_op, "only an lstm has a cell state",
                 with({src, weights, weights, {1, 1, 8}, state, state}, {attr::mode("gru")})));
}

}  // namespace
}  // namespace tenon
