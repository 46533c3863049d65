#pragma once

#include "interface/recurrence.hpp"
#include "kernels/simd/tiles.hpp"

// What recurrent cells do after their products.
namespace tenon::kernels::simd {

/// Some hidden units of one step, for the whole batch.
struct CellBlock {
  Tile gates;           ///< The sums of the first gate, readable in whole vectors.
  int64_t gate_stride;  ///< From one gate's sums to the next's.
  Tile previous;        ///< The hidden state of the step before, which is only read.
  Tile next;
  Tile cell_state;  ///< An LSTM updates it in place.
  Extent extent;
};

struct CellFunctions {
  /// Writes the hidden state. A GRU that resets after the product has that as a fourth gate.
  void (*advance)(const CellBlock&);
  /// Writes the previous state times a GRU's reset gate.
  void (*reset)(const CellBlock&);
};

CellFunctions cell_functions(Isa isa, Recurrence::Cell cell);

}  // namespace tenon::kernels::simd
