#include "interface/recurrence.hpp"

#include "interface/text.hpp"

namespace tenon {
namespace {

template <class Choice>
Choice chosen(const auto& names, std::string_view name) {
  const std::optional<Choice> choice = enumerator_named<Choice>(names, name);
  if (!choice) fail(Status::invalid_op, "expected one of ", join(names), ", found \"", name, "\"");
  return *choice;
}

}  // namespace

Recurrence::Recurrence(std::string_view cell_name, std::string_view direction_name, const Dims& src,
                       const Dims& hidden_weights)
    : cell(chosen<Cell>(cell_names, cell_name)),
      direction(chosen<Direction>(direction_names, direction_name)),
      steps(src[0]),
      batch(src[1]),
      width(src[2]),
      layers(hidden_weights[0]),
      hidden(hidden_weights[2]) {}

int64_t Recurrence::gates() const {
  if (cell == Cell::lstm) return 4;
  return cell == Cell::gru || cell == Cell::gru_reset_after ? 3 : 1;
}

}  // namespace tenon
