// A client of oneDNN Graph. `Contract` tests know nothing of Tenon, and pass on oneDNN too.

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdlib>
#include <thread>

#include <gmock/gmock.h>
#include <oneapi/dnnl/dnnl_graph.hpp>

#include "tenon/caches.hpp"
#include "tests/support/scratch_folder.hpp"

namespace {

using namespace dnnl::graph;
using testing::Each;
using testing::ElementsAre;
using Type = logical_tensor::data_type;
using Layout = logical_tensor::layout_type;
using Property = logical_tensor::property_type;
using Dims = logical_tensor::dims;
using Floats = std::vector<float>;

constexpr auto cpu = dnnl::engine::kind::cpu;

logical_tensor f32(size_t id, const Dims& dims, Property property = Property::variable) {
  return {id, Type::f32, dims, Layout::strided, property};
}

op node(size_t id, op::kind kind, const std::vector<logical_tensor>& inputs,
        const std::vector<logical_tensor>& outputs) {
  return {id, kind, inputs, outputs, "node"};
}

std::vector<partition> carve(const std::vector<op>& ops,
                             partition::policy policy = partition::policy::fusion) {
  graph whole(cpu);
  for (const op& each : ops) whole.add_op(each);
  whole.finalize();
  return whole.get_partitions(policy);
}

std::vector<size_t> ids_of(const std::vector<logical_tensor>& tensors) {
  std::vector<size_t> ids;
  for (const logical_tensor& tensor : tensors) ids.push_back(tensor.get_id());
  return ids;
}

dnnl_status_t status_of(const auto& work) {
  try {
    work();
    return dnnl_success;
  } catch (const dnnl::error& error) {
    return error.status;
  }
}

// Through the C API, as oneDNN's C++ wrapper leaks its handle when a compile fails.
dnnl_status_t status_of_compile(const partition& part, const logical_tensor& input,
                                const logical_tensor& output, const dnnl::engine& engine) {
  const auto source = std::bit_cast<dnnl_graph_logical_tensor_t>(input);
  const auto result = std::bit_cast<dnnl_graph_logical_tensor_t>(output);
  std::array inputs{&source}, outputs{&result};
  dnnl_graph_compiled_partition_t code = nullptr;
  EXPECT_EQ(dnnl_graph_compiled_partition_create(&code, part.get()), dnnl_success);
  const compiled_partition owner(code);
  return dnnl_graph_partition_compile(part.get(), code, 1, inputs.data(), 1, outputs.data(),
                                      engine.get());
}

// An allocator that counts.
std::atomic<int> allocations;
std::atomic<int> live_allocations;

dnnl::engine counting_engine() {
  allocations = live_allocations = 0;
  const allocator counter(
      [](size_t bytes, size_t) {
        ++allocations;
        ++live_allocations;
        return std::aligned_alloc(64, (bytes + 63) / 64 * 64);
      },
      [](void* memory) {
        --live_allocations;
        std::free(memory);
      });
  return make_engine_with_allocator(cpu, 0, counter);
}

class Client : public testing::Test {
 protected:
  static constexpr int64_t width = 64;

  void SetUp() override { set_constant_tensor_cache(0); }

  tensor over(const logical_tensor& description, Floats& values) const {
    return {description, engine, values.data()};
  }

  // x * weights, for any number of rows.
  partition linear(int64_t columns = width) const {
    return carve({node(0, op::kind::MatMul, {f32(0, {-1, width}), weights(columns)},
                       {f32(2, {-1, columns})})})[0];
  }
  static logical_tensor weights(int64_t columns = width) {
    return f32(1, {width, columns}, Property::constant);
  }
  compiled_partition compile(const partition& part, int64_t rows, int64_t columns = width) const {
    return part.compile({f32(0, {rows, width}), weights(columns)}, {f32(2, {rows, columns})},
                        engine);
  }
  // With rows of 1 / width, each result is the mean of a column of the weights.
  Floats run(const compiled_partition& code, Floats& values) {
    const logical_tensor x = code.query_logical_tensor(0);
    const logical_tensor y = code.query_logical_tensor(2);
    Floats rows(x.get_mem_size() / sizeof(float), 1.0F / width);
    Floats result(y.get_mem_size() / sizeof(float));
    dnnl::stream own(engine);
    code.execute(own, {over(x, rows), over(code.query_logical_tensor(1), values)},
                 {over(y, result)});
    return result;
  }
  static Floats filled(float value, int64_t columns = width) {
    return Floats(width * columns, value);
  }

