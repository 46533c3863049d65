#include "kernels/simd/idioms.hpp"

#include <algorithm>
#include <map>

#include "kernels/simd/norm_tiles.hpp"

namespace tenon::kernels::simd {
namespace {

using ir::Fn;
using ir::Operand;

// A function of other terms, or else a leaf: a literal, or an input that stands for any operand.
struct Term {
  Operand leaf;
  Fn fn = Fn::copy;
  std::vector<Term> operands = {};
  Varies varies = Varies::never;
};

Term any(size_t position, Varies varies) {
  return {.leaf = Operand::input(position), .varies = varies};
}

template <class... Terms>
Term call(Fn fn, const Terms&... operands) {
  return {{}, fn, {operands...}};
}

bool is_folded(const Term& term) {
  return ir::is_reduction(term.fn) ||
         (term.varies == Varies::never && std::ranges::all_of(term.operands, is_folded));
}

using Bindings = std::map<int, std::pair<Operand, Varies>>;

bool matches(const Term& term, Operand operand, const ir::Program& program, Bindings& bindings) {
  if (term.operands.empty())
    return operand ==
           (term.leaf.kind == Operand::Kind::literal
                ? term.leaf
                : bindings.try_emplace(term.leaf.index, operand, term.varies).first->second.first);
  if (operand.kind != Operand::Kind::step) return false;
  const ir::Step& step = program.steps[operand.index];
  return step.fn == term.fn &&
         std::ranges::equal(term.operands, step.operands(), [&](const Term& part, Operand each) {
           return matches(part, each, program, bindings);
         });
}

struct Spelling {
  Term term;
  TileFunction function;
  std::optional<Term> companion = {};
};

std::optional<size_t> find_after(size_t step, const Term& term, const ir::Program& program,
                                 Bindings& bindings) {
  while (++step < program.steps.size())
    if (matches(term, Operand::step(step), program, bindings)) return step;
  return std::nullopt;
}

// Norms as lowering writes them, and as frameworks spell them out.
std::vector<Spelling> spellings(const Nest& nest, Isa isa) {
  using enum Fn;
  const NormFunctions functions = norm_functions(isa);
  const auto average = [&](const Term& term) {
    return call(div, call(sum, term), Term{static_cast<float>(nest.columns())});
  };
  const Term x = any(0, Varies::by_column);
  const Term dy = any(1, Varies::by_column);
  const Term inverse = any(3, Varies::only_by_row);
  const Term unit = call(mul, call(sub, x, any(2, Varies::only_by_row)), inverse);
  if (nest.folds == Along::column) {
    const Term diff_gamma = call(sum, call(mul, unit, dy));
    return {{diff_gamma, functions.parameter_gradients, call(sum, dy)},
            {diff_gamma, functions.gamma_gradient}};
  }

  const auto gradient = [&](const Term& scaled) {
    const Term fit = call(mul_add, unit, average(call(mul, scaled, unit)), average(scaled));
    return call(mul, call(sub, scaled, fit), inverse);
  };
  std::vector<Spelling> all{
      {gradient(call(mul, dy, any(4, Varies::only_by_column))), functions.affine_gradient},
      {gradient(dy), functions.gradient},
      {call(mean, x), functions.mean}};

  const Term centred = call(sub, x, call(mean, x));
  const Term gamma = any(2, Varies::only_by_column);
  const Term beta = any(3, Varies::only_by_column);
  for (const Term& squares : {call(square, centred), call(mul, centred, centred)}) {
    for (const Term& variance : {average(squares), call(mean, squares)}) {
      all.emplace(all.begin(), variance, functions.variance);
      const Term deviation = call(sqrt, call(add, variance, any(1, Varies::never)));
      for (const Term& norm :
           {call(mul, centred, call(div, Term{1}, deviation)), call(div, centred, deviation)}) {
        all.emplace_back(norm, functions.norm);
        all.emplace_back(call(mul_add, norm, gamma, beta), functions.affine_norm);
        all.emplace_back(call(add, call(mul, norm, gamma), beta), functions.affine_norm);
      }
    }
  }
  return all;
}

}  // namespace

std::vector<std::vector<Idiom>> find_idioms(const ir::Program& program, const Nest& nest, Isa isa) {
  std::vector<std::vector<Idiom>> found(program.steps.size());
  if (!nest.folds) return found;
  for (const auto& [term, function, companion] : spellings(nest, isa)) {
    for (size_t step = 0; step < found.size(); ++step) {
      Bindings bindings;
      if (!matches(term, Operand::step(step), program, bindings)) continue;
      const auto later = companion ? find_after(step, *companion, program, bindings) : std::nullopt;
      // The call is dropped if its own step goes unused, which a result never does.
      if (companion && (!later || !std::ranges::contains(program.results, static_cast<int>(step))))
        continue;
      Idiom& idiom = found[step].emplace_back(function, is_folded(term));
      idiom.companion = later;
      for (const auto& [position, operand] : bindings) idiom.operands.push_back(operand);
    }
  }
  return found;
}

}  // namespace tenon::kernels::simd
