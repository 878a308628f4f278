#include "cli/plan_command.hpp"

#include <CLI/CLI.hpp>
#include <iostream>
#include <memory>

#include "scheduler/model/measurements.hpp"
#include "scheduler/model/report.hpp"
#include "services/config/config.hpp"

namespace fles::cli {
namespace {

namespace model = scheduler::model;

static_assert(model::kMostDaemons == farm::kMaxDaemons, "a plan must be a farm that the daemons can form");

constexpr const char* kAuto = "auto";

struct PlanJob {
  model::Report report;
  std::vector<std::string> files;
  model::Measurements given;
  std::optional<double> hits;
  std::string cpu_nodes;
  std::string gpu_nodes;
  bool json = false;
};

void take_measurements(const model::Measurements& found, const std::string& origin, model::Report& report) {
  const auto take = [&](std::optional<double> measured, double& value, std::string& its_origin,
                        bool is_from_hits = false) {
    if (!measured) return;
    value = *measured;
    its_origin = origin + (is_from_hits ? ", without unpacking and hit finding" : "");
  };
  model::Design& design = report.design;
  design.costs.hits = found.hits;
  take(found.core_ms, design.costs.core_ms, report.core_origin, found.core_is_from_hits);
  take(found.gpu_ms, design.costs.gpu_ms, report.gpu_origin, found.gpu_is_from_hits);
  take(found.scheduler_hz, design.daemons.scheduler_hz, report.scheduler_origin);
  for (std::size_t role = 0; role < model::kRoleNames.size(); ++role) {
    model::Throughput& daemon = design.daemons.*model::kThroughputOfRole.at(role);
    take(found.gb_per_s.at(role), daemon.gb_per_s, report.rate_origins.at(role));
    take(found.message_us.at(role), daemon.message_us, report.message_origins.at(role));
  }
}

void take_costs(const PlanJob& job, model::Report& report) {
  for (const std::string& file : job.files) take_measurements(model::read_measurements(file), "from " + file, report);
  model::Measurements given = job.given;
  given.hits = job.hits.value_or(report.design.costs.hits);
  take_measurements(given, "given", report);
}

model::Forecast plan_farm(const model::Report& report, const std::string& cpu, const std::string& gpu) {
  const auto count = [](const std::string& text) { return text.empty() || text == kAuto ? 0 : std::stoi(text); };
  model::Design design = report.design;
  design.nodes = {count(cpu), count(gpu)};
  if (cpu != kAuto && gpu != kAuto) return model::simulate(design);
  if (cpu == gpu) throw std::invalid_argument("only one of --cpu-nodes and --gpu-nodes can be auto");
  return model::size_farm(design, cpu == kAuto ? &model::Nodes::cpu : &model::Nodes::gpu, report.goal);
}

void run_plan(const PlanJob& job) {
  model::Report report = job.report;
  take_costs(job, report);
  if (job.cpu_nodes.empty() && job.gpu_nodes.empty()) {
    report.farms = {plan_farm(report, kAuto, ""), plan_farm(report, "", kAuto)};
  } else {
    report.farms = {plan_farm(report, job.cpu_nodes, job.gpu_nodes)};
  }
  std::cout << (job.json ? model::to_json(report) : model::to_text(report));
}

std::string check_count(const std::string& text) {
  const bool is_count = !text.empty() && text.size() < 7 && text.find_first_not_of("0123456789") == std::string::npos;
  return is_count || text == kAuto ? "" : "it must be a number of nodes, or auto";
}

}  // namespace

void add_plan_command(CLI::App& program) {
  const auto job = std::make_shared<PlanJob>();
  model::Design& design = job->report.design;
  CLI::App& command = *program.add_subcommand("plan", "Find the size of the farm that a collision rate needs");
  command.add_flag("--json", job->json, "Print JSON instead of a table");
  const char* group = "Beam";
  const auto add = [&](const std::string& name, auto& value, const char* help) {
    return command.add_option(name, value, help)->group(group);
  };
  const auto add_shown = [&](const char* name, auto& value, const char* help) {
    add(name, value, help)->capture_default_str();
  };
  add_shown("--rate", design.beam.rate_hz, "Collisions a second, within a spill");
  add_shown("--spill-s", design.beam.spill_s, "The length of a spill");
  add_shown("--pause-s", design.beam.pause_s, "The time between two spills");

  group = "Costs of a collision";
  add("--costs", job->files, "From `fles bench --json` or a summary.json; may be repeated")->type_name("FILE");
  add("--core-ms", job->given.core_ms, "On one logical core; unset: from --costs, or our measurement");
  add("--gpu-ms", job->given.gpu_ms, "On one GPU with the cores that serve it; unset: likewise");
  add("--hits", job->hits, "Its hits; unset: likewise");
  add_shown("--bytes-per-hit", design.costs.bytes_per_hit, "Of the input: 12 for raw words, 69 for hits");
  add_shown("--result-bytes", design.costs.result_bytes, "What the stores write for it");

  group = "What one daemon can do; unset: from --costs, or our measurement";
  for (std::size_t role = 0; role < model::kRoleNames.size(); ++role) {
    const std::string start = std::string("--") + model::kRoleNames.at(role);
    add(start + "-gb-s", job->given.gb_per_s.at(role), "Gigabytes a second");
    add(start + "-message-us", job->given.message_us.at(role), "Its time for a message");
  }
  add("--scheduler-hz", job->given.scheduler_hz, "Slices a second, with one source");
  add_shown("--scheduler-source-us", design.daemons.source_us_per_slice, "What each source costs it for a slice");
  add_shown("--scheduler-source-ms", design.daemons.source_ms_per_s, "And in each second");

  group = "Nodes";
  add("--cpu-nodes", job->cpu_nodes, "Their number, or auto for as many as needed")
      ->type_name("N|auto")
      ->check(check_count);
  add("--gpu-nodes", job->gpu_nodes, "The same; neither set: one farm of each kind")
      ->type_name("N|auto")
      ->check(check_count);
  add_shown("--cores", design.cores_per_node, "Logical cores of a CPU node");
  add_shown("--gpus", design.gpus_per_node, "Of a GPU node");
  add("--slots", design.slots, "Slices that a worker holds; unset: 3, or 6 with a GPU");
  add_shown("--most-load", job->report.goal.most_load, "The share of their time that auto plans to use");
  add_shown("--most-loss", job->report.goal.most_loss, "The share of the collisions that may be dropped");
  add_shown("--mtbf-h", design.failures.mtbf_h, "A node's mean time between failures");
  add_shown("--repair-h", design.failures.repair_h, "The mean time until it is back");
  add_shown("--notice-s", design.failures.notice_s, "The time until the scheduler gives it up");

  group = "Data flow";
  model::Network& network = design.network;
  add_shown("--links", network.links, "The detector's read-out links; a source needs at least one");
  add("--sources", network.sources, "Their number; unset: enough for the beam");
  add("--builders", network.builders, "The same");
  add("--stores", network.stores, "The same");
  add_shown("--sub-farms", network.sub_farms, "Groups of builders and nodes");
  add_shown("--source-gbps", network.source_gbps, "A source's link, in Gbit/s");
  add_shown("--builder-gbps", network.builder_gbps, "A builder's link");
  add_shown("--node-gbps", network.node_gbps, "A node's link");
  add_shown("--sub-farm-gbps", network.sub_farm_gbps, "A sub-farm's link to the others");
  add_shown("--buffer-gb", design.buffer_gb, "What each source can hold");
  add("--slice-collisions", design.slice_collisions, "In a slice; unset: up to 320 MB");
  add_shown("--halo-ns", design.halo_ns, "The beam that travels with a slice, beyond its core");
  add_shown("--control-ms", design.control_ms, "From an event until the scheduler's orders have arrived");
  add_shown("--commit-ms", design.commit_ms, "From a result until it is on disk");

  group = "Model";
  add("--seconds", design.seconds, "Of beam to measure over; unset: 10, or more for enough slices");
  add_shown("--seed", design.seed, "Of the collisions and failures");
  command.footer("Example:\n  fles plan --rate 1e7\n  fles plan --cpu-nodes 1000 --sub-farms 10");
  command.callback([job] { run_plan(*job); });
}

}  // namespace fles::cli
