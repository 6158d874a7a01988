#include "clusterctl/config/yaml.hpp"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <set>
#include <sstream>

namespace clusterctl {
namespace {

// Aliases can make a small file stand for a huge tree, or an endless one.
constexpr int max_nodes = 100'000;

const Strings ons = {"true", "yes", "on"};
const Strings offs = {"false", "no", "off"};

class Converter {
public:
  Converter(std::string file, std::string_view text, int deepest)
      : file_(std::move(file)), text_(text), deepest_(deepest) {}

  YamlNode convert(const YAML::Node& node, const YAML::Mark& mark, int depth) {
    YamlNode result{.place = format_text("{}:{}", file_, std::max(0, mark.line) + 1)};
    if (depth > deepest_ || ++nodes_ > max_nodes) {
      result.refuse("this is nested too deeply, or repeated too often", "write it out plainly");
    }
    if (node.IsScalar()) {
      result.kind = YamlNode::Kind::text;
      result.text = node.Scalar();
      result.is_quoted = node.Tag() != "?";
      result.has_tag =
          text_.substr(std::min<size_t>(node.Mark().pos, text_.size())).starts_with('!') &&
          !node.Tag().starts_with("tag:");
    } else if (node.IsSequence()) {
      result.kind = YamlNode::Kind::list;
      for (const auto& item : node)
        result.children.push_back(convert(item, item.Mark(), depth + 1));
    } else if (node.IsMap()) {
      result.kind = YamlNode::Kind::map;
      convert_entries(node, result, depth);
    }
    return result;
  }

private:
  void convert_entries(const YAML::Node& node, YamlNode& map, int depth) {
    std::set<std::string> keys;
    std::vector<YamlNode> merged;
    for (const auto& entry : node) {
      if (entry.first.IsMap()) {
        map.refuse("YAML takes these braces for a map",
                   "put quotes around a value that begins with {{");
      }
      YamlNode child = convert(entry.second, entry.first.Mark(), depth + 1);
      child.key = entry.first.Scalar();
      if (!keys.insert(child.key).second) child.refuse(child.key + " is given twice", "keep one");
      if (child.key != "<<") {
        map.children.push_back(std::move(child));
      } else {
        merged = child.kind == YamlNode::Kind::list ? child.children : std::vector{child};
      }
    }
    for (const YamlNode& other : merged) {
      if (other.kind != YamlNode::Kind::map) other.refuse("<< takes a map", "write <<: *ANCHOR");
      for (const YamlNode& child : other.children) {
        if (keys.insert(child.key).second) map.children.push_back(child);
      }
    }
  }

  std::string file_;
  std::string_view text_;
  int deepest_;
  int nodes_ = 0;
};

// At a stray comma, yaml-cpp finds empty documents in one place for ever.
class ProgressCheck : public YAML::EventHandler {
public:
  static void run(std::string_view text) {
    std::istringstream stream{std::string(text)};
    YAML::Parser parser(stream);
    for (ProgressCheck check; parser.HandleNextDocument(check);) continue;
  }

private:
  using Mark = const YAML::Mark&;
  using Style = YAML::EmitterStyle::value;

  void OnDocumentStart(Mark mark) override {
    if (std::exchange(start_, mark.pos) == mark.pos) {
      throw YAML::ParserException(mark, "this cannot begin a value");
    }
  }
  void OnDocumentEnd() override {}
  void OnNull(Mark, YAML::anchor_t) override {}
  void OnAlias(Mark, YAML::anchor_t) override {}
  void OnScalar(Mark, const std::string&, YAML::anchor_t, const std::string&) override {}
  void OnSequenceStart(Mark, const std::string&, YAML::anchor_t, Style) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(Mark, const std::string&, YAML::anchor_t, Style) override {}
  void OnMapEnd() override {}

  int start_ = -1;
};

// Text that was copied from a page or a chat often has them where YAML needs a space.
void refuse_no_break_spaces(std::string_view text, const std::string& file) {
  constexpr std::string_view no_break = "\u00A0";
  int number = 0;
  std::optional<size_t> block_indent;  // Of the key of the literal text that the line may be in.
  for (const auto& line : split(text, '\n')) {
    ++number;
    const size_t indent = line.find_first_not_of(' ');
    if (block_indent && indent > *block_indent) continue;
    const Strings parts = words(line);
    const bool begins_block =
        !parts.empty() && contains({"|", "|-", "|+", ">", ">-", ">+"}, parts.back());
    block_indent = begins_block ? std::optional(line.find_first_not_of("- ")) : std::nullopt;
    const size_t at = line.find(no_break);
    const size_t key_end = line.find_first_of(":#\"'");
    const bool is_beside_colon = key_end != std::string::npos && line[key_end] == ':' &&
                                 (at == key_end + 1 || at + no_break.size() == key_end);
    if (at == std::string::npos || (at != line.find_first_not_of("- ") && !is_beside_colon))
      continue;
    throw InputError(format_text("{}:{}: this line has a no-break space (U+00A0)", file, number),
                     "type a plain space in its place");
  }
}

}  // namespace

const std::string& YamlNode::one_text() const {
  if (kind == Kind::nothing)
    refuse(key + " has no value", "give it one, with quotes around a lone ~");
  if (kind != Kind::text) refuse(key + " takes one value", "put quotes around it");
  return text;
}

Strings YamlNode::texts() const {
  if (kind == Kind::text) return {text};
  Strings found;
  for (const YamlNode& item : children) {
    if (kind != Kind::list || item.kind != Kind::text) {
      item.refuse(key + " takes a value or a list of values",
                  "put quotes around a value that is empty or ~, or holds ': ' or brackets");
    }
    found.push_back(item.text);
  }
  if (kind == Kind::nothing) refuse(key + " has no value", "give it one, or remove the line");
  return found;
}

bool YamlNode::is_switch() const {
  return !is_quoted && (contains(ons, lower(text)) || contains(offs, lower(text)));
}

bool YamlNode::as_switch() const {
  if (contains(ons, lower(text))) return true;
  if (contains(offs, lower(text))) return false;
  refuse(key + " is a switch", "give true or false");
}

YamlNode parse_yaml(std::string_view text, const std::string& file, int deepest) {
  refuse_no_break_spaces(text, file);
  try {
    ProgressCheck::run(text);
    std::vector<YAML::Node> documents = YAML::LoadAll(std::string(text));
    std::erase_if(documents, [](const YAML::Node& document) { return document.IsNull(); });
    if (documents.empty()) return {.place = file + ":1"};
    if (documents.size() > 1) {
      throw InputError(
          format_text("{}:{}: a second document begins", file, documents[1].Mark().line + 1),
          "remove the --- before it");
    }
    return Converter(file, text, deepest).convert(documents[0], documents[0].Mark(), 0);
  } catch (const YAML::Exception& error) {
    throw InputError(
        format_text("{}:{}: {}", file, error.mark.line + 1, error.msg),
        "indent with spaces, and put quotes around a value that holds ': ' or brackets");
  }
}

}  // namespace clusterctl
