#include "kernels/simd/chaining.hpp"

#include <algorithm>

namespace tenon::kernels::simd {
namespace {

using ir::Fn;
using Instruction = TileCode::Instruction;
using Place = TileCode::Place;

class Chainer {
 public:
  Chainer(const std::vector<Instruction>& code, const Nest& nest, Isa isa)
      : code_(code), nest_(nest), function_(chain_function(isa)) {}

  std::vector<Instruction> run() && {
    for (size_t i = 0; i < code_.size(); ++i) {
      if (!is_chainable(code_[i])) {
        result_.push_back(code_[i]);
        continue;
      }
      if (i == 0 || !continues(i - 1)) {
        result_.push_back({.chain = function_});
        running_.reset();
      }
      add(i);
    }
    return std::move(result_);
  }

 private:
  // A chain ends before its operands could outgrow their table.
  static constexpr size_t longest = (most_planes - TileCode::most_prefetches) / 4;

  bool stores(const Instruction& instruction) const {
    return instruction.transfer != nullptr &&
           nest_.streams[instruction.stream].role == Stream::Role::output;
  }

  std::span<const Place> reads_of(const Instruction& instruction) const {
    if (instruction.transfer != nullptr)
      return std::span(instruction.places).first(stores(instruction) ? 1 : 0);
    return std::span(instruction.places).subspan(1, instruction.place_count - 1);
  }

  bool is_chainable(const Instruction& instruction) const {
    if (instruction.columns != 0 || !(instruction.all_rows || nest_.rows() == 1)) return false;
    if (instruction.transfer == nullptr)
      return instruction.pointwise && step_link(*instruction.pointwise, 0);
    const Stream& stream = nest_.streams[instruction.stream];
    return stream.role != Stream::Role::coordinate && stream.column_stride() == 1 &&
           load_link(stream.type);
  }

  // Whether the instruction after this one joins its chain.
  bool continues(size_t index) const {
    size_t length = 0;
    while (length <= index && is_chainable(code_[index - length])) ++length;
    return length % longest != 0 && index + 1 < code_.size() && is_chainable(code_[index + 1]);
  }

  // An instruction's operands, with those of a commutative step ordered to suit the chain, and
  // which of them can be the value that is in registers.
  std::pair<std::vector<Place>, std::optional<size_t>> operands_of(
      const Instruction& instruction, const std::optional<Place>& running) const {
    const std::span<const Place> reads = reads_of(instruction);
    std::vector<Place> operands(reads.begin(), reads.end());
    const std::optional<Fn> fn = instruction.pointwise;
    if ((fn == Fn::add || fn == Fn::mul || fn == Fn::mul_add) && operands[1] == running)
      std::swap(operands[0], operands[1]);
    for (size_t i = 0; i < operands.size(); ++i)
      if (operands[i] == running && (!fn || step_link(*fn, i))) return {operands, i};
    return {operands, std::nullopt};
  }

  bool must_be_stored(size_t index) const {
    const Place& place = code_[index].places[0];
    if (place.base != TileCode::workspace_base) return true;
    for (size_t i = index + 1; i < code_.size(); ++i) {
      const auto [operands, running] = operands_of(code_[i], place);
      const bool in_registers = i == index + 1 && continues(index) && running;
      if (std::ranges::count(operands, place) > (in_registers ? 1 : 0)) return true;
      if (!stores(code_[i]) && code_[i].places[0] == place) break;
    }
    return false;
  }

  void link(Link link) { result_.back().links.push_back(link); }
  void use(const Place& place) { result_.back().planes.push_back(place.in_bytes(sizeof(float))); }

  void add(size_t index) {
    const Instruction& instruction = code_[index];
    auto [operands, running] = operands_of(instruction, running_);
    // Memory serves two streams faster when their loads alternate.
    if (!running && instruction.pointwise && step_link(*instruction.pointwise, operands.size()))
      running = operands.size();
    if (!operands.empty() && !running) {
      link(Link::load_f32);
      use(operands[0]);
    }
    if (instruction.transfer != nullptr) {
      const Stream& stream = nest_.streams[instruction.stream];
      link(*(stores(instruction) ? store_link : load_link)(stream.type));
      result_.back().planes.push_back(
          TileCode::place_of(nest_, instruction.stream).in_bytes(bits_of(stream.type) / 8));
    } else {
      link(*step_link(*instruction.pointwise, running.value_or(0)));
      for (size_t i = 0; i < operands.size(); ++i)
        if (i != running.value_or(0)) use(operands[i]);
    }
    running_ = instruction.places[0];
    if (stores(instruction) || !must_be_stored(index)) return;
    link(Link::store_f32);
    use(*running_);
  }

  const std::vector<Instruction>& code_;
  const Nest& nest_;
  ChainFunction function_;
  std::vector<Instruction> result_;
  std::optional<Place> running_;
};

}  // namespace

void form_chains(TileCode& code, const Nest& nest, Extent tile, Isa isa) {
  code.instructions = Chainer(code.instructions, nest, isa).run();

  // A fold makes a tile's reads come all at its start. Fetching the next tile's inputs during the
  // last chain keeps memory busy throughout.
  const auto last = std::find_if(code.instructions.rbegin(), code.instructions.rend(),
                                 [](const Instruction& each) { return each.chain != nullptr; });
  if (nest.folds != Along::row || last == code.instructions.rend()) return;
  size_t prefetches = 0;
  for (int i = 0; i < std::ssize(nest.streams) && prefetches < TileCode::most_prefetches; ++i) {
    const Stream& stream = nest.streams[i];
    if (stream.role != Stream::Role::input || stream.row_stride() == 0 ||
        stream.column_stride() != 1 || bits_of(stream.type) < 8)
      continue;
    Place ahead = TileCode::place_of(nest, i);
    ahead.offset = tile.rows * stream.row_stride();
    last->links.push_back(Link::prefetch);
    last->planes.push_back(ahead.in_bytes(bits_of(stream.type) / 8));
    ++prefetches;
  }
}

}  // namespace tenon::kernels::simd
