#include <boost/property_tree/xml_parser.hpp>
#include <sstream>

#include "clusterctl/health/check/check_result.hpp"
#include "common/model/enum_name.hpp"
#include "common/text/printable.hpp"

namespace clusterctl {

// A test case for each host, so that the same ones are there at every run.
std::string check_junit(const CheckResult& result) {
  namespace tree = boost::property_tree;
  tree::ptree document;
  tree::ptree& suite = document.add("testsuites.testsuite", "");
  std::map<std::string, int> counts;
  for (const HostReport& report : result.reports) {
    tree::ptree& test = suite.add("testcase", "");
    test.put("<xmlattr>.classname", "clusterctl.check");
    test.put("<xmlattr>.name", printable(report.name));
    std::string text;
    const Finding* worst = nullptr;
    for (const Finding& finding : report.findings) {
      text +=
          format_text("{} {}: {}\n  fix: {}\n", name_of(finding.severity), printable(finding.check),
                      printable(finding.message), printable(finding.fix));
      if (worst == nullptr || finding.severity > worst->severity) worst = &finding;
    }
    if (worst == nullptr) continue;
    if (result.passes(report)) {
      test.put("system-out", text);
      continue;
    }
    const std::string kind = report.facts ? "failure" : "error";
    ++counts[kind];
    test.put(kind, text).put("<xmlattr>.message", printable(worst->message));
    test.put(kind + ".<xmlattr>.type", printable(worst->check));
  }
  suite.put("<xmlattr>.name", "clusterctl check");
  suite.put("<xmlattr>.tests", result.reports.size());
  suite.put("<xmlattr>.failures", counts["failure"]);
  suite.put("<xmlattr>.errors", counts["error"]);
  std::ostringstream text;
  tree::write_xml(text, document, tree::xml_writer_make_settings<std::string>(' ', 2));
  return text.str();
}

}  // namespace clusterctl
