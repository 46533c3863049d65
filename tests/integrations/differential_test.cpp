// Sends single ops through the installed oneDNN Graph and through the drop-in, so that a misread
// definition cannot hide in both Tenon's reference and its kernels.

#include <cstdlib>
#include <cstring>
#include <set>

#include "interface/files.hpp"
#include "interface/schema.hpp"
#include "interface/text.hpp"
#include "tests/integrations/stock_faults.hpp"
#include "tests/support/graph_harness.hpp"
#include "tests/support/random_graph.hpp"
#include "tests/support/scratch_folder.hpp"
#include "tools/support/onednn_peer.hpp"

namespace tenon::test {
namespace {

namespace fs = std::filesystem;
using enum DataType;
using enum OpKind;

struct Case {
  explicit Case(const Op& op, const TensorNumbers& given = {}) {
    graph.add(op);
    inputs = inputs_for(graph, given);
  }
  const Op& op() const { return graph.ops()[0]; }

  Graph graph;
  tools::Tensors inputs;
};

// For each case the outputs, or nothing if oneDNN cannot run it.
std::vector<std::optional<tools::Values>> run_on_stock(const std::vector<Case>& cases) {
  const ScratchFolder scratch;
  for (size_t i = 0; i < cases.size(); ++i) {
    fs::create_directory(cat(i));
    save_json(cases[i].graph, cat(i, "/graph.json"));
    for (const auto& [id, input] : cases[i].inputs)
      write_file(cat(i, "/", id),
                 {reinterpret_cast<const char*>(input.memory.data()), input.memory.size()});
  }
  // NOLINTNEXTLINE(*-command-processor)
  EXPECT_EQ(std::system("ONEDNN_VERBOSE=none '" TENON_RUN_ON_STOCK "' *"), 0);

  std::vector<std::optional<tools::Values>> results(cases.size());
  for (size_t i = 0; i < cases.size(); ++i) {
    const auto has_file = [&](const LogicalTensor& port) {
      return fs::exists(cat(i, "/", port.id));
    };
    if (!std::ranges::all_of(cases[i].op().outputs, has_file)) continue;
    results[i].emplace();
    for (const LogicalTensor& output : cases[i].op().outputs) {
      const tools::Tensor tensor(output);
      const std::string bytes = read_file(cat(i, "/", output.id), output.bytes());
      std::memcpy(tensor.memory.data(), bytes.data(), bytes.size());
      (*results[i])[output.id] = tensor.values();
    }
  }
  return results;
}

tools::Values run_on_drop_in(const Case& test) {
  tools::OneDnnPeer client(test.graph, test.inputs);
  client.run();
  return tools::outputs_in(test.graph, client.results());
}

std::string text_of(const Op& op) {
  std::string text = cat(op.kind);
  for (const LogicalTensor& input : op.inputs) text += " " + to_string(input);
  text += " ->";
  for (const LogicalTensor& output : op.outputs) text += " " + to_string(output);
  for (const auto& [name, value] : op.attributes)
    text += std::visit([&](const auto& held) { return cat(" ", name, "=", held); }, value);
  return text;
}

// Returns the kinds that were compared.
std::set<OpKind> expect_agreement(const std::vector<Case>& cases) {
  const auto stock = run_on_stock(cases);
  std::set<OpKind> compared;
  for (size_t i = 0; i < cases.size(); ++i) {
    if (!stock[i]) continue;
    const Case& test = cases[i];
    SCOPED_TRACE(text_of(test.op()));
    const bool trusted = !stock_is_wrong_for(test.op());
    const tools::Values reference = tools::reference_outputs(test.graph, test.inputs);
    for (const tools::Comparison& result :
         tools::compare(test.graph, trusted ? *stock[i] : reference, run_on_drop_in(test))) {
      EXPECT_TRUE(result.matches())
          << to_string(result) << "; oneDNN is off the reference by "
          << relative_error(reference.at(result.output), stock[i]->at(result.output));
      if (trusted && !result.degenerate) compared.insert(test.op().kind);
    }
  }
  return compared;
}

#define TENON_LIST_KIND(name) OpKind::name,
constexpr std::array shared_kinds{TENON_DNNL_OP_KINDS(TENON_LIST_KIND)};
#undef TENON_LIST_KIND

bool is_known_to_onednn(const Op& op) {
  const auto is_own = [&](const LogicalTensor& tensor) {
    return tensor.type == s16 || tensor.type == u1 || (tensor.type == s64 && op.kind != Dropout);
  };
  const bool per_row =
      op.attributes.find(attr::qtype.name) != nullptr && op.attributes[attr::qtype] == "per_row";
  const bool over_several_axes = op.kind == LayerNormBackward && op.inputs.back().shape->size() > 1;
  return std::ranges::contains(shared_kinds, op.kind) && !per_row && !over_several_axes &&
         std::ranges::none_of(op.inputs, is_own) && std::ranges::none_of(op.outputs, is_own);
}

// The ops of random graphs, each alone. Every other one is made row-major, which oneDNN takes most.
std::vector<Case> generated_cases(size_t per_kind) {
  std::vector<Case> cases;
  std::map<OpKind, size_t> counts;
  for (unsigned seed = 0; seed < 100 * per_kind; ++seed) {
    const Graph graph = random_graph(seed);
    for (Op op : graph.ops()) {
      const auto is_empty = [](const LogicalTensor& tensor) { return tensor.bytes() == 0; };
      if (op.kind == End || !is_known_to_onednn(op) || counts[op.kind] == per_kind ||
          std::ranges::any_of(op.outputs, is_empty))
        continue;
      op.after.clear();
      const bool dense = counts[op.kind]++ % 2 == 0;
      for (auto* side : {&op.inputs, &op.outputs})
        for (LogicalTensor& tensor : *side)
          if (dense || !tensor.strides) tensor.strides = dense_strides(*tensor.shape);
      cases.emplace_back(op);
    }
  }
  return cases;
}

// TENON_DIFFERENTIAL_CASES sets how many cases each kind gets.
TEST(Differential, EveryKindOfOpAgreesWithOneDnn) {
  const char* count = std::getenv("TENON_DIFFERENTIAL_CASES");
  const std::set<OpKind> compared =
      expect_agreement(generated_cases(count == nullptr ? 16 : std::stoul(count)));
  const std::set<std::string_view> never_alone{"BiasAddBackward", "Dropout", "End", "Pow",
                                               "Reciprocal",      "Wildcard"};
  for (const OpKind kind : shared_kinds)
    EXPECT_TRUE(compared.contains(kind) || never_alone.contains(name_of(kind)))
        << name_of(kind) << " was never compared";
}

Op single(OpKind kind, const std::vector<Dims>& shapes, const Attributes& attributes,
          DataType result = f32) {
  Builder builder;
  std::vector<LogicalTensor> inputs;
  for (const Dims& shape : shapes) inputs.push_back(builder.input(f32, shape));
  builder.op(kind, inputs, attributes, result);
  return builder.finish().ops()[0];
}

TEST(Differential, TiesAndOverflowsRoundAlike) {
  const Numbers values{-1e6, -500, -128.5, -2.5,  -1.5, -0.5, 0.5, 1.5,   2.5,   3.5,   17,
                       19,   22,   127.5,  254.5, 448,  464,  480, 57344, 61440, 70000, 1e6};
  const Dims shape{std::ssize(values)};
  std::vector<Case> cases;
  const auto add = [&](const Op& op) {
    cases.emplace_back(op, TensorNumbers{{op.inputs[0].id, values}});
  };
  add(single(Round, {shape}, {}));
  for (const DataType type : {s8, u8})
    for (const int64_t zero : {0, 3})
      add(single(Quantize, {shape}, {attr::scales({1}), attr::zps({zero})}, type));
  for (const DataType type : {f8_e4m3, f8_e5m2})
    add(single(Quantize, {shape}, {attr::scales({1})}, type));
  for (const DataType type : {bf16, f16}) add(single(TypeCast, {shape}, {}, type));

  const auto stock = run_on_stock(cases);
  for (size_t i = 0; i < cases.size(); ++i) {
    SCOPED_TRACE(text_of(cases[i].op()));
    ASSERT_TRUE(stock[i].has_value());
    EXPECT_TRUE(each_is_close(stock[i]->begin()->second.data,
                              run_on_drop_in(cases[i]).begin()->second.data, 0));
  }
}

TEST(Differential, WindowsMeetTheBorderAlike) {
  std::vector<Case> cases;
  for (const char* padding : {"None", "VALID", "SAME_UPPER", "SAME_LOWER"}) {
    for (const auto& [kernel, stride] :
         {std::pair<int64_t, int64_t>{2, 2}, {3, 2}, {4, 1}, {2, 3}}) {
      const Dims image{1, 5, 6, 3};
      Attributes window{attr::auto_pad(padding), attr::strides({stride, stride}),
                        attr::pads_begin({1, 0}), attr::pads_end({1, 0})};
      cases.emplace_back(single(Convolution, {image, {kernel, kernel, 3, 2}},
                                Attributes(window).set(attr::dilations({1, 1}))));
      for (const char* rounding : {"floor", "ceil"}) {
        window.set(attr::kernel({kernel, kernel})).set(attr::rounding_type(rounding));
        cases.emplace_back(single(MaxPool, {image}, window));
        for (const bool exclude : {false, true})
          cases.emplace_back(
              single(AvgPool, {image}, Attributes(window).set(attr::exclude_pad(exclude))));
      }
    }
  }
  EXPECT_EQ(expect_agreement(cases), (std::set{AvgPool, Convolution, MaxPool}));
}

}  // namespace
}  // namespace tenon::test