  dnnl::engine engine{cpu, 0};
  dnnl::stream stream{engine};
  logical_tensor a = f32(0, {2, 2});
  logical_tensor b = f32(1, {2, 2});
  logical_tensor c = f32(2, {2, 2});
  op relu = node(0, op::kind::ReLU, {a}, {b});
};

using Contract = Client;
using DropIn = Client;

TEST_F(Contract, LogicalTensorsKnowTheirStridesAndSizes) {
  EXPECT_THAT(f32(0, {2, 0, 3}).get_strides(), ElementsAre(3, 3, 1));
  EXPECT_EQ(f32(0, {2, 0, 3}).get_mem_size(), 0);
  EXPECT_EQ(f32(0, {}).get_mem_size(), 4);
  EXPECT_EQ(logical_tensor(0, Type::f32, Dims{2, 3}, Dims{8, 1}).get_mem_size(), 64);
  EXPECT_EQ(logical_tensor(0, Type::f32, Dims{1, 3}, Dims{99, 1}).get_mem_size(), 12);
  EXPECT_EQ(logical_tensor(0, Type::u4, Dims{3}, Layout::strided).get_mem_size(), 2);
  EXPECT_EQ(logical_tensor(0, Type::f32, Dims{3}, Layout::any).get_mem_size(), SIZE_MAX);
  EXPECT_TRUE(a.is_equal(f32(0, {2, 2})));
  EXPECT_FALSE(a.is_equal(b));
  EXPECT_FALSE(a.is_equal(f32(0, {2, 2}, Property::constant)));
  EXPECT_EQ(status_of([] { f32(0, Dims(13, 1)); }), dnnl_invalid_arguments);
  EXPECT_EQ(status_of([] { f32(0, {1}, Property::host_scalar); }), dnnl_invalid_arguments);
}

TEST_F(Contract, NullArgumentsGetAStatus) {
  size_t count = 0;
  EXPECT_EQ(dnnl_graph_add_op(nullptr, relu.get()), dnnl_invalid_arguments);
  EXPECT_EQ(dnnl_graph_op_set_attr_s64(relu.get(), dnnl_graph_op_attr_axes, nullptr, 0),
            dnnl_invalid_arguments);
  EXPECT_EQ(dnnl_graph_graph_filter(nullptr, dnnl_graph_partition_policy_fusion),
            dnnl_invalid_graph);
  EXPECT_EQ(dnnl_graph_graph_get_partition_num(nullptr, &count), dnnl_invalid_graph);
  EXPECT_EQ(dnnl_graph_graph_get_partitions(nullptr, 1, nullptr), dnnl_invalid_graph);
  EXPECT_EQ(dnnl_graph_allocator_destroy(nullptr), dnnl_invalid_arguments);
  EXPECT_EQ(dnnl_graph_graph_destroy(nullptr), dnnl_success);
  EXPECT_EQ(dnnl_graph_partition_get_ops(carve({relu})[0].get(), 2, &count),
            dnnl_invalid_arguments);
}

TEST_F(Contract, InvalidOpsAndGraphsAreRefused) {
  const auto carving = [](const std::vector<op>& ops) { return status_of([&] { carve(ops); }); };
  EXPECT_EQ(carving({node(0, op::kind::Add, {a}, {b})}), dnnl_invalid_graph_op);
  EXPECT_EQ(carving({node(0, op::kind::Elu, {a}, {b})}), dnnl_invalid_graph_op);
  EXPECT_EQ(carving({node(0, op::kind::ReLU, {a}, {b}).set_attr(op::attr::groups, int64_t{1})}),
            dnnl_invalid_graph_op);
  EXPECT_EQ(carving({relu, node(1, op::kind::Abs, {f32(1, {4})}, {c})}), dnnl_invalid_graph);
  EXPECT_EQ(carving({relu, node(1, op::kind::Abs, {b}, {a})}), dnnl_invalid_graph);
}

TEST_F(Contract, FinalizingClosesAGraph) {
  graph whole(cpu);
  whole.set_fpmath_mode(dnnl::fpmath_mode::bf16, true);
  dnnl::fpmath_mode mode{};
  bool applies_to_int = false;
  whole.get_fpmath_mode(mode, applies_to_int);
  EXPECT_TRUE(mode == dnnl::fpmath_mode::bf16 && applies_to_int);
  whole.add_op(relu);
  EXPECT_EQ(dnnl_graph_graph_filter(whole.get(), dnnl_graph_partition_policy_fusion),
            dnnl_invalid_graph);
  whole.finalize();
  whole.finalize();
  EXPECT_TRUE(whole.is_finalized());
  EXPECT_EQ(dnnl_graph_add_op(whole.get(), relu.get()), dnnl_invalid_graph);
  EXPECT_EQ(status_of([&] { whole.get_fpmath_mode(mode, applies_to_int); }), dnnl_invalid_graph);
}

TEST_F(Contract, ARepeatedOpIdIsIgnored) {
  const std::vector<partition> parts = carve({relu, node(0, op::kind::Abs, {b}, {c})});
  ASSERT_EQ(parts.size(), 1);
  EXPECT_THAT(ids_of(parts[0].get_output_ports()), ElementsAre(1));
}

TEST_F(Contract, ForeignOpsGetUnsupportedPartitionsInRunningOrder) {
  const std::vector<partition> parts = carve({node(1, op::kind::Wildcard, {b}, {c}), relu});
  ASSERT_EQ(parts.size(), 2);
  EXPECT_TRUE(parts[0].is_supported());
  EXPECT_FALSE(parts[1].is_supported());
  EXPECT_THAT(parts[1].get_ops(), ElementsAre(1));
  EXPECT_NE(parts[0].get_id(), parts[1].get_id());
  EXPECT_EQ(status_of_compile(parts[1], b, c, engine), dnnl_invalid_arguments);
}

TEST_F(Contract, AnInputIsListedForEachUseAndMayBePassedOnce) {
  const partition square(node(0, op::kind::Multiply, {a, a}, {b}), cpu);
  EXPECT_THAT(ids_of(square.get_input_ports()), ElementsAre(0, 0));
  for (const size_t times : {1, 2}) {
    Floats x{1, 2, 3, 4}, y(4);
    square.compile(std::vector(times, a), {b}, engine)
        .execute(stream, std::vector(times, over(a, x)), {over(b, y)});
    EXPECT_THAT(y, ElementsAre(1, 4, 9, 16));
  }
}

TEST_F(Contract, TensorsBindInTheOrderGivenToCompile) {
  Floats x(4, 5), y(4, 3), z(4);
  // The ids that the tensors carry play no part.
  carve({node(0, op::kind::Subtract, {a, b}, {c})})[0]
      .compile({b, a}, {c}, engine)
      .execute(stream, {over(c, y), over(c, x)}, {over(a, z)});
  EXPECT_THAT(z, Each(2));
}

TEST_F(Contract, CompileInfersOutputsAndChecksPorts) {
  const partition part = carve({relu})[0];
  for (const Layout layout : {Layout::strided, Layout::any}) {
    const compiled_partition code =
        part.compile({f32(0, {3, 5})}, {{1, Type::f32, -1, layout}}, engine);
    EXPECT_THAT(code.query_logical_tensor(1).get_dims(), ElementsAre(3, 5));
    EXPECT_THAT(code.query_logical_tensor(1).get_strides(), ElementsAre(5, 1));
    EXPECT_EQ(code.query_logical_tensor(9).get_id(), SIZE_MAX);
  }
  const auto compiling = [&](const logical_tensor& input, const logical_tensor& output) {
    return status_of_compile(part, input, output, engine);
  };
  EXPECT_EQ(compiling(c, b), dnnl_invalid_arguments);
  EXPECT_EQ(compiling(f32(0, {2, DNNL_GRAPH_UNKNOWN_DIM}), b), dnnl_invalid_arguments);
  EXPECT_EQ(compiling(a, {1, Type::f32, Dims{2, 2}, Layout::undef}), dnnl_invalid_arguments);
  EXPECT_EQ(compiling(a, f32(1, {2, 3})), dnnl_invalid_shape);
}

TEST_F(Contract, AHostScalarKeepsItsValueAndShowsNoHandle) {
  float value = 3;
  tensor scalar = tensor::make_scalar_tensor(f32(1, {}, Property::host_scalar), &value);
  EXPECT_EQ(scalar.get_data_handle(), nullptr);
  EXPECT_EQ(status_of([&] { scalar.set_data_handle(&value); }), dnnl_invalid_arguments);
}

TEST_F(Contract, TheAllocatorServesOwnedTensors) {
  engine = counting_engine();
  {
    const tensor owner(a, engine);
    EXPECT_EQ(live_allocations, 1);
  }
  EXPECT_EQ(live_allocations, 0);
  for (int i = 0; i < 8; ++i) {
    counting_engine();
    const dnnl::engine plain(cpu, 0);
    const tensor owner(a, plain);
    EXPECT_EQ(allocations, 0) << "a new engine has a dead one's allocator";
  }
}

TEST_F(Contract, CacheSettingsReadBack) {
  const int capacity = get_compiled_partition_cache_capacity();
  set_compiled_partition_cache_capacity(7);
  EXPECT_EQ(get_compiled_partition_cache_capacity(), 7);
  set_compiled_partition_cache_capacity(capacity);
  EXPECT_EQ(dnnl_graph_set_compiled_partition_cache_capacity(-1), dnnl_invalid_arguments);
  EXPECT_EQ(dnnl_graph_set_constant_tensor_cache(-1), dnnl_invalid_arguments);
  EXPECT_EQ(get_constant_tensor_cache(), 0);
  set_constant_tensor_cache(1);
  EXPECT_EQ(get_constant_tensor_cache_capacity(cpu), SIZE_MAX >> 20U);
  set_constant_tensor_cache_capacity(cpu, 5);
  EXPECT_EQ(get_constant_tensor_cache_capacity(cpu), 5);
  EXPECT_EQ(get_constant_tensor_cache(), 1);
}

TEST_F(Contract, WithoutTheCacheConstantsAreReadAfresh) {
  const compiled_partition code = compile(linear(), 8);
  Floats values = filled(1);
  EXPECT_THAT(run(code, values), Each(1));
  std::ranges::fill(values, 2);
  EXPECT_THAT(run(code, values), Each(2));
}

TEST_F(Contract, ThreadsMayRunOneCompiledPartitionOnTheirOwnWeights) {
  set_constant_tensor_cache(1);
  const compiled_partition code = compile(linear(), 8);
  std::vector all{filled(1), filled(2), filled(4)};
  std::vector<std::jthread> threads;
  for (Floats& values : all)
    threads.emplace_back([&] {
      for (int i = 0; i < 20; ++i) EXPECT_THAT(run(code, values), Each(values[0]));
    });
}

std::vector<std::string> dumped_files() {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator("."))
    names.push_back(entry.path().filename());
  return names;
}

