#include <cctype>
#include <charconv>
#include <map>
#include <ranges>

#include "backend/rewriter.hpp"
#include "backend/text_form.hpp"
#include "backend/verifier.hpp"
#include "interface/schema.hpp"
#include "interface/text.hpp"

namespace tenon::ir {
namespace {

// Reads the tokens of one line.
class Scanner {
 public:
  explicit Scanner(std::string_view line) : rest_(line) {}

  bool at_end() { return skip_spaces().empty() || rest_.starts_with("//"); }

  bool accept(std::string_view token) {
    if (!skip_spaces().starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) expected(cat("\"", token, "\""));
  }

  [[noreturn]] void expected(std::string_view what) const {
    fail(Status::invalid_argument, "expected ", what, ", found ",
         rest_.empty() ? "the end of the line" : cat("\"", rest_.substr(0, 24), "\""));
  }

  std::string_view word() {
    const auto* const end = std::ranges::find_if_not(
        skip_spaces(), [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
    if (end == rest_.begin()) expected("a name");
    return take(end - rest_.begin());
  }

  template <class Lookup>
  auto named(std::string_view what, const Lookup& lookup) {
    const std::string_view name = word();
    if (auto found = lookup(name)) return *std::move(found);
    fail(Status::invalid_argument, "expected ", what, ", found \"", name, "\"");
  }

  template <class Number>
  Number number() {
    Number value{};
    skip_spaces();
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), value);
    if (error != std::errc()) expected("a number");
    take(end - rest_.begin());
    return value;
  }

  /// Calls `item` for each element of a list that has been opened, and closes it.
  void list(std::string_view close, const auto& item) {
    if (accept(close)) return;
    for (item(); accept(",");) item();
    expect(close);
  }

  void read(int64_t& value) { value = number<int64_t>(); }
  void read(float& value) { value = number<float>(); }

  void read(bool& value) {
    value = accept("true");
    if (!value && !accept("false")) expected("true or false");
  }

  void read(std::string& value) {
    expect("\"");
    value = take(std::min(rest_.find('"'), rest_.size()));
    expect("\"");
  }

  template <class T>
  void read(std::vector<T>& values) {
    values.clear();
    expect("[");
    list("]", [&] { read(values.emplace_back()); });
  }

  /// `first` is what `_` means in the first step.
  Program program(Operand first) {
    Program program;
    expect("[");
    if (accept("]")) return program;
    for (bool more = true; more; more = accept(","))
      program.steps.push_back(
          step(program.empty() ? first : Program::before(program.steps.size())));
    if (accept("->")) {
      list("]", [&] { expect("#"), program.results.push_back(number<int>()); });
    } else {
      expect("]");
      program.results = {static_cast<int>(program.steps.size()) - 1};
    }
    return program;
  }

 private:
  const std::string_view& skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r"), rest_.size()));
    return rest_;
  }

  std::string_view take(size_t length) {
    return std::exchange(rest_, rest_.substr(length)).substr(0, length);
  }

  Step step(Operand previous) {
    Step step{named("a function", function_named), {}};
    std::vector<Operand> operands;
    if (accept("("))
      list(")", [&] { operands.push_back(operand(previous)); });
    else
      operands = {previous};
    if (operands.size() != step.operands().size())
      fail(Status::invalid_argument, "expected ", step.operands().size(), " operands for ", step.fn,
           ", found ", operands.size());
    std::ranges::copy(operands, step.slots.begin());
    return step;
  }

  Operand operand(Operand previous) {
    using enum Operand::Kind;
    if (accept("_")) return previous;
    if (accept("^")) return Operand::head();
    if (accept("$")) return {input, number<int>()};
    if (accept("#")) return {step, number<int>()};
    if (accept("@")) return {coordinate, number<int>()};
    return number<float>();
  }

  std::string_view rest_;
};

void read_field(Scanner& in, Operation& op) {
  const std::string name(in.word());
  in.expect("=");
  if (auto* spec = std::get_if<Spec>(&op);
      spec != nullptr && schema_of(spec->kind).attribute(name) != nullptr) {
    Attribute attribute = schema_of(spec->kind).attribute(name)->attribute;
    std::visit([&](auto& value) { in.read(value); }, attribute.second);
    spec->attributes.set(std::move(attribute));
    return;
  }
  const Fields fields = fields_of(op);
  const auto field = std::ranges::find(fields, name, &Field::name);
  if (field == fields.end()) fail(Status::invalid_argument, name_of(op), " has no field ", name);
  std::visit(
      [&]<class T>(T* value) {
        if constexpr (std::is_same_v<T, Program>)
          *value = in.program(holds_alternative<Eltwise>(op) ? Operand::input(0) : Operand::head());
        else
          in.read(*value);
      },
      field->value);
}

Operation blank_operation(Scanner& in) {
  Operation op = in.named("an op", operation_named);
  if (auto* spec = std::get_if<Spec>(&op)) {
    for (const AttributeSchema& known : schema_of(spec->kind).attributes)
      if (known.presence == AttributeSchema::Presence::defaulted)
        spec->attributes.set(known.attribute);
  }
  return op;
}

class Parser {
 public:
  explicit Parser(Graph& graph) : rewriter_(graph) {}

