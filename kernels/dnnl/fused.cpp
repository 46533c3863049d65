#include "kernels/dnnl/fused.hpp"

#include <algorithm>

#include "interface/text.hpp"
#include "kernels/dnnl/post_ops.hpp"
#include "kernels/raw_sums.hpp"
#include "kernels/table.hpp"

namespace tenon::kernels::onednn {
namespace {

using ir::Operand;

constexpr size_t most_inputs = 47;

int32_t zero_point(const Problem& problem) {
  const int64_t* zero = ir::zero_point_of(problem.op);
  return zero != nullptr ? static_cast<int32_t>(*zero) : 0;
}

// The rest of an epilogue as an op of its own, which finds the primitive's result after its inputs.
Problem remainder(const Problem& problem, ir::Program rest, const Layout& result) {
  const Operand head = Operand::input(problem.inputs.size());
  if (rest.empty()) rest = {{{ir::Fn::copy, {head}}}, {0}};
  for (ir::Step& step : rest.steps) std::ranges::replace(step.operands(), Operand::head(), head);
  std::vector<Layout> inputs = problem.inputs;
  std::fill_n(inputs.begin(), ir::operand_count(problem.op), Layout::dense(DataType::u8, {}));
  inputs.push_back(result);
  return {ir::Eltwise{std::move(rest)}, std::move(inputs), problem.outputs, problem.target};
}

class FusedKernel final : public Kernel {
 public:
  FusedKernel(const Problem& problem, const Recipe& recipe, const dnnl::primitive_desc& descriptor,
              const PostOps& post, const Layout& result)
      : primitive_(descriptor, arguments_of(problem, recipe, post, descriptor.dst_desc(0))),
        zero_point_(zero_point(problem)),
        summand_(post.summand) {
    traits_.implementation = primitive_.implementation();
    traits_.packings = recipe.packings;
    for (size_t i = 0; i < recipe.operands.size(); ++i) inputs_.push_back(i);
    inputs_.append_range(post.inputs);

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

    std::array<void*, most_inputs + 2> addresses;
    void** next = std::ranges::transform(inputs_, addresses.data(), [&](size_t input) {
                    return arguments.inputs[input];
                  }).out;
    next[0] = result;
    next[1] = const_cast<int32_t*>(&zero_point_);
    primitive_.run(addresses, arguments.scratchpad);
    if (!rest_) return;
    *std::ranges::copy(arguments.inputs, addresses.begin()).out = result;
    rest_->run({addresses, arguments.outputs, arguments.scratchpad, arguments.threads});
  }

 private:
  static std::vector<Primitive::Argument> arguments_of(const Problem& problem, const Recipe& recipe,
                                                       const PostOps& post, const Desc& result) {
    std::vector<Primitive::Argument> all = recipe.operands;
    all.append_range(post.arguments);
    all.push_back({DNNL_ARG_DST, result});
    if (zero_point(problem) != 0)
      all.push_back(
          {DNNL_ARG_ATTR_ZERO_POINTS | DNNL_ARG_SRC, describe(Layout::dense(DataType::s32, {1}))});
    return all;
  }

  Primitive primitive_;
  int32_t zero_point_;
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
  if (type == DataType::u8 || type == DataType::s8) return rest.empty();
  return type == DataType::f32 || ((type == DataType::bf16 || type == DataType::f16) &&
                                   std::ranges::all_of(rest.steps, commutes));
}

}  // namespace

bool has_integers(const Problem& problem) {
  return ir::zero_point_of(problem.op) != nullptr && bits_of(problem.inputs[0].type) == 8;
}

dnnl::primitive_attr product_attributes(const Problem& problem) {
  dnnl::primitive_attr attributes = attributes_for(problem.target);
  if (zero_point(problem) != 0) attributes.set_zero_points_mask(DNNL_ARG_SRC, 0);
  return attributes;
}

Packing weight_packing(const Problem& problem, const Desc& from, const Desc& to) {
  Packing request = packing(1, from, to);
  // Sums behind the weights make up for a signed source, or for a zero point.
  if (has_integers(problem))
    request.recipe +=
        cat(" for ", problem.inputs[0].type, zero_point(problem) != 0 ? " with a zero point" : "");
  return request;
}

Offer fused_kernel(const Problem& problem, const Recipe& recipe) {
  if (has_integers(problem) && problem.target.isa < Isa::avx512_vnni)
    return refuse("without VNNI, oneDNN's sums of bytes saturate");
  if (gives_raw_sums(problem)) return refuse("oneDNN may round its sums to f32");
  if (problem.inputs.size() > most_inputs)
    return refuse(cat("it has more than ", most_inputs, " inputs"));
  const ir::Program& epilogue = *ir::epilogue_of(problem.op);
  const Layout& output = problem.outputs[0];
  const Layout staging = Layout::dense(DataType::f32, output.shape);

  // From the most fused to the least: every post-op, just the bias, nothing.
  for (const size_t most :
       {epilogue.steps.size(), size_t{has_integers(problem) ? 2U : 1U}, size_t{0}}) {
    for (const Layout* result : {&output, &staging}) {
      const PostOps post = take_post_ops(problem, recipe, *result, most);
      if (!(result->is_dense() || recipe.writes_strided) ||
          !commutes_with_rounding(epilogue.after_cut(post.steps), result->type))
        continue;
      dnnl::primitive_attr attributes = product_attributes(problem);
      attributes.set_post_ops(post.chain);
      if (post.scale_mask) attributes.set_scales_mask(DNNL_ARG_WEIGHTS, *post.scale_mask);
      const dnnl::primitive_desc descriptor =
          recipe.create(post.bias, recipe.describe_result(*result), attributes);
      if (is_optimized(descriptor))
        return offer<FusedKernel>(problem, recipe, descriptor, post, *result);
    }
  }
  return refuse("oneDNN has only reference code for it");
}

}  // namespace tenon::kernels::onednn
