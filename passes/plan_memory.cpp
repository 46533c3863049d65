// Gives every value an address, and writes the list of calls. A value holds its part of the arena
// from the call that makes it to the last call that reads it or a view of it. Where a kernel allows
// it, a result takes over an input that dies there: the `in_place` optimisation. A part that
// lies inside the result of a concat shares the memory and the lifetime of that whole.

#include <algorithm>

#include "backend/buffer.hpp"
#include "backend/text_form.hpp"
#include "backend/views.hpp"
#include "interface/text.hpp"
#include "passes/arena.hpp"
#include "passes/concat_in_place.hpp"
#include "passes/passes.hpp"

namespace tenon::passes {
namespace {

using ir::Node;
using ir::NodeId;
using ir::Value;
using ir::ValueId;

class Planner {
 public:
  explicit Planner(Compilation& compilation)
      : compilation_(compilation),
        graph_(compilation.graph),
        code_(compilation.executable),
        views_(graph_),
        storage_(graph_.value_count()) {}

  void run() {
    code_ = {};
    code_.threads = compilation_.target.threads;
    if (compilation_.options.enabled("concat_in_place")) places_ = places_in_wholes(graph_);
    add_ports();
    std::vector<NodeId> schedule = graph_.schedule();
    std::erase_if(schedule, [&](NodeId id) { return ir::is_view(graph_.node(id).op); });
    for (const NodeId id : schedule) {
      for (const ValueId input : graph_.node(id).inputs) {
        Storage& storage = storage_of(input);
        storage.last_reader = id;
        storage.read_on_each_call |= !graph_.node(id).hoisted;
      }
    }
    for (const NodeId id : schedule) add_call(id);
    std::ranges::sort(code_.in_place);  // Each execution searches them.
    code_.arena_bytes = arena_.size();
    code_.staging_bytes = staging_.size();
  }

 private:
  struct Storage {
    std::optional<Location> location;
    size_t borrowed_bytes = 0;  // From an arena, to be given back.
    NodeId last_reader = ir::no_node;
    bool read_on_each_call = false;
    HoistedCall::Source source = {};
  };

  bool is_part(ValueId id) const { return places_.contains(views_.of(id)); }

  PlaceInWhole place_of(ValueId id) const {
    const ValueId storage = views_.of(id);
    return is_part(id) ? places_.at(storage) : PlaceInWhole{storage};
  }

  Storage& storage_of(ValueId id) { return storage_[place_of(id).whole]; }

  void add_ports() {
    const auto describe = [&](const ir::Port& port) {
      const Value& value = graph_.value(port.value);
      return LogicalTensor{port.id, value.type, value.shape,
                           port.strides ? port.strides : value.strides};
    };
    for (const ir::Port& port : graph_.inputs()) {
      storage_[port.value].location = {Executable::input_base(code_.inputs.size())};
      storage_[port.value].source = {true, code_.inputs.size()};
      code_.inputs.push_back(describe(port));
      code_.constant_names.push_back(port.id);
      if (graph_.value(port.value).constant) code_.inputs.back().property = Property::constant;
    }
    for (const ir::Port& port : graph_.outputs()) {
      storage_of(port.value).location = {code_.output_base(code_.outputs.size())};
      code_.outputs.push_back(describe(port));
    }
    code_.base_count = code_.output_base(code_.outputs.size());
  }

  // An input that nothing needs after this node, and whose memory its first output fits exactly.
  Storage* overwritable_input(NodeId id, const Kernel& kernel, const auto& suits) {
    const Node& node = graph_.node(id);
    const Value& result = graph_.output_of(node);
    // A packed result has no strides to compare.
    if (!compilation_.options.enabled("in_place") || !result.strides) return nullptr;
    for (const size_t index : kernel.traits().overwritable) {
      const ValueId input = node.inputs[index];
      const Value& value = graph_.value(input);
      Storage& storage = storage_of(input);
      const auto shares_storage = [&](ValueId other) { return &storage_of(other) == &storage; };
      if (storage.last_reader == id && value.type == result.type && value.shape == result.shape &&
          same_strides(value.shape, *value.strides, *result.strides) &&
          views_.is_covered_by(input) && !is_part(input) &&
          std::ranges::count_if(node.inputs, shares_storage) == 1 && suits(storage))
        return &storage;
    }
    return nullptr;
  }

