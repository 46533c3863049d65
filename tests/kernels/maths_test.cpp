#include <cmath>
#include <format>

#include "backend/program.hpp"
#include "tests/support/kernel_harness.hpp"

namespace tenon::test {
namespace {

using ir::Fn;

Numbers special_values() {
  return {nan,  inf, -inf, 0,  -0.0, 1,    -1,   2,     -3,   0.5,   2.5,
          10.6, 75,  -75,  88, 89,   -104, 5e30, -5e30, 3e38, -3e38, 1e-30};
}

Numbers sweep() {
  Numbers values = uniform({1500}, -20, 20, 1).data;
  for (int exponent = -100; exponent < 100; ++exponent)
    values.insert(values.end(), {std::ldexp(1.37, exponent), -std::ldexp(1.61, exponent)});
  return values;
}

void expect_function_matches(Fn fn, const std::vector<Numbers>& operands) {
  const size_t size = operands[0].size();
  KernelCheck check{.each_within = 1e-5};
  std::string text, names, slots;
  for (size_t i = 0; i < operands.size(); ++i) {
    check.inputs[i] = operands[i];
    text += std::format("%x{}: f32[{}]\n", i, size);
    names += std::format("{}%x{}", i == 0 ? "" : ", ", i);
    slots += std::format("{}${}", i == 0 ? "" : ", ", i);
  }
  text +=
      std::format("%y: f32[{}] = eltwise({}) {{steps=[{}({})]}}", size, names, name_of(fn), slots);
  expect_kernel_matches("simd_program", text, check);
}

class Function : public testing::TestWithParam<Fn> {};

TEST_P(Function, MatchesTheReferenceOverASweep) {
  std::vector<Numbers> operands{sweep()};
  const Dims shape{std::ssize(operands[0])};
  if (arity_of(GetParam()) > 1) operands.push_back(uniform(shape, -3, 1, 2).data);
  if (arity_of(GetParam()) > 2) operands.push_back(uniform(shape, 1, 3, 3).data);
  expect_function_matches(GetParam(), operands);
}

TEST_P(Function, MatchesTheReferenceAtSpecialValues) {
  const Fn fn = GetParam();
  // These take their later operands from attributes.
  const bool has_parameters =
      fn == Fn::elu || fn == Fn::leaky_relu || fn == Fn::clamp || fn == Fn::pow;
  std::vector<Numbers> operands(3);
  for (const double first : special_values()) {
    for (const double second :
         has_parameters ? Numbers{-2, -0.5, 0.3, 1, 2, 3} : special_values()) {
      operands[0].push_back(first);
      operands[1].push_back(second);
      operands[2].push_back(6);
    }
  }
  operands.resize(arity_of(fn));
  expect_function_matches(fn, operands);
}

#define TENON_LIST_FUNCTION(name, arity) Fn::name,
INSTANTIATE_TEST_SUITE_P(Pointwise, Function,
                         testing::ValuesIn({TENON_POINTWISE_FUNCTIONS(TENON_LIST_FUNCTION)}),
                         [](const auto& test) { return std::string(name_of(test.param)); });
#undef TENON_LIST_FUNCTION

class Conversion : public testing::TestWithParam<const char*> {};

TEST_P(Conversion, IsExactBothWays) {
  Numbers values = special_values();
  values.insert(values.end(), {1.5, -0.5, -1.5, 126.5, 127.5, -128.5, 254.5, 255.5, 257, 259, 2049,
                               2051, 65504, 65519, 65520, 6e-8, 3e-5});
  const KernelCheck exact{.inputs = {{0, values}}, .each_within = 0};
  for (const int size : {1, 39, 130}) {
    expect_kernel_matches(
        "simd_program",
        std::format("%x: f32[{0}]\n%y: {1}[{0}] = eltwise(%x) {{steps=[copy]}}", size, GetParam()),
        exact);
    expect_kernel_matches(
        "simd_program",
        std::format("%x: {1}[{0}]\n%y: f32[{0}] = eltwise(%x) {{steps=[copy]}}", size, GetParam()),
        exact);
  }
}

INSTANTIATE_TEST_SUITE_P(Types, Conversion, testing::Values("bf16", "f16", "s8", "u8", "boolean"),
                         [](const auto& test) { return std::string(test.param); });

}  // namespace
}  // namespace tenon::test
