#include "qa/json.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "qa/table.hpp"

namespace fles::qa {
namespace {

// It writes NaN as null.
using OrderedJson = nlohmann::ordered_json;

OrderedJson details_of(const Figure& figure) {
  OrderedJson details{{"value", figure.estimate.value}, {"low", figure.estimate.low}, {"high", figure.estimate.high}};
  if (figure.part) details["count"] = *figure.part;
  details["of"] = figure.whole;
  details["denominator"] = figure.denominator;
  return details;
}

void add_figures(const Section& section, OrderedJson& values, OrderedJson& details) {
  for (const Figure& figure : section.figures) {
    if (figure.quantity == Quantity::kCount) {
      values[figure.key] = static_cast<std::uint64_t>(figure.estimate.value);
      continue;
    }
    values[figure.key] = rounded(figure);
    if (figure.quantity == Quantity::kFactor) values[figure.key + "_limit"] = figure.lower_limit;
    details[figure.key] = details_of(figure);
  }
}

}  // namespace

std::string to_json(const Report& report) {
  OrderedJson json{{"format_version", kJsonFormatVersion}};
  OrderedJson details = OrderedJson::object();
  OrderedJson decays = OrderedJson::object();
  OrderedJson lines = OrderedJson::object();
  OrderedJson species = OrderedJson::object();
  OrderedJson losses = OrderedJson::object();
  if (!report.verdict.empty()) json["verdict"] = report.verdict;
  for (const Section& section : report.sections) {
    if (section.kind == Section::Kind::kGeneral) {
      add_figures(section, json, details);
      continue;
    }
    OrderedJson own = OrderedJson::object();
    OrderedJson own_details = OrderedJson::object();
    add_figures(section, own, own_details);
    if (!section.reference_name.empty() && !json.contains(section.reference_name)) json[section.reference_name] = own;
    if (section.kind == Section::Kind::kLine) own["before_prescale"] = section.before_prescale;
    own["details"] = own_details;
    (section.kind == Section::Kind::kLine     ? lines
     : section.kind == Section::Kind::kDecay  ? decays
     : section.kind == Section::Kind::kLosses ? losses
                                              : species)[section.name] = own;
  }
  json["details"] = details;
  json["decays"] = decays;
  json["lines"] = lines;
  if (!species.empty()) json["species"] = species;
  if (!losses.empty()) json["losses"] = losses;
  json["notes"] = report.notes;
  return json.dump(1) + '\n';
}

}  // namespace fles::qa