TEST_F(Contract, DumpsGraphsAndEachCompileThatMissesTheCache) {
  using testing::MatchesRegex;
  const tenon::test::ScratchFolder folder;
  EXPECT_EQ(dnnl_graph_set_dump_mode(static_cast<dnnl_graph_dump_mode_t>(8)),
            dnnl_invalid_arguments);
  dnnl_graph_set_dump_mode(dnnl_graph_dump_mode_graph);
  linear();
  dnnl_graph_set_dump_mode(dnnl_graph_dump_mode_subgraph);
  compile(linear(), 23);
  compile(linear(), 23);
  dnnl_graph_set_dump_mode(dnnl_graph_dump_mode_none);
  EXPECT_THAT(dumped_files(),
              testing::UnorderedElementsAre(MatchesRegex("graph-[0-9]+.json"),
                                            MatchesRegex("graph-[0-9]+-partitioning.json"),
                                            MatchesRegex("graph-[0-9]+-[0-9]+.json")));
}

TEST(Environment, SetsTheCachesAndTheDumps) {
  if (std::getenv("ONEDNN_GRAPH_DUMP") == nullptr)
    GTEST_SKIP() << "ctest gives it a run of its own";
  EXPECT_EQ(get_constant_tensor_cache_capacity(cpu), 12);
  EXPECT_EQ(get_constant_tensor_cache_capacity(dnnl::engine::kind::gpu), 34);
  EXPECT_EQ(get_compiled_partition_cache_capacity(), 56);
  const tenon::test::ScratchFolder folder;
  carve({node(0, op::kind::ReLU, {f32(0, {1})}, {f32(1, {1})})});
  EXPECT_EQ(dumped_files().size(), 2);
}

