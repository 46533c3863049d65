#pragma once

#include <memory>

#include "kernels/simd/matrix/left_rows.hpp"

namespace tenon::kernels::simd {

/// The right sides of a batch of products, as panels of words.
class RightPanels {
 public:
  struct Panel {
    Words words;
    const std::int32_t* start = nullptr;
  };

  RightPanels() = default;
  RightPanels(const RightPanels&) = delete;
  RightPanels& operator=(const RightPanels&) = delete;
  virtual ~RightPanels() = default;

  virtual std::vector<Packing> packings() const = 0;
  /// Whether `fetch` needs a buffer.
  virtual bool copies() const = 0;
  /// Some words of one panel: where they lie, or else made in `buffer`.
  virtual Panel fetch(const Arguments& arguments, int64_t matrix, int64_t panel, Range words,
                      std::byte* buffer) const = 0;
  /// The memory that such a fetch reads.
  virtual std::span<const std::byte> source(const Arguments& arguments, int64_t matrix,
                                            int64_t panel, Range words) const = 0;
  /// The same, without the gaps where it is scattered.
  virtual Upcoming upcoming(const Arguments& arguments, int64_t matrix, int64_t panel,
                            Range words) const {
    return {source(arguments, matrix, panel, words)};
  }
};

/// Input 1 of an op, seen as [matrices..., depth..., columns], to be packed beforehand.
struct Weights {
  Layout layout;
  int64_t depth_axes = 1;
  /// For bytes: what the left side holds in the place of 0, once it is unsigned.
  std::int32_t zero_point = 0;
};

std::unique_ptr<RightPanels> packed_panels(const Weights& weights, const Gemm& gemm,
                                           const Target& target);
/// Panels of input 1, which is [matrices..., depth, columns], packed as they are fetched. If they
/// are `prefetched`, the caller has asked memory for each while it worked on the one before.
std::unique_ptr<RightPanels> streamed_panels(const Layout& matrices, const Gemm& gemm,
                                             const Target& target, bool prefetched = false);

}  // namespace tenon::kernels::simd