  void line(Scanner in) {
    if (in.at_end()) return;
    if (in.accept("return")) {
      returned_ = true;
      for (bool more = !in.at_end(); more; more = in.accept(",")) output(in);
    } else {
      std::vector<Value> defined;
      for (bool more = true; more; more = in.accept(",")) defined.push_back(declaration(in));
      if (in.accept("="))
        node(in, defined);
      else
        inputs(defined);
    }
    if (!in.at_end()) in.expected("the end of the line");
  }

  void finish() {
    for (ValueId id = 0; id < rewriter_.graph().value_count() && !returned_; ++id)
      if (rewriter_[id].producer != no_node && rewriter_[id].users.empty())
        rewriter_.add_output(next_port_++, id);
  }

 private:
  static std::optional<Dims> strides(Scanner& in, const TensorType& type) {
    std::optional<Dims> strides;
    if (in.accept("@")) in.read(strides.emplace());
    check_description({0, type.type, type.shape, strides});
    return strides;
  }

  static Value declaration(Scanner& in) {
    Value value;
    in.expect("%");
    value.name = in.word();
    in.expect(":");
    value.constant = in.accept("const ");
    value.type = in.named("a data type", data_type_named);
    in.read(value.shape);
    if (std::ranges::contains(value.shape, unknown_dim))
      fail(Status::invalid_shape, "expected a full shape, found ", value.shape);
    value.strides = strides(in, value);
    return value;
  }

  ValueId use(Scanner& in) const {
    in.expect("%");
    const std::string_view name = in.word();
    const auto found = values_.find(name);
    if (found == values_.end()) fail(Status::invalid_argument, "%", name, " is not defined");
    return found->second;
  }

  void define(const std::string& name, ValueId id) {
    if (!values_.emplace(name, id).second)
      fail(Status::invalid_argument, "%", name, " is defined twice");
    // Numbers are the printer's to give.
    if (std::isdigit(static_cast<unsigned char>(name[0])) == 0) rewriter_.set_name(id, name);
  }

  void inputs(const std::vector<Value>& defined) {
    for (const Value& value : defined)
      define(value.name, rewriter_.add_input(next_port_++, value,
                                             value.strides.value_or(dense_strides(value.shape)),
                                             value.constant));
  }

  void output(Scanner& in) {
    const ValueId id = use(in);
    rewriter_.add_output(next_port_++, id, strides(in, rewriter_[id]));
  }

  void node(Scanner& in, const std::vector<Value>& defined) {
    const bool hoisted = in.accept("once ");
    Operation op = blank_operation(in);
    std::vector<ValueId> inputs;
    in.expect("(");
    in.list(")", [&] { inputs.push_back(use(in)); });
    if (in.accept("{")) in.list("}", [&] { read_field(in, op); });

    const NodeId id = rewriter_.graph().node_count();
    rewriter_.set_origins({static_cast<Id>(id)});
    const std::vector<ValueId>& outputs =
        rewriter_.add_node(std::move(op), std::move(inputs), {defined.begin(), defined.end()});
    if (hoisted) rewriter_.hoist(id);
    for (size_t i = 0; i < outputs.size(); ++i) {
      define(defined[i].name, outputs[i]);
      if (defined[i].strides) rewriter_.set_strides(outputs[i], *defined[i].strides);
    }
  }

  Rewriter rewriter_;
  std::map<std::string, ValueId, std::less<>> values_;
  Id next_port_ = 0;
  bool returned_ = false;
};

}  // namespace

Graph parse(std::string_view text) {
  Graph graph;
  Parser parser(graph);
  int number = 0;
  for (const auto line : std::views::split(text, '\n')) {
    ++number;
    with_context([&] { return cat("line ", number); },
                 [&] { parser.line(Scanner({line.begin(), line.end()})); });
  }
  parser.finish();
  Rewriter(graph).sweep();
  verify(graph, Stage::imported);
  return graph;
}

}  // namespace tenon::ir
