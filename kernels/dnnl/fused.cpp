#include "kernels/dnnl/fused.hpp"

#include <algorithm>

#include "interface/text.hpp"
#include "kernels/dnnl/post_ops.hpp"
#include "kernels/table.hpp"

namespace tenon::kernels::onednn {
namespace {

using ir::Operand;

constexpr size_t most_inputs = 47;

// The rest of an epilogue as an op of its own, which finds the primitive's result after its inputs.
Problem remainder(const Problem& problem, ir::Program rest, const Layout& result) {
  const Operand head = Operand::input(problem.inputs.size());
  if (rest.empty()) rest = {{{ir::Fn::copy, {head}}}, {0}};
  for (ir::Step& step : rest.steps) std::ranges::replace(step.operands(), Operand::head(), head);
  std::vector<Layout> inputs = problem.inputs;
  std::fill_n(inputs.begin(), ir::operand_count(problem.op), Layout::dense(DataType::f32, {}));
  inputs.push_back(result);
  return {ir::Eltwise{std::move(rest)}, std::move(inputs), problem.outputs, problem.target};
}

class FusedKernel final : public Kernel {
 public:
  FusedKernel(const Problem& problem, const Recipe& recipe, const dnnl::primitive_desc& descriptor,
              const PostOps& post, const Layout& result)
      : primitive_(descriptor, arguments_of(recipe, post, descriptor.dst_desc(0))),
        summand_(post.summand) {
    traits_.implementation = primitive_.implementation();
    traits_.packings = recipe.packings;
    for (size_t i = 0; i < recipe.operands.size(); ++i) inputs_.push_back(i);
    inputs_.insert(inputs_.end(), post.inputs.begin(), post.inputs.end());

    const bool staged = !result.same_as(problem.outputs[0]);
    const ir::Program rest = ir::epilogue_of(problem.op)->after_cut(post.steps);
    if (staged || !rest.empty()) {
      rest_ = choose_kernel(remainder(problem, rest, result), {}).kernel;
      traits_.implementation += "+" + rest_->traits().implementation;
    }
    if (summand_) fetch_summand_ = copy_kernel(result, result, problem.target);
    if (summand_ && !staged) traits_.overwritable = {*summand_};

    // These run one after the other, so they share the front of the scratchpad.
    const auto bytes_for = [](const auto& kernel) {
      return kernel ? kernel->traits().scratchpad_bytes : 0;
    };
    reserve_scratch(
        std::max({primitive_.scratchpad_bytes(), bytes_for(rest_), bytes_for(fetch_summand_)}));
    if (staged) staging_ = reserve_scratch(result.bytes());
  }

  void run(const Arguments& arguments) const override {
    void* result = staging_ ? arguments.scratchpad + *staging_ : arguments.outputs[0];
    if (summand_ && arguments.inputs[*summand_] != result)
      fetch_summand_->run({arguments.inputs.subspan(*summand_, 1),
                           {&result, 1},
                           arguments.scratchpad,
                           arguments.threads});

    std::array<void*, most_inputs + 1> addresses;
    *std::ranges::transform(inputs_, addresses.begin(), [&](size_t input) {
       return arguments.inputs[input];
     }).out = result;
    primitive_.run(addresses, arguments.scratchpad);
    if (!rest_) return;
    *std::ranges::copy(arguments.inputs, addresses.begin()).out = result;
    rest_->run({addresses, arguments.outputs, arguments.scratchpad, arguments.threads});
  }

 private:
  static std::vector<Primitive::Argument> arguments_of(const Recipe& recipe, const PostOps& post,
                                                       const Desc& result) {
    std::vector<Primitive::Argument> all = recipe.operands;
    all.insert(all.end(), post.arguments.begin(), post.arguments.end());
    all.push_back({DNNL_ARG_DST, result});
    return all;
  }

  Primitive primitive_;
  std::vector<size_t> inputs_;
  std::optional<size_t> summand_;
  std::shared_ptr<const Kernel> fetch_summand_;
  std::shared_ptr<const Kernel> rest_;
  std::optional<size_t> staging_;
};

// Whether rounding to the output's type before these steps gives what rounding after them does.
bool commutes_with_rounding(const ir::Program& rest, DataType type) {
  const auto commutes = [&](const ir::Step& step) {
    return step.fn == ir::Fn::relu || step.fn == ir::Fn::clamp ||
           step.fn == (type == DataType::bf16 ? ir::Fn::to_bf16 : ir::Fn::to_f16);
  };
  return type == DataType::f32 || ((type == DataType::bf16 || type == DataType::f16) &&
                                   std::ranges::all_of(rest.steps, commutes));
}

}  // namespace

Offer fused_kernel(const Problem& problem, const Recipe& recipe) {
  if (problem.inputs.size() > most_inputs)
    return refuse(cat("it has more than ", most_inputs, " inputs"));
  const ir::Program& epilogue = *ir::epilogue_of(problem.op);
  const Layout& output = problem.outputs[0];
  const Layout staging = Layout::dense(DataType::f32, output.shape);

  // From the most fused to the least: every post-op, just the bias, nothing.
  for (const size_t most : {epilogue.steps.size(), size_t{1}, size_t{0}}) {
    for (const Layout* result : {&output, &staging}) {
      const PostOps post = take_post_ops(problem, recipe, *result, most);
      if (!(result->is_dense() || recipe.writes_strided) ||
          !commutes_with_rounding(epilogue.after_cut(post.steps), result->type))
        continue;
      dnnl::primitive_attr attributes = attributes_for(problem.target);
      attributes.set_post_ops(post.chain);
      const dnnl::primitive_desc descriptor =
          recipe.create(post.bias, recipe.describe_result(*result), attributes);
      if (is_optimized(descriptor))
        return offer<FusedKernel>(problem, recipe, descriptor, post, *result);
    }
  }
  return refuse("oneDNN has only reference code for it");
}

}  // namespace tenon::kernels::onednn
