#include <gmock/gmock.h>

#include "interface/text.hpp"
#include "tenon/tenon.hpp"
#include "tests/support/errors.hpp"

namespace tenon {
namespace {

using enum DataType;
using Floats = std::vector<float>;

TEST(Arguments, EachFaultIsNamedAndTheNextCallSucceeds) {
  Builder g;
  const auto x = g.input(f32, {2, 3});
  const auto w = g.constant(f32, {3});
  const auto sum = g.output(g.add(x, w));
  const auto square = g.multiply(sum, sum);
  const CompiledPartition code = partition(g.finish(), Policy::max).at(0).compile();
  Floats ones(6, 1), twos(3, 2), sums(6), squares(6), few(5);
  const Constants constants{{w, twos}};

  const auto expect_refusal = [&](const std::string& cause,
                                  std::initializer_list<Argument> arguments) {
    EXPECT_TRUE(test::fails_with(Status::invalid_argument, cause,
                                 [&] { code.execute(arguments, constants); }));
    std::ranges::fill(squares, 0);
    code.execute({{x, ones}, {sum, sums}, {square, squares}}, constants);
    EXPECT_THAT(squares, testing::Each(9)) << cause;
  };
  expect_refusal(cat("input ", x.id, " has no memory"), {{sum, sums}, {square, squares}});
  expect_refusal(cat("output ", sum.id, " has no memory"), {{x, ones}, {square, squares}});
  expect_refusal("needs 24 bytes, but has 20", {{x, few}, {sum, sums}, {square, squares}});
  expect_refusal("have the same memory", {{x, ones}, {sum, sums}, {square, sums}});
  for (const LogicalTensor& other :
       {LogicalTensor{x.id, s32, Dims{2, 3}}, LogicalTensor{x.id, f32, Dims{3, 2}},
        LogicalTensor{x.id, f32, Dims{6}}, LogicalTensor{x.id, f32, Dims{2, 3}, Dims{1, 2}},
        LogicalTensor{x.id, f32, Dims{2, 3}, Dims{1}}})
    expect_refusal("compiled as f32[2,3], but is passed as " + to_string(other),
                   {{other, ones}, {sum, sums}, {square, squares}});
}

}  // namespace
}  // namespace tenon
