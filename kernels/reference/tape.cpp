#include "kernels/reference/tape.hpp"

#include <ranges>

#include "kernels/reference/loops.hpp"

namespace tenon::reference {
namespace {

void accumulate(Array& sum, const Array& term) {
  for (int64_t i = 0; i < sum.size(); ++i) sum.data[i] += term.data[i];
}

Array gathered(const Array& whole, const Tape::Region& region) {
  Array part(region.shape);
  for_each_offset(region.shape, {region.row_stride, 1}, [&](int64_t index, int64_t offset) {
    part.data[index] = whole.data[region.offset + offset];
  });
  return part;
}

void scatter(Array& whole, const Tape::Region& region, const Array& part) {
  for_each_offset(region.shape, {region.row_stride, 1}, [&](int64_t index, int64_t offset) {
    whole.data[region.offset + offset] += part.data[index];
  });
}

}  // namespace

Tape::Term Tape::read(Term whole, const Region& region) {
  Term part = hold(gathered(whole->value, region));
  steps_back_.emplace_back([=] { scatter(whole->gradient, region, part->gradient); });
  return part;
}

void Tape::add_into(Term whole, const Region& region, Term part) {
  scatter(whole->value, region, part->value);
  steps_back_.emplace_back([=] { accumulate(part->gradient, gathered(whole->gradient, region)); });
}

Tape::Term Tape::product(Term a, Term b) {
  Term result = hold(matmul(a->value, b->value));
  steps_back_.emplace_back([=] {
    accumulate(a->gradient, matmul(result->gradient, permute(b->value, {1, 0})));
    accumulate(b->gradient, matmul(permute(a->value, {1, 0}), result->gradient));
  });
  return result;
}

Tape::Term Tape::plus(Term a, Term b) {
  Term result = hold(map(a->value, b->value, std::plus()));
  steps_back_.emplace_back([=] {
    accumulate(a->gradient, result->gradient);
    accumulate(b->gradient, result->gradient);
  });
  return result;
}

Tape::Term Tape::times(Term a, Term b) {
  Term result = hold(map(a->value, b->value, std::multiplies()));
  steps_back_.emplace_back([=] {
    accumulate(a->gradient, map(result->gradient, b->value, std::multiplies()));
    accumulate(b->gradient, map(result->gradient, a->value, std::multiplies()));
  });
  return result;
}

Tape::Term Tape::apply(Term x, const std::function<double(double)>& function,
                       double (*slope)(double)) {
  Term result = hold(map(x->value, function));
  steps_back_.emplace_back([=] {
    accumulate(x->gradient, map(result->gradient, map(result->value, slope), std::multiplies()));
  });
  return result;
}

void Tape::unwind(const std::vector<std::pair<Term, Array>>& gradients) {
  for (Entry& entry : entries_) entry.gradient = Array(entry.value.shape);
  for (const auto& [term, gradient] : gradients) term->gradient = gradient;
  for (const auto& step : std::views::reverse(steps_back_)) step();
}

}  // namespace tenon::reference
