#include <algorithm>
#include <cstring>

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include "kernels/simd/candidates.hpp"
#include "kernels/simd/tiling.hpp"
#include "kernels/table.hpp"

namespace tenon::kernels::simd {
namespace {

using CopyFunction = void (*)(Block to, Block from, Extent extent);

constexpr int64_t line_bytes = 64;

void copy_bytes(uint8_t* to, const uint8_t* from, int64_t count) { std::memcpy(to, from, count); }

// Writes whole cache lines straight to memory, which saves reading them first.
void stream_bytes(uint8_t* to, const uint8_t* from, int64_t count) {
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::Full128<uint8_t> bytes;
  const auto misalignment = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(to) % line_bytes);
  const int64_t first = std::min(misalignment, count);
  const int64_t last = count - ((count - first) % line_bytes);
  if (first > 0) std::memcpy(to, from, first);
  for (int64_t line = first; line < last; line += line_bytes)
    for (int64_t i = 0; i < line_bytes; i += 16)
      hn::Stream(hn::LoadU(bytes, from + line + i), bytes, to + line + i);
  if (last < count) std::memcpy(to + last, from + last, count - last);
}

template <class Bits, auto copy_run>
void copy_elements(Block to, Block from, Extent extent) {
  for (int64_t row = 0; row < extent.rows; ++row) {
    Bits* target = static_cast<Bits*>(to.base) + to.offset + (row * to.row_stride);
    const Bits* source = static_cast<Bits*>(from.base) + from.offset + (row * from.row_stride);
    if (to.column_stride == 1 && from.column_stride == 1)
      copy_run(reinterpret_cast<uint8_t*>(target), reinterpret_cast<const uint8_t*>(source),
               extent.columns * sizeof(Bits));
    else
      for (int64_t i = 0; i < extent.columns; ++i)
        target[i * to.column_stride] = source[i * from.column_stride];
  }
}

void copy_nibbles(Block to, Block from, Extent extent) {
  auto* target = static_cast<uint8_t*>(to.base);
  const auto* source = static_cast<const uint8_t*>(from.base);
  const auto nibble = [&](uint64_t at) { return (source[at / 2] >> (at % 2 * 4)) & 15U; };
  for (int64_t row = 0; row < extent.rows; ++row) {
    uint64_t write = to.offset + (row * to.row_stride);
    uint64_t read = from.offset + (row * from.row_stride);
    for (int64_t left = extent.columns; left > 0;) {
      const int64_t pairs = to.column_stride == 1 && write % 2 == 0 ? left / 2 : 0;
      if (pairs == 0) {
        const uint64_t shift = write % 2 * 4;
        target[write / 2] = (target[write / 2] & ~(15U << shift)) | (nibble(read) << shift);
      } else if (from.column_stride == 1 && read % 2 == 0) {
        std::memcpy(target + (write / 2), source + (read / 2), pairs);
      } else {
        for (int64_t i = 0; i < pairs; ++i)
          target[(write / 2) + i] = nibble(read + (2 * i * from.column_stride)) |
                                    (nibble(read + (((2 * i) + 1) * from.column_stride)) << 4U);
      }
      const int64_t done = std::max<int64_t>(2 * pairs, 1);
      left -= done;
      write += done * to.column_stride;
      read += done * from.column_stride;
    }
  }
}

void copy_bits(Block to, Block from, Extent extent) {
  auto* target = static_cast<uint8_t*>(to.base);
  const auto* source = static_cast<const uint8_t*>(from.base);
  for (int64_t row = 0; row < extent.rows; ++row) {
    uint64_t write = to.offset + (row * to.row_stride);
    uint64_t read = from.offset + (row * from.row_stride);
    const bool lined_up =
        to.column_stride == 1 && from.column_stride == 1 && (write | read) % 8 == 0;
    const int64_t bytes = lined_up ? extent.columns / 8 : 0;
    std::memcpy(target + (write / 8), source + (read / 8), bytes);
    write += 8 * bytes;
    read += 8 * bytes;
    for (int64_t i = 8 * bytes; i < extent.columns; ++i) {
      const unsigned bit = (source[read / 8] >> (read % 8)) & 1U;
      target[write / 8] = (target[write / 8] & ~(1U << (write % 8))) | (bit << (write % 8));
      write += to.column_stride;
      read += from.column_stride;
    }
  }
}

template <auto copy_run>
CopyFunction copy_function(DataType type) {
  switch (bits_of(type)) {
    case 1: return copy_bits;
    case 4: return copy_nibbles;
    case 8: return copy_elements<uint8_t, copy_run>;
    case 16: return copy_elements<uint16_t, copy_run>;
    case 32: return copy_elements<uint32_t, copy_run>;
    default: return copy_elements<uint64_t, copy_run>;
  }
}

// Whether the output is too large to stay in any cache, and its rows are mostly whole lines.
bool outgrows_caches(const Nest& nest) {
  constexpr size_t largest_cache = 64 << 20;
  const Stream& to = nest.streams[0];
  const size_t row = bytes_of(to.type, nest.columns());
  return bytes_of(to.type, span_of(nest.extents, to.strides)) > largest_cache &&
         (row >= 16 * line_bytes || (row | bytes_of(to.type, to.row_stride())) % line_bytes == 0);
}

// Moves bits, and so keeps what a conversion to f32 and back would change.
class CopyKernel final : public Kernel {
 public:
  /// The output starts `skipped` elements into its memory.
  explicit CopyKernel(const Problem& problem, int64_t skipped = 0)
      : nest_(eltwise_nest(problem)),
        tiling_(nest_, nest_.transposes() ? 4096 : 16384),
        streams_(outgrows_caches(nest_)),
        copy_((streams_ ? copy_function<stream_bytes>
                        : copy_function<copy_bytes>)(problem.outputs[0].type)),
        skipped_(skipped),
        threads_(tiles_share_bytes() ? 1 : tiling_.threads_for(1, problem.target.threads)) {
    traits_.implementation = "copy";
  }

