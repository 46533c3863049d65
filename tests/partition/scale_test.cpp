// Graphs and tensors of unusual size. Quadratic time would show here as a run that does not end.

#include <sys/mman.h>

#include <gmock/gmock.h>

#include "tests/support/graph_harness.hpp"

namespace tenon::test {
namespace {

using namespace types;
using testing::ElementsAre;

LogicalTensor rows_of(Builder& g, const LogicalTensor& x, int64_t start, int64_t stop) {
  return g.op(OpKind::Slice, {x}, {attr::axis(0), attr::start(start), attr::stop(stop)});
}

TEST(Scale, ALongChainOfViewsAndPointwiseOpsCompiles) {
  const auto chain = [](int links) {
    Builder g;
    auto x = g.input(f32, {4, 6});
    for (int i = 0; i < links; ++i) x = g.tanh(g.reshape(g.transpose(x, {1, 0}), {4, 6}));
    return g.finish();
  };
  expect_matches_reference(chain(12));
  EXPECT_LT(partition(chain(2000))[0].compile().kernels().size(), 4000);
}

TEST(Scale, EachOfALongChainOfSlicesFindsItsRow) {
  constexpr int64_t length = 3000;
  Builder g;
  const auto x = g.input(f32, {length + 1, 1});
  auto rest = g.relu(x);
  std::vector<LogicalTensor> heads;
  for (int64_t i = 0; i < length; ++i) {
    heads.push_back(rows_of(g, rest, 0, 1));
    rest = rows_of(g, rest, 1, length + 1);
  }
  heads.push_back(rest);
  const auto y = g.concat(heads, 0);
  const auto values = std::views::iota(0, int{length + 1}) | std::ranges::to<std::vector<float>>();
  std::vector<float> result(values.size());
  partition(g.finish())[0].compile().execute({{x, values}, {y, result}});
  EXPECT_EQ(result, values);
}

// Zeros that take memory only where they are written.
class SparseBytes {
 public:
  explicit SparseBytes(size_t size)
      : bytes(static_cast<std::uint8_t*>(mmap(nullptr, size, PROT_READ | PROT_WRITE,
                                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)),
              size) {
    if (bytes.data() == MAP_FAILED) throw std::bad_alloc();
  }
  SparseBytes(const SparseBytes&) = delete;
  SparseBytes& operator=(const SparseBytes&) = delete;
  ~SparseBytes() { munmap(bytes.data(), bytes.size()); }

  const std::span<std::uint8_t> bytes;
};

// Three rows of a matrix with over 2^32 elements, which begin past 2^31 and 2^32. They give what
// the same rows give as a small matrix.
TEST(Scale, OpsReachElementsPastTwoToTheThirtyTwo) {
  constexpr int64_t width = 64;
  constexpr int64_t step = (int64_t{1} << 25) + 1;
  constexpr int64_t height = (2 * step) + 1;
  const SparseBytes vast(height * width);
  std::vector<std::uint8_t> small(3 * width);
  for (int64_t i = 0; i < 3 * width; ++i)
    vast.bytes[(i / width * step * width) + (i % width)] = small[i] = i + 1;

  using Work = LogicalTensor (*)(Builder&, const LogicalTensor&);
  const auto run = [](Work work, std::span<const std::uint8_t> bytes, int64_t every) {
    Builder g;
    const auto x = g.input(u8, {std::ssize(bytes) / width, width});
    const auto y =
        work(g, g.op(OpKind::Slice, {x},
                     {attr::axis(0), attr::start(0), attr::stop(height), attr::step(every)}));
    std::vector<std::uint8_t> result(y.bytes());
    partition(g.finish())[0].compile().execute({{x, bytes}, {y, result}});
    return result;
  };
  using Tensor = const LogicalTensor&;
  for (const Work work : std::initializer_list<Work>{
           [](Builder& g, Tensor x) { return g.op(OpKind::Reorder, {x}); },
           [](Builder& g, Tensor x) { return g.op(OpKind::Maximum, {x, x}); },
           [](Builder& g, Tensor x) { return g.transpose(x, {1, 0}); },
           [](Builder& g, Tensor x) { return g.concat({x, x}, 1); },
           [](Builder& g, Tensor x) { return g.pad(x, {1, 1}, {1, 1}); },
           [](Builder& g, Tensor x) { return g.max_pool(g.reshape(x, {1, 3, width}), {2}); },
           [](Builder& g, Tensor x) {
             return g.op(OpKind::ReduceSum, {g.cast(x, f32)}, {attr::axes({0})});
           },
           [](Builder& g, Tensor x) {
             return g.op(OpKind::ReduceSum, {g.cast(x, f32)}, {attr::axes({1})});
           },
           [](Builder& g, Tensor x) {
             return g.matmul(g.dequantize(x, 1), g.dequantize(x, 1), {}, {attr::transpose_b(true)});
           },
       })
    EXPECT_EQ(run(work, vast.bytes, step), run(work, small, 1));
}

TEST(Scale, GatherTakesIndicesPastTwoToTheThirtyTwo) {
  const std::vector<int64_t> indices{(int64_t{1} << 32) + 1, 1, int64_t{1} << 31};
  const SparseBytes table(indices[0] + 1);
  for (size_t i = 0; i < indices.size(); ++i) table.bytes[indices[i]] = i + 1;
  Builder g;
  const auto x = g.input(u8, {indices[0] + 1});
  const auto picks = g.input(s64, {3});
  const auto y = g.op(OpKind::Gather, {x, picks}, {attr::axis(0)});
  std::vector<std::uint8_t> result(3);
  partition(g.finish())[0].compile().execute({{x, table.bytes}, {picks, indices}, {y, result}});
  EXPECT_THAT(result, ElementsAre(1, 2, 3));
}

}  // namespace
}  // namespace tenon::test
