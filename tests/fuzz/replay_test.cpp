#include <set>

#include "backend/ops.hpp"
#include "backend/text_form.hpp"
#include "interface/schema.hpp"
#include "interface/text.hpp"
#include "tests/fuzz/seeds.hpp"
#include "tests/fuzz/tokens.hpp"
#include "tests/support/errors.hpp"

namespace tenon::fuzz {
namespace {

TEST(Seeds, AreAllAccepted) {
  for (const Target& target : targets())
    for (const auto& [name, content] : seeds_of(target))
      EXPECT_NO_THROW(target.read(content)) << target.name << " " << name;
}

TEST(Seeds, HoldEveryOpAndEveryInternalOp) {
  const auto words_of = [](std::string_view target) {
    std::set<std::string, std::less<>> words;
    for (const auto& [name, content] : seeds_of(target_named(target)))
      for (const std::string_view word : words_in(content)) words.emplace(word);
    return words;
  };
  const auto in_graphs = words_of("graph");
  for (const Schema& schema : schemas())
    EXPECT_TRUE(in_graphs.contains(name_of(schema.kind))) << name_of(schema.kind);

  const auto in_ir = words_of("ir");
  [&]<class... Internal>(std::type_identity<std::variant<ir::Spec, Internal...>>) {
    for (const std::string_view name : {Internal::name...})
      EXPECT_TRUE(in_ir.contains(name)) << name;
  }(std::type_identity<ir::Operation>());
}

TEST(TextIr, RefusesNumbersThatWouldOverflow) {
  const auto refuses = [](Status status, std::string_view line, std::string_view cause) {
    return test::fails_with(status, cause,
                            [&] { ir::parse(cat("%x: f32[2], %i: s64[2]\n", line)); });
  };
  EXPECT_TRUE(refuses(Status::invalid_shape,
                      "%y: f32[2] = gather(%x, %i) {axis=9223372036854775807}", "cannot index"));
  EXPECT_TRUE(
      refuses(Status::invalid_graph,
              "%y: f32[0] = pad(%x) {begin=[9223372036854775807], end=[9223372036854775807]}",
              "as long as the input and its padding"));
  EXPECT_TRUE(refuses(
      Status::invalid_graph,
      "%y: f32[2] = depthwise_block(%x) {counts=[9223372036854775807,9223372036854775807,2]}",
      "counts for three stages"));
  // These extents add up to 2^64.
  EXPECT_TRUE(refuses(Status::invalid_graph,
                      cat("%z: f32[72057594037927936]\n%y: f32[0] = concat(",
                          join(std::vector<std::string>(256, "%z")), ")"),
                      "as long as the inputs together"));
}

TEST(TextIr, TakesAnyStepThatIsNeverTaken) {
  EXPECT_TRUE(target_named("ir").accepts(
      "%x: f32[3,2]\n%y: f32[1,2]@[2,1] = slice(%x) {step=9223372036854775807}"));
}

}  // namespace
}  // namespace tenon::fuzz
