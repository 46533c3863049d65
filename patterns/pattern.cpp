#include "patterns/pattern.hpp"

namespace tenon::patterns {

using Kind = Pattern::Kind;

Pattern Capture::operator()(Pattern pattern) const {
  Pattern result(Kind::capture, {std::move(pattern)});
  result.text = name;
  return result;
}

Pattern::Pattern(Capture capture) : Pattern(capture(any())) {}

Pattern Pattern::where(ValueTest test, std::string_view reason) const {
  Pattern result(Kind::where, {*this});
  result.value_test = test;
  result.text = reason;
  return result;
}

Pattern op(NodeTest test, std::vector<Pattern> operands, Pattern::Operands order) {
  Pattern result(Kind::op, std::move(operands));
  result.node_test = test;
  result.operands = order;
  return result;
}

Pattern one_of(std::vector<Pattern> choices) { return {Kind::one_of, std::move(choices)}; }

Pattern shared(Pattern op) { return {Kind::shared, {std::move(op)}}; }

Pattern repeat(Pattern link, Pattern base, int most) {
  Pattern result(Kind::repeat, {std::move(link), std::move(base)});
  result.most = most;
  return result;
}

}  // namespace tenon::patterns
