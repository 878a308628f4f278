#include "scheduler/model/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace fles::scheduler::model {
namespace {

using OrderedJson = nlohmann::ordered_json;

/// The part whose load is the highest.
const char* busiest_part(const Forecast& farm) {
  using Part = std::pair<double, const char*>;
  return std::max({Part{farm.load, "computing"}, Part{farm.source_load, "sources"}, Part{farm.builder_load, "builders"},
                   Part{farm.worker_intake_load, "intake"}, Part{farm.store_load, "stores"},
                   Part{farm.scheduler_load, "scheduler"}, Part{farm.source_link_load, "source link"},
                   Part{farm.builder_link_load, "builder link"}, Part{farm.node_link_load, "node link"}},
                  [](const Part& one, const Part& other) { return one.first < other.first; })
      .second;
}

std::vector<std::string> assumptions_of(const Report& report) {
  const Design& design = report.design;
  const Daemons& daemons = design.daemons;
  const Network& network = design.network;
  const auto rate_of = [&](const char* verb, Role role) {
    const Throughput& daemon = daemons.*kThroughputOfRole.at(role);
    return fmt::format("{} {:.3g} GB/s ({}), and takes {:.3g} µs for a message ({})", verb, daemon.gb_per_s,
                       report.rate_origins.at(role), daemon.message_us, report.message_origins.at(role));
  };
  return {
      fmt::format("A collision on a core: {:.3g} ms ({})", design.costs.core_ms, report.core_origin),
      fmt::format("A collision on a GPU: {:.3g} ms ({})", design.costs.gpu_ms, report.gpu_origin),
      fmt::format("A collision has {:.0f} bytes of input and {:.0f} of stored results", design.costs.bytes(),
                  design.costs.result_bytes),
      rate_of("A source sends", kSource),
      rate_of("A builder passes on", kBuilder),
      rate_of("A worker receives", kWorker),
      rate_of("A store writes", kStore),
      fmt::format("The scheduler handles {:.0f} slices a second ({})", daemons.scheduler_hz, report.scheduler_origin),
      fmt::format("Each source also costs it {:.3g} µs a slice and {:.3g} ms a second", daemons.source_us_per_slice,
                  daemons.source_ms_per_s),
      fmt::format("A CPU node is one worker with {} logical cores, and a GPU node is {} workers with one GPU each",
                  design.cores_per_node, design.gpus_per_node),
      "Nodes compute in proportion to their cores and GPUs, which no run of this size has shown",
      fmt::format("The sources share {} links evenly, and each holds {:g} GB", network.links, design.buffer_gb),
      fmt::format("Links carry {:g} Gbit/s for a source, {:g} for a builder and {:g} for a node", network.source_gbps,
                  network.builder_gbps, network.node_gbps),
      "Sources, builders, stores and the scheduler have cores of their own, which `cores` does not count",
      fmt::format("A node fails every {:g} hours, and nothing else does", design.failures.mtbf_h)};
}

/// The keys are also the table's headings.
OrderedJson figures_of(const Forecast& farm, const Report& report) {
  return {{"keeps_up", keeps_up(farm, report.goal)},
          {"busiest", busiest_part(farm)},
          {"cpu_nodes", farm.nodes.cpu},
          {"cores", farm.nodes.cpu * report.design.cores_per_node},
          {"gpu_nodes", farm.nodes.gpu},
          {"gpus", farm.nodes.gpu * report.design.gpus_per_node},
          {"workers", farm.nodes.cpu + farm.nodes.gpu * report.design.gpus_per_node},
          {"sources", farm.layout.sources},
          {"builders", farm.layout.builders},
          {"stores", farm.layout.stores},
          {"collisions_per_s", farm.collisions_per_s},
          {"load_percent", 100 * farm.load},
          {"loss_percent", 100 * farm.loss},
          {"arrears_percent", 100 * farm.arrears},
          {"mean_latency_s", farm.mean_latency_s},
          {"p99_latency_s", farm.p99_latency_s},
          {"source_buffer_gb", farm.source_buffer_gb},
          {"builder_buffer_gb", farm.builder_buffer_gb},
          {"builder_slots", farm.layout.builder_slots},
          {"source_percent", 100 * farm.source_load},
          {"builder_percent", 100 * farm.builder_load},
          {"intake_percent", 100 * farm.worker_intake_load},
          {"store_percent", 100 * farm.store_load},
          {"scheduler_percent", 100 * farm.scheduler_load},
          {"source_link_percent", 100 * farm.source_link_load},
          {"builder_link_percent", 100 * farm.builder_link_load},
          {"node_link_percent", 100 * farm.node_link_load},
          {"crossing_percent", 100 * farm.crossing},
          {"slice_collisions", farm.layout.slice_collisions},
          {"slice_ns", farm.layout.slice_ns},
          {"slices_per_s", farm.slices_per_s},
          {"slices_retried", farm.slices_retried},
          {"node_failures", farm.node_failures},
          {"beam_seconds", farm.layout.seconds}};
}

std::string text_of(const OrderedJson& value) {
  if (value.is_string()) return value.get<std::string>();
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
  text += "\nAssumptions:\n";
  for (const std::string& assumption : assumptions_of(report)) text += fmt::format("  {}\n", assumption);
  text += '\n';

  std::vector<OrderedJson> columns;
  for (const Forecast& farm : report.farms) columns.push_back(figures_of(farm, report));
  const OrderedJson headings = figures_of({}, report);
  for (const auto& heading : headings.items()) {
    text += fmt::format("  {:<20}", heading.key());
    for (const OrderedJson& column : columns) text += fmt::format(" {:>12}", text_of(column[heading.key()]));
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
                        {"assumptions", assumptions_of(report)},
                        {"farms", farms}};
  return all.dump(2, ' ', false, OrderedJson::error_handler_t::replace) + '\n';
}

}  // namespace fles::scheduler::model
