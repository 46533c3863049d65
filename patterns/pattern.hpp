#pragma once

#include <string_view>
#include <vector>

#include "backend/graph.hpp"

// The pattern language. A pattern is data, shaped like the expression that it matches:
//
//     constexpr Capture x{"x"};
//     const Pattern swish = mul(x, sigmoid(x));
//
// A repeated capture means the same value. Nothing outside a match may need its interior values,
// unless they are marked `shared`.
namespace tenon::patterns {

class Match;
struct Pattern;

using NodeTest = bool (*)(const ir::Node&);
/// Sees the captures made so far.
using ValueTest = bool (*)(const Match&, ir::ValueId);

/// Names a value. Alone it matches any; `x(pattern)` matches what `pattern` does.
struct Capture {
  std::string_view name;
  Pattern operator()(Pattern pattern) const;
};

struct Pattern {
  enum class Kind : std::uint8_t { any, capture, op, one_of, repeat, where, shared };
  enum class Operands : std::uint8_t {
    in_order,      ///< The children match the first inputs. Further inputs are free.
    either_order,  ///< Two children match the first two inputs.
    anywhere,      ///< One child matches some input.
  };

  Pattern() = default;
  Pattern(Capture capture);  // NOLINT(*-explicit-*): a capture is a pattern.
  Pattern(Kind kind, std::vector<Pattern> children) : kind(kind), children(std::move(children)) {}

  /// Matches only if `test` holds as well. `reason` says what is wrong when it does not.
  Pattern where(ValueTest test, std::string_view reason) const;

  Kind kind = Kind::any;
  std::vector<Pattern> children;
  std::string_view text;  ///< A capture's name, or a reason.
  NodeTest node_test = nullptr;
  Operands operands = Operands::in_order;
  ValueTest value_test = nullptr;
  int most = 0;
};

inline Pattern any() { return {}; }
/// The first output of a node that passes `test`.
Pattern op(NodeTest test, std::vector<Pattern> operands = {},
           Pattern::Operands order = Pattern::Operands::in_order);
/// The first choice that lets the whole pattern match.
Pattern one_of(std::vector<Pattern> choices);
/// The op may have users outside the match, and so is not counted as part of it.
Pattern shared(Pattern op);

/// In a link, stands for the rest of the chain.
inline constexpr Capture previous{"previous"};
inline constexpr int longest_chain = 32;

/// As many links as there are, on top of `base`. Each link has captures of its own.
Pattern repeat(Pattern link, Pattern base, int most = longest_chain);
inline Pattern maybe(Pattern link, Pattern base) {
  return repeat(std::move(link), std::move(base), 1);
}

}  // namespace tenon::patterns
