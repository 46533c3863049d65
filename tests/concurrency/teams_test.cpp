// Code meets another OpenMP team than it was compiled for.

#include <omp.h>

#include <future>

#include <gmock/gmock.h>

#include "tests/concurrency/models.hpp"

namespace tenon::test {
namespace {

// Runs `work` on a new thread, to which OpenMP offers a team of this size.
auto with_team(int size, const auto& work) {
  return std::async(std::launch::async,
                    [&] {
                      omp_set_num_threads(size);
                      return work();
                    })
      .get();
}

// `check` gets a function that compiles the model, and one that runs such code and compares.
void for_each_model(const auto& check) {
  constexpr int batch = 131;  // Enough for the kernels to fork.
  for (const Model& model : models()) {
    const auto run = [&](const CompiledPartition& code) {
      Constants constants;
      model.bind(constants, 0);
      return model.run(code, constants);
    };
    const Floats serial = with_team(1, [&] { return run(model.compile(batch)); });
    const auto expect_right = [&](const CompiledPartition& code) {
      EXPECT_THAT(run(code), testing::Pointwise(testing::FloatNear(1e-5F), serial));
    };
    check([&] { return model.compile(batch); }, expect_right);
  }
}

TEST(Teams, MayBeSmallerOrLargerAfterTheCompilingThreadHasGone) {
  for_each_model([](const auto& compile, const auto& expect_right) {
    const CompiledPartition code = with_team(3, compile);
    for (const int size : {1, 2, 3, 5}) with_team(size, [&] { expect_right(code); });
  });
}

TEST(Teams, OfTheCallerMayCompileAndExecute) {
  for_each_model([](const auto& compile, const auto& expect_right) {
    const CompiledPartition code = with_team(3, compile);
#pragma omp parallel num_threads(2)
    {
      expect_right(code);
      expect_right(compile());
    }
  });
}

}  // namespace
}  // namespace tenon::test
