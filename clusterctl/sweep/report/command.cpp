#include "clusterctl/cli/shared_options.hpp"
#include "clusterctl/cli/subcommand.hpp"
#include "clusterctl/cli/values.hpp"
#include "clusterctl/sweep/report/gather.hpp"
#include "clusterctl/sweep/report/output.hpp"
#include "common/os/files.hpp"
#include "common/text/quantities.hpp"

namespace clusterctl {
namespace {

class ReportCommand final : public Subcommand {
public:
  Options options() override {
    return Options{
               {"PLACES", &places_, "", "folders of results, archives, or S3 prefixes"},
               {"--format", &format_, "NAME", "table, csv or json"},
               {"--html", &html_, "FILE", "also write a page with plots"},
               {"--price", &typed_prices_, "[FLEET=]PRICE", "the price of one host for an hour"}} +
           aws_.options();
  }

  void validate() override {
    require_input(!places_.empty(), "nothing was named to report on",
                  "write it like clusterctl report sweep.results");
    require_input(contains({"table", "csv", "json"}, format_),
                  format_text("--format: '{}' is not a format", format_),
                  "give table, csv or json");
    json |= format_ == "json";
    require_writable("--html", html_);
    for (const auto& text : typed_prices_) {
      const size_t equals = text.rfind('=');
      const auto price = parse_price(text.substr(equals + 1));
      require_input(price.has_value(), format_text("--price: '{}' is not a price", text),
                    "write it like 32.77 or p4d.24xlarge=32.77");
      prices_[equals == std::string::npos ? "" : text.substr(0, equals)] = *price;
    }
  }

  Task<int> run() override {
    const Gathered found = co_await gather_runs(places_, aws_.settings());
    for (const auto& warning : found.warnings) show_notice("warning: skipped " + warning);
    const Summaries cells = summarise(found.runs, prices_);
    if (!html_.empty()) write_result(html_, runs_html(cells));
    if (json) {
      Console::results().write(runs_json(cells));
    } else if (format_ == "csv") {
      Console::results().write(runs_csv(cells));
    } else {
      show_runs(cells);
    }
    co_return exit_success;
  }

private:
  Strings places_;
  std::string format_ = "table";
  std::string html_;
  Strings typed_prices_;
  std::map<std::string, double> prices_;
  AwsOptions aws_;
};

}  // namespace

const SubcommandInfo report_command{
    .name = "report",
    .purpose = "Compare the runs of sweeps, or of SageMaker's benchmark archives",
    .example = "report sweep.results --html report.html",
    .make = make_subcommand<ReportCommand>,
    .host_use = HostUse::none};

}  // namespace clusterctl
