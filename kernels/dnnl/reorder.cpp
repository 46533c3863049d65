#include "interface/text.hpp"
#include "kernels/dnnl/candidates.hpp"
#include "kernels/dnnl/primitive.hpp"

namespace tenon::kernels::onednn {
namespace {

class ReorderKernel final : public Kernel {
 public:
  ReorderKernel(const Desc& from, const Desc& to)
      : primitive_(dnnl::reorder::primitive_desc(engine(), from, engine(), to, attributes_for({})),
                   {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}}) {
    traits_.implementation = primitive_.implementation();
    reserve_scratch(primitive_.scratchpad_bytes());
  }

  void run(const Arguments& arguments) const override {
    primitive_.run(std::array{arguments.inputs[0], arguments.outputs[0]}, arguments.scratchpad);
  }

 private:
  Primitive primitive_;
};

int64_t innermost_axis(const Layout& layout) {
  int64_t innermost = -1;
  for (const int64_t axis : memory_order(layout.shape, layout.strides))
    if (layout.shape[axis] > 1) innermost = axis;
  return innermost;
}

// As a type of the same size that oneDNN moves without converting it.
Desc describe_bits(Layout layout) {
  const int bits = bits_of(layout.type);
  layout.type = bits == 8 ? DataType::u8 : bits == 16 ? DataType::bf16 : DataType::f32;
  return describe(layout);
}

Offer create(const Problem& problem) {
  if (problem.as<ir::Eltwise>().steps != ir::copy_op().steps)
    return refuse("it is not a plain copy");
  const Layout& from = problem.inputs[0];
  const Layout& to = problem.outputs[0];
  if (from.type != to.type || from.shape != to.shape || may_overlap(from.shape, from.strides))
    return refuse("it converts or broadcasts");
  if (innermost_axis(from) == innermost_axis(to)) return refuse("it does not transpose");
  if (bits_of(from.type) < 8 || bits_of(from.type) > 32) return refuse(cat("it moves ", from.type));
  const auto kernel = reorder_kernel(describe_bits(from), describe_bits(to));
  const std::string& implementation = kernel->traits().implementation;
  return implementation.starts_with("dnnl:jit") || implementation.starts_with("dnnl:brgemm")
             ? Offer{kernel}
             : refuse("oneDNN has no vector code for it");
}

}  // namespace

std::shared_ptr<const Kernel> reorder_kernel(const Desc& from, const Desc& to) {
  return std::make_shared<ReorderKernel>(from, to);
}

Packing packing(size_t input, const Desc& from, const Desc& to) {
  // The size tells layouts apart that differ only by sums kept behind the data.
  const std::string recipe =
      cat("dnnl ", static_cast<int>(to.get_data_type()), " ", to.get_padded_dims(), "@",
          to.get_strides(), " blocks ", to.get_inner_blks(), " of ", to.get_inner_idxs(), " in ",
          to.get_size(), " bytes");
  return {input, recipe, to.get_size(), reorder_kernel(from, to)};
}

Offer reorder(const Problem& problem) { return guarded(problem, create); }

}  // namespace tenon::kernels::onednn
