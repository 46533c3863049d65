// Many threads of the caller's at once. ThreadSanitizer runs these.

#include <latch>
#include <random>
#include <set>
#include <thread>

#include <gmock/gmock.h>
#include <oneapi/dnnl/dnnl_graph.hpp>

#include "tenon/caches.hpp"
#include "tests/concurrency/models.hpp"

namespace tenon::test {
namespace {

constexpr size_t callers = 8;

void on_all_callers(const std::function<void(size_t caller)>& work) {
  std::latch start(callers);
  std::vector<std::jthread> threads;
  for (size_t caller = 0; caller < callers; ++caller)
    threads.emplace_back([&, caller] {
      start.arrive_and_wait();
      EXPECT_NO_THROW(work(caller));
    });
}

struct Case {
  const Model* model;
  std::int64_t batch;
  CompiledPartition shared_code;
  std::array<std::set<Floats>, callers> results = {};
};

void disturb(Constants& constants, const Model& model, std::minstd_rand& random) {
  static const Floats unused(4);
  switch (random() % 6) {
    case 0: constants.clear_packed(); break;
    case 1: constants.bind({Id{1}, unused}); break;
    case 2: constants.unbind(1); break;
    case 3: clear_caches(); break;
    default: model.bind(constants, random() % 2);
  }
  EXPECT_LT(constants.packed_bytes(), size_t{4} << 20U);
}

TEST(Callers, CompileExecuteAndRebindAtOnceWithTheSerialResults) {
  constexpr size_t executions = 10'000;
  const std::vector<Model> all = models();
  Constants constants;
  std::vector<Case> cases;
  for (const Model& model : all) {
    model.bind(constants, 0);
    for (const int batch : {1, 2, 7, 18}) cases.emplace_back(&model, batch, model.compile(batch));
  }

  on_all_callers([&](size_t caller) {
    std::minstd_rand random(caller + 1);
    for (size_t call = 0; call < executions / callers; ++call) {
      Case& picked = cases[random() % cases.size()];
      if (call % 16 == 15) disturb(constants, *picked.model, random);
      const CompiledPartition code =
          call % 10 == 0 ? picked.model->compile(picked.batch, call % 20 == 0) : picked.shared_code;
      std::vector<std::byte> scratch(call % 3 == 0 ? code.scratch_bytes() : 0);
      picked.results[caller].insert(picked.model->run(code, constants, scratch));
    }
  });

  for (const Case& each : cases) {
    SCOPED_TRACE(testing::Message()
                 << "model " << each.model - all.data() << ", batch " << each.batch);
    std::set<Floats> serial;
    for (const size_t version : {0, 1}) {
      Constants own;
      each.model->bind(own, version);
      serial.insert(each.model->run(each.model->compile(each.batch), own));
    }
    ASSERT_EQ(serial.size(), 2);
    for (const std::set<Floats>& results : each.results)
      EXPECT_TRUE(std::ranges::includes(serial, results));
  }
}

TEST(Callers, ShareTheCachesOfTheDropIn) {
  namespace dg = dnnl::graph;
  constexpr std::int64_t width = 24;
  const auto matrix = [](size_t id, std::int64_t rows) {
    using Described = dg::logical_tensor;
    return Described(
        id, Described::data_type::f32, Described::dims{rows, width},
        Described::layout_type::strided,
        id == 1 ? Described::property_type::constant : Described::property_type::variable);
  };
  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  std::array weights{Floats(width * width, 1), Floats(width * width, 2)};
  const int was_caching = dg::get_constant_tensor_cache();
  dg::set_constant_tensor_cache(1);

  on_all_callers([&](size_t caller) {
    dnnl::stream stream(engine);
    std::minstd_rand random(caller + 1);
    for (int round = 0; round < 40; ++round) {
      const auto rows = static_cast<std::int64_t>(1 + (random() % 20));
      const auto x = matrix(0, rows), w = matrix(1, width), y = matrix(2, rows);
      dg::graph graph(dnnl::engine::kind::cpu);
      graph.add_op(dg::op(0, dg::op::kind::MatMul, {x, w}, {y}));
      graph.finalize();
      const dg::compiled_partition code = graph.get_partitions().at(0).compile({x, w}, {y}, engine);
      for (int call = 0; call < 5; ++call) {
        Floats& chosen = weights.at(random() % 2);
        Floats ones(rows * width, 1), result(ones.size());
        code.execute(stream, {{x, engine, ones.data()}, {w, engine, chosen.data()}},
                     {{y, engine, result.data()}});
        EXPECT_THAT(result, testing::Each(chosen[0] * width));
      }
      // Setting a capacity empties the cache.
      if (round % 8 == 7) dg::set_constant_tensor_cache_capacity(dnnl::engine::kind::cpu, 64);
      if (round % 8 == 3) dg::set_compiled_partition_cache_capacity(1 + round);
    }
  });
  dg::set_constant_tensor_cache(was_caching);
}

}  // namespace
}  // namespace tenon::test