TEST_F(DropIn, FusionMergesRegionsUnlessToldOtherwiseAndDebugNever) {
  const std::vector ops{node(0, op::kind::MatMul, {a, a}, {b}), node(1, op::kind::Abs, {b}, {c}),
                        node(2, op::kind::MatMul, {a, a}, {f32(3, {2, 2})})};
  EXPECT_EQ(carve(ops).size(), 1);
  setenv("TENON_OPTIONS", "policy=fusion", 1);
  EXPECT_EQ(carve(ops).size(), 2);
  EXPECT_EQ(carve(ops, partition::policy::debug).size(), 3);
  unsetenv("TENON_OPTIONS");
}

TEST_F(DropIn, AnEmptyOutputSuppressesNoOther) {
  const logical_tensor none = f32(2, {0, 2}), still_none = f32(3, {0, 2});
  Floats x{-1, 2, -3, 4}, y(4), empty;
  carve({relu, node(1, op::kind::Abs, {none}, {still_none})})[0]
      .compile({a, none}, {still_none, b}, engine)
      .execute(stream, {over(a, x), over(none, empty)}, {over(still_none, empty), over(b, y)});
  EXPECT_THAT(y, ElementsAre(0, 2, 0, 4));
}

TEST_F(DropIn, AHostScalarIsCopiedAndFeedsAnyOp) {
  const logical_tensor scale = f32(1, {}, Property::host_scalar);
  float value = 3;
  const tensor scalar = tensor::make_scalar_tensor(scale, &value);
  value = 0;
  Floats x(4, 2), y(4);
  carve({node(0, op::kind::Multiply, {a, scale}, {c})})[0]
      .compile({a, scale}, {c}, engine)
      .execute(stream, {over(a, x), scalar}, {over(c, y)});
  EXPECT_THAT(y, Each(6));
}