  void run(const Arguments& arguments) const override {
    tiling_.for_each(std::min(threads_, arguments.threads),
                     [&](const Corner& corner, Extent extent, int /*thread*/) {
                       Block to = nest_.block(nest_.streams[0], arguments, corner);
                       to.offset += skipped_;
                       copy_(to, nest_.block(nest_.streams[1], arguments, corner), extent);
                       if (streams_) hwy::FlushStream();
                     });
  }

 private:
  bool tiles_share_bytes() const {
    const Stream& to = nest_.streams[0];
    if (to.type == DataType::u1) return true;
    const auto is_odd = [](int64_t distance) { return distance % 2 != 0; };
    return bits_of(to.type) < 8 &&
           (is_odd(skipped_) || std::ranges::any_of(slice(to.strides, 0, -1), is_odd));
  }

  Nest nest_;
  Tiling tiling_;
  bool streams_;
  CopyFunction copy_;
  int64_t skipped_;
  int threads_;
};

class ConcatKernel final : public Kernel {
 public:
  explicit ConcatKernel(const Problem& problem) {
    traits_.implementation = "concat";
    const Layout& whole = problem.outputs[0];
    const int64_t axis = problem.as<ir::Concat>().axis;
    int64_t start = 0;
    for (const Layout& input : problem.inputs) {
      if (input.elements() == 0) {
        parts_.emplace_back();
        continue;
      }
      const Layout part{whole.type, input.shape, whole.strides};
      const int64_t first = start * whole.strides[axis];
      const int64_t skipped = first % std::max(8 / bits_of(whole.type), 1);
      parts_.push_back({skipped == 0
                            ? copy_kernel(input, part, problem.target)
                            : std::make_shared<CopyKernel>(
                                  Problem(ir::copy_op(), {input}, {part}, problem.target), skipped),
                        bytes_of(whole.type, first - skipped)});
      traits_.scratchpad_bytes =
          std::max(traits_.scratchpad_bytes, parts_.back().copy->traits().scratchpad_bytes);
      start += input.shape[axis];
    }
  }

  void run(const Arguments& arguments) const override {
    for (size_t i = 0; i < parts_.size(); ++i) {
      if (parts_[i].copy == nullptr) continue;
      void* to = arguments.output<std::byte>() + parts_[i].offset;
      if (to == arguments.inputs[i]) continue;  // Its producer wrote it here.
      parts_[i].copy->run(
          {arguments.inputs.subspan(i, 1), {&to, 1}, arguments.scratchpad, arguments.threads});
    }
  }

 private:
  struct Part {
    std::shared_ptr<const Kernel> copy;
    size_t offset = 0;
  };
  std::vector<Part> parts_;
};

class LiteralKernel final : public Kernel {
 public:
  explicit LiteralKernel(std::vector<float> values) : values_(std::move(values)) {
    traits_.implementation = "literal";
  }
  void run(const Arguments& arguments) const override {
    std::ranges::copy(values_, arguments.output<float>());
  }

 private:
  std::vector<float> values_;
};

}  // namespace

Offer copy(const Problem& problem) {
  if (problem.as<ir::Eltwise>().steps != ir::copy_op().steps ||
      problem.inputs[0].type != problem.outputs[0].type)
    return refuse("it is not a plain copy");
  if (problem.outputs[0].type == DataType::f32 &&
      eltwise_nest(problem).streams[1].column_stride() != 1)
    return refuse("a program gathers f32 faster");
  return offer<CopyKernel>(problem);
}

Offer concat(const Problem& problem) { return offer<ConcatKernel>(problem); }

Offer literal(const Problem& problem) {
  if (problem.outputs[0].type != DataType::f32 || !problem.outputs[0].is_dense())
    return refuse("its result is not dense f32");
  return offer<LiteralKernel>(problem.as<ir::Literal>().values);
}

}  // namespace tenon::kernels::simd