  void work_in_place(NodeId id, const Kernel& kernel, size_t base) {
    if (is_part(graph_.node(id).outputs[0])) return;
    Storage& result = storage_[graph_.node(id).outputs[0]];
    if (!result.location) {
      Storage* input = overwritable_input(
          id, kernel, [&](const Storage& storage) { return storage.location->base == base; });
      if (input == nullptr) return;
      result.location = input->location;
      result.borrowed_bytes = std::exchange(input->borrowed_bytes, 0);
    } else if (!graph_.node(id).hoisted) {
      // The result is an output, so only the caller can put it in the place of an input.
      const Storage* input = overwritable_input(id, kernel, [&](const Storage& storage) {
        return storage.source.is_port &&
               code_.inputs[storage.source.index].property != Property::constant;
      });
      if (input != nullptr)
        code_.in_place.emplace_back(input->source.index,
                                    result.location->base - code_.output_base(0));
    }
  }

  // Results that calls need again and again get a base of their own, outside all reused memory.
  void keep_results(const Node& node, HoistedCall& hoisted) {
    if (std::ranges::none_of(node.outputs,
                             [&](ValueId output) { return storage_[output].read_on_each_call; }))
      return;
    hoisted.kept_base = code_.base_count++;
    for (const ValueId output : node.outputs) {
      storage_[output].location = {hoisted.kept_base, hoisted.kept_bytes};
      hoisted.kept_bytes += aligned(graph_.value(output).bytes());
    }
  }

  HoistedCall describe_hoisted(const Node& node) {
    HoistedCall hoisted{.call = {}, .sources = {}, .signature = signature_of(graph_, node)};
    for (const ValueId input : node.inputs) {
      const ValueId storage = views_.of(input);
      const Node* producer = graph_.producer_of(storage);
      hoisted.sources.push_back(storage_[storage].source);
      hoisted.signature += cat(" from ", producer == nullptr ? 0 : storage - producer->outputs[0],
                               "+", views_.offset_of(input));
    }
    for (const ValueId output : node.outputs)
      storage_[output].source = {false, code_.hoisted.size()};
    keep_results(node, hoisted);
    return hoisted;
  }

  void add_call(NodeId id) {
    const Node& node = graph_.node(id);
    Arena& arena = node.hoisted ? staging_ : arena_;
    const size_t base = node.hoisted ? Executable::staging_base : Executable::arena_base;
    Call& call = node.hoisted ? code_.hoisted.emplace_back(describe_hoisted(node)).call
                              : code_.calls.emplace_back();
    call.kernel = compilation_.kernels.at(id)->kernel;
    call.input_count = node.inputs.size();

    work_in_place(id, *call.kernel, base);
    for (const ValueId output : node.outputs) {
      Storage& storage = storage_of(output);
      if (storage.location) continue;
      storage.borrowed_bytes = graph_.value(place_of(output).whole).bytes();
      storage.location = {base, arena.allocate(storage.borrowed_bytes)};
    }
    call.scratchpad = {base, arena.allocate(node.scratchpad_bytes)};
    arena.release(call.scratchpad.offset, node.scratchpad_bytes);

    for (const auto* side : {&node.inputs, &node.outputs}) {
      for (const ValueId value : *side) {
        Storage& storage = storage_of(value);
        call.tensors.push_back(
            {storage.location->base,
             storage.location->offset + place_of(value).offset + views_.offset_of(value)});
        if (storage.last_reader == id || storage.last_reader == ir::no_node)
          arena.release(storage.location->offset, std::exchange(storage.borrowed_bytes, 0));
      }
    }
    code_.most_tensors = std::max(code_.most_tensors, call.tensors.size());
  }

  Compilation& compilation_;
  const ir::Graph& graph_;
  Executable& code_;
  ir::Storages views_;
  std::vector<Storage> storage_;
  std::map<ValueId, PlaceInWhole> places_;
  Arena arena_;
  Arena staging_;
};

}  // namespace

void plan_memory(Compilation& compilation) { Planner(compilation).run(); }

}  // namespace tenon::passes
