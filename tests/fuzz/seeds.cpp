#include "tests/fuzz/seeds.hpp"

#include <ranges>

#include "backend/import.hpp"
#include "backend/rewriter.hpp"
#include "backend/text_form.hpp"
#include "interface/schema.hpp"
#include "interface/text.hpp"
#include "passes/passes.hpp"
#include "tenon/builder.hpp"
#include "tenon/json.hpp"
#include "tests/support/random_graph.hpp"
#include "tools/support/safetensors.hpp"

namespace tenon::fuzz {
namespace {

// So many that even the rarest op is sure to be among them.
constexpr unsigned random_graphs = 3000;
constexpr int64_t always_compiled = 400;

bool is_kept_whole(int64_t index) { return index < always_compiled && index % 50 == 1; }

// The ops that random graphs lack.
Graph other_ops() {
  using namespace types;
  using enum OpKind;
  Builder g;
  const auto floats = [&](const Dims& shape) { return g.input(f32, shape); };
  const auto image = floats({1, 4, 5, 3});
  for (const OpKind kind : {Cos, Sin, Rsqrt}) g.op(kind, {image});
  for (const OpKind kind : {Equal, NotEqual, Greater, Less, LessEqual}) g.op(kind, {image, image});
  const auto flags = g.op(LogicalNot, {g.input(boolean, {3})});
  for (const OpKind kind : {LogicalAnd, LogicalOr}) g.op(kind, {flags, flags});

  g.op(Constant, {}, {attr::value(3)});
  g.op(Gather, {image, g.op(Range, {}, {attr::shape({2})})}, {attr::axis(1)});
  g.op(Expand, {floats({3, 1})}, {attr::shape({2, 3, 4})});
  g.op(Slice, {image}, {attr::axis(2), attr::start(1), attr::stop(5), attr::step(2)});
  g.pad(image, {0, 1, 2, 0}, {0, 2, 1, 0}, 7);
  g.results(2, QuantizationParameters, {image});

  g.op(LRN, {image}, {attr::size(3)});
  g.op(LRNBackward, {image, image}, {attr::size(3)});
  g.op(ROIPool, {image, floats({2, 5})}, {attr::sizes({2, 3})});
  g.op(BinaryConvolution, {g.op(Binarize, {image, floats({3})}), g.input(u1, {2, 2, 3, 4})},
       {attr::strides({1, 1}), attr::dilations({1, 1}), attr::pads_begin({1, 0}),
        attr::pads_end({0, 1})});

  const auto steps = floats({2, 3, 5});
  const auto weights = floats({1, 1, 5, 20});
  g.op(RecurrentBackward, {steps, weights, weights, g.op(Recurrent, {steps, weights, weights})});
  return g.finish();
}

// One seed is kept for each name, so for each op with each number of inputs.
std::string seed_name(std::string_view op, size_t inputs) { return cat(op, "-", inputs); }

std::string compact_json(const Graph& graph) {
  std::string text = to_json(graph);
  std::erase_if(text, [](char c) { return c == ' ' || c == '\n'; });
  return text;
}

// Without strides, and with the shapes of results left open, a changed extent contradicts nothing.
Graph alone_and_open(Op op) {
  for (LogicalTensor& input : op.inputs) input.strides.reset();
  for (LogicalTensor& output : op.outputs) {
    output.strides.reset();
    if (!schema_of(op.kind).reads_output_shape) output.shape.reset();
  }
  op.after.clear();
  Graph graph;
  graph.add(std::move(op));
  return graph;
}

std::vector<Graph> sample_graphs() {
  std::vector<Graph> graphs{other_ops()};
  for (unsigned seed = 0; seed < random_graphs; ++seed)
    graphs.push_back(infer_shapes(test::random_graph(seed)));
  return graphs;
}

Seeds graph_seeds() {
  Seeds seeds;
  for (const auto& [index, graph] : std::views::enumerate(sample_graphs())) {
    if (is_kept_whole(index)) seeds[cat("whole-", index)] = compact_json(graph);
    for (const Op& op : graph.ops())
      if (const std::string name = seed_name(name_of(op.kind), op.inputs.size());
          !seeds.contains(name))
        seeds[name] = compact_json(alone_and_open(op));
  }
  seeds["Wildcard-1"] = compact_json(alone_and_open({0, OpKind::Wildcard, {{1}}, {{2}}}));
  return seeds;
}

ir::Graph alone(const ir::Graph& graph, const ir::Node& node) {
  ir::Graph result;
  ir::Rewriter rewriter(result);
  std::vector<ir::ValueId> inputs;
  for (const ir::ValueId id : node.inputs)
    inputs.push_back(rewriter.add_input(inputs.size(), graph.value(id),
                                        dense_strides(graph.value(id).shape), false));
  for (const ir::ValueId id : rewriter.add_node(node.op, inputs, graph.output_types(node)))
    rewriter.add_output(id, id);
  return result;
}

void add_nodes(const ir::Graph& graph, Seeds& seeds) {
  for (const ir::NodeId id : graph.schedule()) {
    const ir::Node& node = graph.node(id);
    if (const std::string name = seed_name(name_of(node.op), node.inputs.size());
        !seeds.contains(name))
      seeds[name] = print(alone(graph, node));
  }
}

Seeds ir_seeds() {
  Seeds seeds;
  for (const auto& [index, graph] : std::views::enumerate(sample_graphs())) {
    std::vector<Op> ops = graph.ops();
    std::erase_if(ops, [](const Op& op) { return op.kind == OpKind::End; });
    const auto has_seed = [&](const Op& op) {
      return seeds.contains(seed_name(name_of(op.kind), op.inputs.size()));
    };
    if (index >= always_compiled && std::ranges::all_of(ops, has_seed)) continue;
    passes::Compilation compilation(ir::import_ops(ops, graph.inputs(), graph.outputs()), {});
    for (const passes::Pass& pass : passes::pipeline()) {
      add_nodes(compilation.graph, seeds);
      if (pass.run == passes::select_kernels) break;
      pass.run(compilation);
    }
    if (is_kept_whole(index)) seeds[cat("whole-", index)] = print(compilation.graph);
  }
  // The passes make these only for large images, or for the kernel that this machine picks.
  add_nodes(ir::parse(R"(%x: f32[1,4,4,2], %e: f32[1,1,2,6], %w: f32[3,3,1,6], %p: f32[1,1,6,5]
%k: f32[1,1,6,5] = pack(%p) {recipe="rows"}
%y: f32[1,2,2,5] = depthwise_block(%x, %e, %w, %k) )"
                      "{strides=[1,1], dilations=[1,1], pads_begin=[0,0], pads_end=[0,0], "
                      "counts=[1,1,1], expand=[relu]}"),
            seeds);
  return seeds;
}

Seeds tensor_seeds() {
  Seeds seeds;
  for (const LogicalTensor& input : graph_of_every_type().inputs()) {
    const tools::Tensor tensor(input);
    const tools::Tensor first(graph_of_every_type().tensor(0));
    seeds[cat(input.id)] = tools::to_safetensors({&tensor});
    if (input.id % 5 == 1) seeds[cat("0-", input.id)] = tools::to_safetensors({&first, &tensor});
  }
  return seeds;
}

}  // namespace

Seeds seeds_of(const Target& target) {
  if (target.name == "graph") return graph_seeds();
  return target.name == "ir" ? ir_seeds() : tensor_seeds();
}

}  // namespace tenon::fuzz
