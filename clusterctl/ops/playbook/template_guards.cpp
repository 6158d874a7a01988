#include "clusterctl/ops/playbook/template_guards.hpp"

#include "common/text/strings.hpp"

namespace clusterctl {
namespace {

// Inja recurses through both.
constexpr int max_tokens_in_tag = 1000;
constexpr int deepest_statement = 200;

struct Demand {
  bool (*is_met)(const inja::json&);
  const char* wanted;
};

bool is_between(const inja::json& value, double least, double most) {
  return value.is_number() && value.get<double>() >= least && value.get<double>() <= most;
}

const Demand whole = {[](const inja::json& value) { return value.is_number_integer(); },
                      "a whole number"};
const Demand divisor = {[](const inja::json& value) { return is_between(value, 1, 1e18); },
                        "a divisor of 1 or more"};
const Demand length = {[](const inja::json& value) { return is_between(value, 0, 1e5); },
                       "a number from 0 to 100,000"};
const Demand roundable = {[](const inja::json& value) { return is_between(value, -2e9, 2e9); },
                          "a number of at most two billion"};
const Demand position = {[](const inja::json& value) { return !value.is_number_float(); },
                         "a key or a whole number"};
const Demand filled = {[](const inja::json& value) {
                         return value.is_string() ? !value.get_ref<const std::string&>().empty()
                                                  : !value.empty();
                       },
                       "something that is not empty"};
// Passing it through a function is what shows that it exists.
const Demand present = {[](const inja::json& value) { return value.is_object(); }, "a map"};

inja::json power(inja::Arguments& given) {
  const double result = std::pow(given[0]->get<double>(), given[1]->get<double>());
  const bool is_exact = result == std::floor(result) && std::abs(result) < 9e18;
  return is_exact ? inja::json(static_cast<int64_t>(result)) : inja::json(result);
}

std::vector<const Demand*> demands_of(inja::FunctionStorage::Operation operation) {
  using enum inja::FunctionStorage::Operation;
  if (operation == Modulo || operation == DivisibleBy) return {&whole, &divisor};
  if (operation == Even || operation == Odd || operation == Super) return {&whole};
  if (operation == Range) return {&length};
  if (operation == Round) return {&roundable, &whole};
  if (operation == At) return {nullptr, &position};
  if (operation == AtId) return {&present};
  const std::array take_an_item = {First, Last, Max, Min, Capitalize};
  if (std::ranges::count(take_an_item, operation) > 0) return {&filled};
  return {};
}

bool ends_a_value(const inja::Token& token) {
  using enum inja::Token::Kind;
  if (token.kind == Id) return !contains({"if", "in", "and", "or", "not"}, token.text);
  return token.kind == Number || token.kind == String || token.kind == RightParen ||
         token.kind == RightBracket || token.kind == RightBrace;
}

}  // namespace

void check_tokens(const inja::LexerConfig& marks, std::string_view source) {
  using enum inja::Token::Kind;
  inja::Lexer lexer(marks);
  lexer.start(source);
  const auto refuse = [&](const std::string& why) {
    throw inja::ParserError(why, lexer.current_position());
  };
  int in_tag = 0;
  int brackets = 0;
  int depth = 0;
  for (inja::Token last, token = lexer.scan(); token.kind != Eof;
       last = std::exchange(token, lexer.scan())) {
    if (token.kind == ExpressionOpen || token.kind == StatementOpen) in_tag = brackets = 0;
    if (++in_tag > max_tokens_in_tag && token.kind != Text && token.kind != CommentOpen &&
        token.kind != CommentClose) {
      refuse("this expression is too long");
    }
    if (token.kind == LeftBracket || token.kind == LeftBrace) ++brackets;
    if (token.kind == RightBracket || token.kind == RightBrace) --brackets;
    if (token.kind == Pipe && brackets != 0) refuse("a filter cannot be used in a list or a map");
    if (token.kind == Pipe && !ends_a_value(last)) refuse("a value is missing before |");
    if (token.kind == LineStatementOpen) refuse("this is not text");
    if (last.kind != StatementOpen) continue;
    if (contains({"block", "extends", "include"}, token.text)) {
      refuse(format_text("there is no {} here", token.text));
    }
    if (token.text == "if" || token.text == "for") ++depth;
    if (token.text == "endif" || token.text == "endfor") --depth;
    if (depth > deepest_statement) refuse("this is nested too deeply");
  }
}

void guard_arguments(inja::FunctionNode& call, std::string_view source) {
  const std::vector<const Demand*> demands = demands_of(call.operation);
  for (size_t i = 0; i < std::min(demands.size(), call.arguments.size()); ++i) {
    if (demands[i] == nullptr) continue;
    const inja::SourceLocation place = inja::get_source_location(source, call.pos);
    const auto guard = std::make_shared<inja::FunctionNode>("guard", call.pos);
    guard->arguments = {call.arguments[i]};
    guard->callback = [demand = demands[i], place](inja::Arguments& given) {
      if (demand->is_met(*given[0])) return *given[0];
      throw inja::RenderError(format_text("{} is not {}", given[0]->dump(), demand->wanted), place);
    };
    call.arguments[i] = guard;
  }
  if (call.operation == inja::FunctionStorage::Operation::Power) {
    call.operation = inja::FunctionStorage::Operation::Callback;
    call.callback = power;
  }
}

}  // namespace clusterctl
