#include "clusterctl/cloud/ec2/price.hpp"

#include "clusterctl/cloud/ec2/api.hpp"
#include "common/os/self.hpp"
#include "common/text/quantities.hpp"
#include "common/text/timestamp.hpp"

namespace clusterctl {
namespace {

constexpr Duration pricing_limit = 20s;
constexpr const char* pricing_region = "us-east-1";

Task<double> on_demand_price(Variables settings, const LaunchPlan& plan) {
  Json input = {{"ServiceCode", "AmazonEC2"}, {"Filters", Json::array()}};
  for (const auto& [field, value] : Variables{{"instanceType", plan.spec.type},
                                              {"regionCode", plan.fleet.region},
                                              {"operatingSystem", "Linux"},
                                              {"tenancy", "Shared"},
                                              {"preInstalledSw", "NA"},
                                              {"capacitystatus", "Used"},
                                              {"marketoption", "OnDemand"}}) {
    input["Filters"].push_back({{"Type", "TERM_MATCH"}, {"Field", field}, {"Value", value}});
  }
  const Ec2 api(in_region(std::move(settings), pricing_region));
  const Json answer = co_await api.call("get-products", input, RetryPolicy::throttling, "pricing");
  double highest = 0;
  for (const auto& text : answer.value("PriceList", Strings())) {
    const Json product = parse_json(text);
    for (const Json& term : product.value(Json::json_pointer("/terms/OnDemand"), Json::object())) {
      for (const Json& rate : term.value("priceDimensions", Json::object())) {
        highest = std::max(highest, parse_price(text_at(rate, "/pricePerUnit/USD")).value_or(0));
      }
    }
  }
  co_return highest;
}

// The highest of the zones that may be tried.
Task<double> spot_price(Variables settings, const LaunchPlan& plan) {
  const Json input = {{"InstanceTypes", {plan.spec.type}},
                      {"ProductDescriptions", {"Linux/UNIX"}},
                      {"StartTime", timestamp_text(wall_clock_us())}};
  const Ec2 ec2(std::move(settings));
  const Json history = co_await ec2.list("describe-spot-price-history", "SpotPriceHistory", input);
  double highest = 0;
  for (const Json& one : history) {
    if (std::ranges::count(plan.subnets, text_at(one, "/AvailabilityZone"), &Subnet::zone) > 0) {
      highest = std::max(highest, parse_price(text_at(one, "/SpotPrice")).value_or(0));
    }
  }
  co_return highest;
}

}  // namespace

Task<HourlyPrice> look_up_price(Variables aws_settings, const LaunchPlan& plan) {
  if (plan.is_capacity_block) co_return HourlyPrice{.problem = "the capacity block is prepaid"};
  try {
    const auto ask = plan.spec.is_spot ? spot_price : on_demand_price;
    const double dollars = co_await within(pricing_limit, ask(std::move(aws_settings), plan));
    if (dollars > 0) co_return HourlyPrice{dollars};
    co_return HourlyPrice{.problem = "AWS lists none"};
  } catch (const std::exception& error) {
    co_return HourlyPrice{.problem = error.what()};
  }
}

}  // namespace clusterctl
