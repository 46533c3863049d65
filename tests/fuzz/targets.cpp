#include "tests/fuzz/targets.hpp"

#include <array>
#include <stdexcept>
#include <utility>

#include "backend/text_form.hpp"
#include "backend/verifier.hpp"
#include "interface/text.hpp"
#include "tenon/json.hpp"
#include "tools/support/safetensors.hpp"

namespace tenon::fuzz {
namespace {

using Rewrite = std::string (*)(std::string_view);

std::string rewritten(const std::string& written, Rewrite rewrite) {
  try {
    return rewrite(written);
  } catch (const Error& error) {
    throw std::logic_error(cat("wrote\n", written, "\nand refused it: ", error.what()));
  }
}

void expect_round_trip(const std::string& written, Rewrite rewrite) {
  if (const std::string again = rewritten(written, rewrite); again != written)
    throw std::logic_error(cat("wrote\n", written, "\nand read it as\n", again));
}

void read_graph(std::string_view input) {
  const Graph graph = infer_shapes(from_json(input));
  expect_round_trip(to_json(graph), [](std::string_view text) { return to_json(from_json(text)); });
}

void read_ir(std::string_view input) {
  const ir::Graph graph = ir::parse(input);
  // Reading numbers the values afresh, so only the second printing is sure to last.
  const auto reprinted = [](std::string_view text) { return print(ir::parse(text)); };
  expect_round_trip(rewritten(print(graph), reprinted), reprinted);
  // The last stage has checks of its own, which a graph need not pass to be read.
  try {
    verify(graph, ir::Stage::laid_out);
  } catch (const Error& error) {
    if (error.status() == Status::internal) throw;
  }
}

std::string rewritten_tensors(std::string_view input) {
  const tools::Tensors tensors = tools::parse_safetensors(input, graph_of_every_type());
  std::vector<const tools::Tensor*> list;
  for (const auto& [id, tensor] : tensors) list.push_back(&tensor);
  return tools::to_safetensors(list);
}

void read_tensors(std::string_view input) {
  expect_round_trip(rewritten_tensors(input), rewritten_tensors);
}

constexpr std::array all_targets{Target{"graph", read_graph}, Target{"ir", read_ir},
                                 Target{"safetensors", read_tensors}};

}  // namespace

bool Target::accepts(std::string_view input) const {
  try {
    read(input);
    return true;
  } catch (const Error& error) {
    if (error.status() == Status::internal) throw;
    return false;
  }
}

std::span<const Target> targets() { return all_targets; }

const Target& target_named(std::string_view name) {
  const auto* const found = std::ranges::find(all_targets, name, &Target::name);
  if (found == all_targets.end()) fail(Status::invalid_argument, "no fuzz target is named ", name);
  return *found;
}

const Graph& graph_of_every_type() {
  static const Graph graph = [] {
    Op op(0, OpKind::Wildcard, {});
    for (auto code = std::to_underlying(DataType::f32);
         code <= std::to_underlying(DataType::boolean); ++code) {
      const auto type = static_cast<DataType>(code);
      op.inputs.push_back({op.inputs.size(), type, Dims{}});
      op.inputs.push_back({op.inputs.size(), type, Dims{3, 0}});
      op.inputs.push_back({op.inputs.size(), type, Dims{5}});
      op.inputs.push_back({op.inputs.size(), type, Dims{2, 3}, Dims{1, 3}});
    }
    Graph result;
    result.add(std::move(op));
    return result;
  }();
  return graph;
}

}  // namespace tenon::fuzz
