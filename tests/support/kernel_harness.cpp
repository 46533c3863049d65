#include "tests/support/kernel_harness.hpp"

#include <deque>

#include "backend/buffer.hpp"
#include "backend/text_form.hpp"
#include "backend/threads.hpp"
#include "interface/text.hpp"
#include "kernels/processor.hpp"
#include "kernels/reference/evaluate.hpp"
#include "kernels/table.hpp"
#include "tests/support/guarded.hpp"
#include "tests/support/thread_count.hpp"

namespace tenon::test {
namespace {

using kernels::Layout;
using kernels::Problem;
using reference::Array;

kernels::Offer offer_of(std::string_view name, const Problem& problem) {
  for (const kernels::Candidate& candidate : kernels::candidates())
    if (candidate.name == name) return candidate.create(problem);
  fail(Status::invalid_argument, "there is no kernel called ", name);
}

const ir::Node& only_node(const ir::Graph& graph) {
  if (graph.schedule().size() != 1) fail(Status::invalid_argument, "expected exactly one op");
  return graph.node(graph.schedule()[0]);
}

LogicalTensor described(const Layout& layout) {
  return {0, layout.type, layout.shape, layout.strides};
}

Array sample(const Layout& layout, unsigned seed) {
  using enum DataType;
  switch (layout.type) {
    case boolean: return round_to(u8, uniform(layout.shape, 0, 1, seed));
    case u8: return uniform(layout.shape, 0, 255, seed);
    case u4: return uniform(layout.shape, 0, 15, seed);
    case s4: return uniform(layout.shape, -8, 7, seed);
    case s8:
    case s32:
    case s64: return uniform(layout.shape, -128, 127, seed);
    default: return uniform(layout.shape, -1, 1, seed);
  }
}

double tolerance_of(const Problem& problem, const Layout& output) {
  return bits_of(output.type) <= 16 || problem.target.fpmath != FpMath::strict ? 0.03 : 1e-4;
}

void run(const Kernel& kernel, std::span<void* const> inputs, std::span<void* const> outputs,
         int threads) {
  const GuardedMemory scratchpad(aligned(kernel.traits().scratchpad_bytes));
  kernel.run({inputs, outputs, scratchpad.data(), threads});
}

class Trial {
 public:
  Trial(const Problem& problem, const KernelCheck& check) : check_(check) {
    std::vector<Array> values;
    for (const Layout& input : problem.inputs) {
      const size_t port = values.size();
      values.push_back(
          inputs_
              .emplace_back(described(input), check.inputs.contains(port)
                                                  ? tiled(input.shape, check.inputs.at(port))
                                                  : sample(input, port + 1))
              .values());
    }
    std::vector<ir::TensorType> types;
    for (const Layout& output : problem.outputs) types.push_back({output.type, output.shape});
    expected_ = reference::evaluate(problem.op, {values.begin(), values.end()}, types);
  }

  void expect_match(const Problem& problem, const Kernel& kernel, int threads,
                    std::optional<size_t> overwritten = {}) const {
    std::deque<GuardedTensor> results;
    std::vector<void*> outputs;
    for (const Layout& output : problem.outputs)
      outputs.push_back(results.emplace_back(described(output)).memory.data());
    std::vector<void*> inputs;
    for (const GuardedTensor& input : inputs_) inputs.push_back(input.memory.data());
    if (overwritten) {
      std::ranges::copy(inputs_[*overwritten].memory.bytes(), results[0].memory.data());
      inputs[*overwritten] = outputs[0];
    }
    std::deque<GuardedMemory> packed;
    for (const Packing& packing : kernel.traits().packings) {
      void* memory = packed.emplace_back(aligned(packing.bytes)).data();
      run(*packing.packer, {&inputs[packing.input], 1}, {&memory, 1}, threads);
      inputs[packing.input] = memory;
    }

    run(kernel, inputs, outputs, threads);
    for (size_t i = 0; i < results.size(); ++i) {
      const Array actual = results[i].values();
      EXPECT_TRUE(check_.each_within
                      ? each_is_close(expected_[i].data, actual.data, *check_.each_within)
                      : is_close(expected_[i], actual, tolerance_of(problem, problem.outputs[i])))
          << "output " << i << (overwritten ? ", in place" : "");
      EXPECT_TRUE(results[i].has_untouched_gaps()) << "output " << i;
    }
  }

 private:
  const KernelCheck& check_;
  std::deque<GuardedTensor> inputs_;
  std::vector<Array> expected_;
};

}  // namespace

void expect_kernel_matches(std::string_view candidate, std::string_view text,
                           const KernelCheck& check) {
  const ir::Graph graph = ir::parse(text);
  Problem problem(graph, only_node(graph), {});
  const Trial trial(problem, check);
  for (int level = 0; level <= static_cast<int>(kernels::best_isa()); ++level) {
    for (const int threads : {1, 3}) {
      const ThreadCount offered(threads);
      const ThreadScope scope(threads);
      problem.target = {threads, static_cast<Isa>(level)};
      SCOPED_TRACE(cat(candidate, " for ", problem.target.isa, ", ", threads, " threads:\n", text));
      const auto [kernel, refusal] = offer_of(candidate, problem);
      if (!kernel && problem.target.isa < check.least_isa) continue;
      ASSERT_TRUE(kernel) << "it refuses, as " << refusal;
      trial.expect_match(problem, *kernel, scope.threads());
      for (const size_t input : kernel->traits().overwritable)
        if (problem.inputs[input].same_as(problem.outputs[0]))
          trial.expect_match(problem, *kernel, scope.threads(), input);
    }
  }
}

std::string refusal_of(std::string_view candidate, std::string_view text) {
  const ir::Graph graph = ir::parse(text);
  return offer_of(candidate, {graph, only_node(graph), {1, kernels::best_isa()}}).refusal;
}

}  // namespace tenon::test
