#pragma once

#include <deque>
#include <functional>

#include "kernels/reference/array.hpp"

namespace tenon::reference {

/// Computes with matrices, and remembers how, so that gradients follow by the chain rule.
class Tape {
 public:
  struct Entry {
    Array value;
    Array gradient = {};  ///< Of the size of the value, once `unwind` has begun.
  };
  using Term = Entry*;

  /// A matrix within the elements of an array.
  struct Region {
    int64_t offset;
    Dims shape;
    int64_t row_stride;
  };

  Term hold(Array value) { return &entries_.emplace_back(std::move(value)); }
  Term read(Term whole, const Region& region);
  void add_into(Term whole, const Region& region, Term part);
  Term product(Term a, Term b);
  Term plus(Term a, Term b);
  Term times(Term a, Term b);
  /// `slope` gives the function's derivative from its result.
  Term apply(Term x, const std::function<double(double)>& function, double (*slope)(double));

  /// Gives every term its gradient, from those of some.
  void unwind(const std::vector<std::pair<Term, Array>>& gradients);

 private:
  std::deque<Entry> entries_;
  std::vector<std::function<void()>> steps_back_;
};

}  // namespace tenon::reference