TEST_F(DropIn, PortsMayChangeTheirTypeAtCompile) {
  const logical_tensor x(0, Type::bf16, Dims{2}, Layout::strided);
  const logical_tensor y(1, Type::bf16, Dims{2}, Layout::strided);
  std::array<uint16_t, 2> in{0xbf80, 0x3f80}, out{1, 1};
  carve({relu})[0]
      .compile({x}, {y}, engine)
      .execute(stream, {{x, engine, in.data()}}, {{y, engine, out.data()}});
  EXPECT_THAT(out, ElementsAre(0, 0x3f80));
}

TEST_F(DropIn, OffersInPlacePairsButNoneForAConstant) {
  const logical_tensor constant = f32(1, {2, 2}, Property::constant);
  const compiled_partition code =
      carve({node(0, op::kind::Add, {constant, a}, {c})})[0].compile({constant, a}, {c}, engine);
  for (const auto& [input, output] : code.get_inplace_ports()) EXPECT_EQ(input, 0);
  const compiled_partition alone = carve({relu})[0].compile({a}, {b}, engine);
  ASSERT_THAT(alone.get_inplace_ports(), ElementsAre(testing::Pair(0, 1)));
  Floats x{-1, 2, -3, 4};
  alone.execute(stream, {over(a, x)}, {over(b, x)});
  EXPECT_THAT(x, ElementsAre(0, 2, 0, 4));
  EXPECT_EQ(status_of([&] { code.execute(stream, {over(a, x)}, {over(b, x)}); }),
            dnnl_invalid_arguments);
}

