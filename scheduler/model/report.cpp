#include "scheduler/model/report.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace fles::scheduler::model {
namespace {

using OrderedJson = nlohmann::ordered_json;

/// The keys are also the table's headings.
OrderedJson figures_of(const Forecast& farm, const Report& report) {
  return {{"keeps_up", keeps_up(farm, report.goal)},
          {"cpu_nodes", farm.nodes.cpu},
          {"cores", farm.nodes.cpu * report.design.cores_per_node},
          {"gpu_nodes", farm.nodes.gpu},
          {"gpus", farm.nodes.gpu * report.design.gpus_per_node},
          {"builders", farm.builders},
          {"collisions_per_s", farm.collisions_per_s},
          {"load_percent", 100 * farm.load},
          {"loss_percent", 100 * farm.loss},
          {"arrears_percent", 100 * farm.arrears},
          {"mean_latency_s", farm.mean_latency_s},
          {"p99_latency_s", farm.p99_latency_s},
          {"source_buffer_gb", farm.source_buffer_gb},
          {"builder_buffer_gb", farm.builder_buffer_gb},
          {"source_link_percent", 100 * farm.source_link_load},
          {"builder_link_percent", 100 * farm.builder_link_load},
          {"node_link_percent", 100 * farm.node_link_load},
          {"crossing_percent", 100 * farm.crossing},
          {"slice_collisions", farm.slice_collisions},
          {"slices_per_s", farm.slices_per_s},
          {"slices_retried", farm.slices_retried},
          {"node_failures", farm.node_failures},
          {"beam_seconds", farm.seconds}};
}

std::string text_of(const OrderedJson& value) {
  if (value.is_boolean()) return value.get<bool>() ? "yes" : "no";
  const double number = value.get<double>();
  if (value.is_number_integer() || number >= 1000) return fmt::format("{:.0f}", number);
  return number >= 1 ? fmt::format("{:.1f}", number) : fmt::format("{:.3f}", number);
}

}  // namespace

std::string to_text(const Report& report) {
  const Design& design = report.design;
  const Beam& beam = design.beam;
  std::string text = fmt::format("Beam: {:g} collisions a second", beam.rate_hz);
  if (beam.pause_s > 0) text += fmt::format(" for {:g} s of every {:g}", beam.spill_s, beam.period_s());
  text += fmt::format(", with {:.0f} hits each: {:.1f} GB/s\n", design.costs.hits,
                      1e-9 * beam.rate_hz * design.costs.bytes());
  text += fmt::format("A collision on a core: {:.3g} ms ({})\n", design.costs.core_ms, report.core_origin);
  text += fmt::format("A collision on a GPU: {:.3g} ms ({})\n\n", design.costs.gpu_ms, report.gpu_origin);

  std::vector<OrderedJson> columns;
  for (const Forecast& farm : report.farms) columns.push_back(figures_of(farm, report));
  const OrderedJson headings = figures_of({}, report);
  for (const auto& heading : headings.items()) {
    text += fmt::format("  {:<20}", heading.key());
    for (const OrderedJson& column : columns) text += fmt::format(" {:>11}", text_of(column[heading.key()]));
    text += '\n';
  }
  return text;
}

std::string to_json(const Report& report) {
  const Design& design = report.design;
  OrderedJson farms = OrderedJson::array();
  for (const Forecast& farm : report.farms) farms.push_back(figures_of(farm, report));
  const OrderedJson all{{"format_version", kPlanFormatVersion},
                        {"rate_hz", design.beam.rate_hz},
                        {"mean_rate_hz", design.beam.mean_rate_hz()},
                        {"hits_per_collision", design.costs.hits},
                        {"core_ms", design.costs.core_ms},
                        {"core_ms_origin", report.core_origin},
                        {"gpu_ms", design.costs.gpu_ms},
                        {"gpu_ms_origin", report.gpu_origin},
                        {"farms", farms}};
  return all.dump(2, ' ', false, OrderedJson::error_handler_t::replace) + '\n';
}

}  // namespace fles::scheduler::model
