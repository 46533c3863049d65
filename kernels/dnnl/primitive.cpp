#include "kernels/dnnl/primitive.hpp"

#include <utility>

#include "backend/threads.hpp"
#include "interface/text.hpp"
#include "kernels/dnnl/primitive_cache.hpp"

namespace tenon::kernels::onednn {
namespace {

dnnl::primitive make_primitive(const dnnl::primitive_desc_base& descriptor) {
  try {
    dnnl::primitive primitive(descriptor.get());
    primitive_cache::note_added();
    return primitive;
  } catch (const std::bad_alloc&) {
    primitive_cache::flush();
    throw;
  }
}

[[noreturn]] void fail_with(dnnl_status_t status, std::string_view what) {
  if (status == dnnl_out_of_memory) fail(Status::out_of_memory, "out of memory in oneDNN: ", what);
  fail(Status::internal, "oneDNN failed with status ", static_cast<int>(status), ": ", what);
}

}  // namespace

const dnnl::engine& engine() {
  // Never destroyed: kernels in static caches may outlive any other static.
  static const auto* const cpu = new dnnl::engine(dnnl::engine::kind::cpu, 0);
  return *cpu;
}

dnnl::memory::data_type to_dnnl(DataType type) {
  using To = dnnl::memory::data_type;
  switch (type) {
    case DataType::f32: return To::f32;
    case DataType::bf16: return To::bf16;
    case DataType::f16: return To::f16;
    case DataType::f8_e4m3: return To::f8_e4m3;
    case DataType::f8_e5m2: return To::f8_e5m2;
    case DataType::s32: return To::s32;
    case DataType::s8: return To::s8;
    case DataType::u8:
    case DataType::boolean: return To::u8;
    case DataType::s4: return To::s4;
    case DataType::u4: return To::u4;
    default: return To::undef;
  }
}

Desc describe(const Layout& layout) {
  if (layout.rank() == 0) return describe(Layout::dense(layout.type, {1}));
  const Dims order = memory_order(layout.shape, layout.strides);
  Dims strides = layout.strides;
  int64_t next = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    if (layout.shape[*axis] == 1) strides[*axis] = next;
    next = strides[*axis] * layout.shape[*axis];
  }
  return {layout.shape, to_dnnl(layout.type), strides};
}

Desc describe_any(DataType type, const Dims& shape) {
  return {shape, to_dnnl(type), dnnl::memory::format_tag::any};
}

Layout channels_second(const Layout& image) {
  const Dims order = moving_axis(image.rank(), image.rank() - 1, 1);
  return {image.type, permuted(image.shape, order), permuted(image.strides, order)};
}

dnnl::primitive_attr attributes_for(const Target& target) {
  using Mode = dnnl::fpmath_mode;
  constexpr std::array modes{Mode::strict, Mode::tf32, Mode::bf16, Mode::f16, Mode::any};
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  attributes.set_fpmath_mode(modes.at(std::to_underlying(target.fpmath)));
  return attributes;
}

bool is_optimized(const dnnl::primitive_desc_base& descriptor) {
  return descriptor.get(true) != nullptr &&
         std::string_view(descriptor.impl_info_str()).find("ref") == std::string_view::npos;
}

Primitive::Primitive(const dnnl::primitive_desc_base& descriptor, std::vector<Argument> arguments)
    : primitive_(make_primitive(descriptor)),
      implementation_(cat("dnnl:", descriptor.impl_info_str())),
      arguments_(std::move(arguments)) {
  arguments_.push_back({DNNL_ARG_SCRATCHPAD, descriptor.scratchpad_desc()});
}

Primitive::Memories Primitive::take_memories() const {
  const std::scoped_lock lock(mutex_);
  Memories memories;
  if (!idle_.empty()) {
    memories = std::move(idle_.back());
    idle_.pop_back();
    return memories;
  }
  for (const auto& [role, desc] : arguments_)
    memories.arguments.push_back(
        {role, memories.objects.emplace_back(desc, engine(), nullptr).get()});
  return memories;
}

void Primitive::run(std::span<void* const> addresses, void* scratchpad) const try {
  thread_local const dnnl::stream stream(engine());
  Memories memories = take_memories();
  for (size_t i = 0; i < arguments_.size(); ++i)
    memories.objects[i].set_data_handle(i + 1 < arguments_.size() ? addresses[i] : scratchpad);
  const dnnl_status_t status =
      dnnl_primitive_execute(primitive_.get(), stream.get(), static_cast<int>(arguments_.size()),
                             memories.arguments.data());
  if (status != dnnl_success) fail_with(status, implementation_);
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(memories));
} catch (const dnnl::error& error) {
  fail_with(error.status, error.what());
}

Offer guarded(const Problem& problem, Offer (*candidate)(const Problem&)) {
  const ThreadScope scope(problem.target.threads);
  try {
    return candidate(problem);
  } catch (const dnnl::error& error) {
    if (error.status == dnnl_out_of_memory) fail_with(error.status, error.what());
    return refuse(cat("oneDNN: ", error.what()));
  }
}

}  // namespace tenon::kernels::onednn