TEST_F(DropIn, ScratchComesFromTheScratchpadOrElseTheAllocator) {
  engine = counting_engine();
  const logical_tensor d = f32(3, {2, 2});
  const compiled_partition code =
      carve({node(0, op::kind::MatMul, {a, a}, {b}), node(1, op::kind::MatMul, {b, b}, {d})})[0]
          .compile({a}, {d}, engine);
  const logical_tensor wanted = code.get_scratchpad_logical_tensor();
  ASSERT_GT(wanted.get_mem_size(), 0);
  EXPECT_EQ(wanted.get_id(), SIZE_MAX);
  std::vector<char> scratch(wanted.get_mem_size());
  Floats x(4, 1), y(4);
  code.execute(stream, {over(a, x)}, {over(d, y)}, {wanted, engine, scratch.data()});
  EXPECT_THAT(y, Each(8));
  EXPECT_EQ(allocations, 0);
  code.execute(stream, {over(a, x)}, {over(d, y)});
  EXPECT_EQ(allocations, 1);
  EXPECT_EQ(live_allocations, 0);
}

// Weights that change in place show whether they were packed anew.
TEST_F(DropIn, ShapesSharePackedConstantsWhileOneOfThemLives) {
  set_constant_tensor_cache(1);
  engine = counting_engine();
  const partition part = linear();
  Floats values = filled(1);
  {
    const compiled_partition first = compile(part, 8);
    EXPECT_THAT(run(first, values), Each(1));
    std::ranges::fill(values, 2);
    EXPECT_THAT(run(compile(part, 9), values), Each(1));
    EXPECT_EQ(live_allocations, 1);
  }
  EXPECT_EQ(live_allocations, 0);
  EXPECT_THAT(run(compile(part, 8), values), Each(2));
}

TEST_F(DropIn, ANewAddressOrAFlushRepacksAndOtherWeightsDoNot) {
  set_constant_tensor_cache(1);
  const partition part = linear();
  const compiled_partition first = compile(part, 8), second = compile(part, 8);
  Floats ones = filled(1), twos = filled(2);
  EXPECT_THAT(run(first, ones), Each(1));
  std::ranges::fill(ones, 4);
  EXPECT_THAT(run(second, twos), Each(2));
  EXPECT_THAT(run(first, ones), Each(1));
  EXPECT_THAT(run(first, twos), Each(2));
  EXPECT_THAT(run(first, ones), Each(4));
  std::ranges::fill(ones, 8);
  set_constant_tensor_cache(1);
  EXPECT_THAT(run(first, ones), Each(8));
  set_constant_tensor_cache(0);
  for (const float value : {1.0F, 2.0F}) {
    std::ranges::fill(ones, value);
    EXPECT_THAT(run(first, ones), Each(value));
  }
}

TEST_F(DropIn, TheCodeCacheIsOneOfTenonsCaches) {
  // This program's own copy of Tenon is not the one that the drop-in runs on.
  const auto usage = reinterpret_cast<decltype(&tenon::cache_usage)>(
      dlsym(RTLD_DEFAULT, "_ZN5tenon11cache_usageEv"));
  ASSERT_NE(usage, nullptr);
  const compiled_partition code = compile(linear(), 8);
  EXPECT_GT(usage().partitions, 0);
  const int capacity = get_compiled_partition_cache_capacity();
  set_compiled_partition_cache_capacity(0);
  set_compiled_partition_cache_capacity(capacity);
  EXPECT_EQ(usage(), tenon::CacheSizes());
  Floats values = filled(1);
  EXPECT_THAT(run(code, values), Each(1));
}

TEST_F(DropIn, ConstantsPastTheCapacityAreNotKept) {
  constexpr int64_t columns = 8192;
  set_constant_tensor_cache_capacity(cpu, 1);
  engine = counting_engine();
  const compiled_partition code = compile(linear(columns), 8, columns);
  Floats values = filled(1, columns);
  EXPECT_THAT(run(code, values), Each(1));
  EXPECT_EQ(live_allocations, 0);
  std::ranges::fill(values, 2);
  EXPECT_THAT(run(code, values), Each(2));
}

}  // namespace
