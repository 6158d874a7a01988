#include "common/text/pattern.hpp"

// Not std::regex, which recurses for each character and overflows the stack on a long line.
#include <boost/regex.hpp>

#include "common/text/error.hpp"

namespace clusterctl {
namespace {

boost::regex compile(const std::string& pattern, const std::string& given_as) {
  try {
    return boost::regex(pattern);
  } catch (const boost::regex_error& error) {
    const std::string reason = error.what();
    throw InputError(given_as + ": " + reason.substr(0, reason.find("  The error occurred")),
                     "put a backslash before characters that are meant literally");
  }
}

bool search(const std::string& line, const boost::regex& regex, const std::string& given_as,
            boost::smatch& match) {
  try {
    return boost::regex_search(line, match, regex);
  } catch (const std::runtime_error&) {
    throw InputError(given_as + ": that pattern takes too long to match", "avoid nested repeats");
  }
}

}  // namespace

LineFilter compile_pattern(const std::string& pattern, const std::string& given_as) {
  return [regex = compile(pattern, given_as), given_as](const std::string& line) {
    boost::smatch match;
    return search(line, regex, given_as, match);
  };
}

Extractor compile_extractor(const std::string& pattern, const std::string& given_as) {
  const boost::regex regex = compile(pattern, given_as);
  if (regex.mark_count() == 0) {
    throw InputError(given_as + ": that pattern has no group", "put parentheses around the number");
  }
  return [regex, given_as](const std::string& line) {
    boost::smatch match;
    return search(line, regex, given_as, match) ? match.str(1) : "";
  };
}

}  // namespace clusterctl
