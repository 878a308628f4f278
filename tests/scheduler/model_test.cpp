// The model of `fles plan`, against cases that have a closed form.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <fstream>

#include "scheduler/model/measurements.hpp"
#include "scheduler/model/report.hpp"

namespace fles::scheduler::model {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

/// Ten nodes that each take 0.1 s for a slice of 100 collisions and 1 MB. Nothing else takes time, and nothing fails.
Design ideal(double rate_hz) {
  constexpr double kInstant = 1e9;
  return {.costs = {.core_ms = 1, .gpu_ms = 0.2, .hits = 100, .bytes_per_hit = 100},
          .daemons = {{kInstant, 0}, {kInstant, 0}, {kInstant, 0}, {kInstant, 0}, 1e12, 0, 0},
          .beam = {.rate_hz = rate_hz, .fluctuates = false},
          .nodes = {.cpu = 10},
          .cores_per_node = 1,
          .gpus_per_node = 1,
          .network = {2, 2, 1, kInstant, kInstant, kInstant, kInstant},
          .failures = {.mtbf_h = 1e12},
          .slice_collisions = 100,
          .halo_ns = 0,
          .buffer_gb = 0.1,
          .control_ms = 0,
          .commit_ms = 0,
          .seconds = 40};
}

TEST(Model, AddsTheStagesOfASliceThatNeverWaits) {
  Design design = ideal(5000);
  design.network = {2, 2, 1, 1, 4, 2, 1};
  design.control_ms = 1;
  design.commit_ms = 7;
  const Forecast farm = simulate(design);
  EXPECT_NEAR(farm.load, 0.5, 1e-3);
  EXPECT_EQ(farm.loss, 0);
  // Two orders, half a slice at 1 Gbit/s, a whole one at 2, the work, and the commit.
  const double latency_s = 2 * 0.001 + 0.004 + 0.004 + 0.1 + 0.007;
  EXPECT_NEAR(farm.mean_latency_s, latency_s, 1e-3);
  EXPECT_NEAR(farm.source_link_load, 50 * 0.004, 1e-3);
  // Little's law, in whole slices.
  EXPECT_NEAR(farm.source_buffer_gb, std::ceil(50 * latency_s) * 0.0005, 1e-9);
}

TEST(Model, LosesWhatExceedsTheCapacity) {
  const Forecast farm = simulate(ideal(25'000));
  EXPECT_NEAR(farm.load, 1, 0.005);
  EXPECT_NEAR(farm.loss, 0.6, 0.005);
  EXPECT_LE(farm.source_buffer_gb, 0.1);
  EXPECT_FALSE(keeps_up(farm, {}));
}

TEST(Model, ANodeWithOneSlotWaitsForItsLink) {
  Design design = ideal(25'000);
  design.network.node_gbps = 0.16;  // 0.05 s a slice.
  EXPECT_NEAR(simulate(design).load, 1, 0.005);
  design.slots = 1;
  EXPECT_NEAR(simulate(design).load, 0.1 / 0.15, 0.005);
}

TEST(Model, GoesNoFasterThanItsSlowestDaemon) {
  const auto check = [](const auto& slow_down, double slices_per_s, double Forecast::*load) {
    Design design = ideal(8000);
    slow_down(design);
    const Forecast farm = simulate(design);
    EXPECT_NEAR(farm.slices_per_s, slices_per_s, 0.01 * slices_per_s);
    EXPECT_NEAR(farm.*load, 1, 0.01);
    EXPECT_FALSE(keeps_up(farm, {}));
  };
  // Each of the two sources has half a slice. A builder has every other slice, with four messages.
  check([](Design& design) { design.daemons.source = {0.025, 5000}; }, 1 / (0.02 + 0.005), &Forecast::source_load);
  check([](Design& design) { design.daemons.builder = {0.05, 5000}; }, 2 / (0.02 + 0.02), &Forecast::builder_load);
  check([](Design& design) { design.daemons.worker = {0.005, 0}; }, 10 / 0.2, &Forecast::worker_intake_load);
  check([](Design& design) { design.daemons.scheduler_hz = 30; }, 30, &Forecast::scheduler_load);
  check(
      [](Design& design) {
        design.daemons.source_us_per_slice = 5000;
        design.daemons.source_ms_per_s = 250;
      },
      (1 - 2 * 0.25) / (2 * 0.005), &Forecast::scheduler_load);
  check(
      [](Design& design) {
        design.costs.result_bytes = 500;
        design.daemons.store = {0.001, 0};
        design.network.stores = 3;
      },
      3 / 0.05, &Forecast::store_load);
}

TEST(Model, SendsTheHaloWithEachSlice) {
  Design design = ideal(5000);
  design.daemons.source = {0.1, 0};
  design.halo_ns = 0.25 * 0.02e9;
  EXPECT_NEAR(simulate(design).source_load, 50 * 0.005 * 1.25, 1e-3);
}

TEST(Model, GivesEachGpuAWorker) {
  Design design = ideal(50'000);
  design.nodes = {.gpu = 2};
  design.gpus_per_node = 4;
  design.daemons.worker = {0.04, 0};  // 4000 collisions a second, where a GPU does 5000.
  EXPECT_NEAR(simulate(design).collisions_per_s, 8 * 4000, 300);
}

TEST(Layout, HasEnoughDaemonsForTheBeam) {
  Design design = ideal(5000);  // 50 MB and 50 slices a second.
  design.network.sources = design.network.builders = std::nullopt;
  design.daemons = {{0.01, 2000}, {0.02, 1000}, {1, 0}, {1, 30'000}, 1e6};
  const Forecast farm = simulate(design);
  EXPECT_TRUE(keeps_up(farm, {}));
  for (const auto& [load, count] : {std::pair(farm.source_load, farm.layout.sources),
                                    {farm.builder_load, farm.layout.builders},
                                    {farm.store_load, farm.layout.stores}}) {
    EXPECT_LE(load, kPlannedDaemonLoad + 1e-3);
    EXPECT_GT(load * count / (count - 1), kPlannedDaemonLoad);
  }
  design.network.links = 4;
  const Forecast starved = simulate(design);
  EXPECT_EQ(starved.layout.sources, 4);
  EXPECT_FALSE(keeps_up(starved, {}));
}

TEST(Model, BuffersASpillAndWorksItOffInThePause) {
  Design design = ideal(15'000);
  design.beam.spill_s = 4;
  design.beam.pause_s = 4;
  design.buffer_gb = 1;
  const Forecast farm = simulate(design);
  EXPECT_NEAR(farm.load, 0.75, 0.005);
  EXPECT_EQ(farm.loss, 0);
  // 200 slices in excess, and the ten at work; half of each is at one source.
  EXPECT_NEAR(farm.source_buffer_gb, 210 * 0.0005, 0.003);
  EXPECT_NEAR(farm.mean_latency_s, 1 + 0.1, 0.05);
}

TEST(Model, FillsNodesOfBothKindsInAllSubFarms) {
  Design design = ideal(40'000);
  design.nodes = {.cpu = 8, .gpu = 2};
  design.network.sub_farms = 2;
  EXPECT_NEAR(simulate(design).collisions_per_s, 8 * 1000 + 2 * 5000, 200);
  design.beam.rate_hz = 9000;
  EXPECT_EQ(simulate(design).crossing, 0);
}

TEST(Model, WorksAsMuchAsTheNodesAreAvailable) {
  Design design = ideal(12'000);
  design.failures = {.mtbf_h = 12.0 / 3600, .repair_h = 4.0 / 3600, .notice_s = 0};
  design.seconds = 400;
  const Forecast farm = simulate(design);
  EXPECT_NEAR(farm.load, 0.75, 0.05);
  EXPECT_NEAR(static_cast<double>(farm.node_failures), 10 * 400 / 16.0, 40);
  EXPECT_GT(farm.slices_retried, farm.node_failures);
}

TEST(Model, HasTheWaitingTimeOfAQueueWithRandomWork) {
  // One node at 80% load, with slices whose work is exponential: D/M/1. A slice stays 1 / (1 - s) times its own work,
  // where s = exp((s - 1) / 0.8) = 0.6286.
  Design design = ideal(800);
  design.nodes.cpu = 1;
  design.beam.fluctuates = true;
  design.slice_collisions = 2;
  design.seconds = 200;
  EXPECT_NEAR(simulate(design).mean_latency_s, 0.002 / (1 - 0.6286), 0.0003);
}

TEST(Sizing, FindsTheFewestNodes) {
  Design design = ideal(20'000);
  design.nodes = {.gpu = 1};
  design.seconds = 10;
  EXPECT_EQ(size_farm(design, &Nodes::cpu, {.most_load = 0.9}).nodes.cpu, 18);
  design.nodes = {};
  design.network.node_gbps = 0.036;  // 450 collisions a second.
  EXPECT_EQ(size_farm(design, &Nodes::cpu, {}).nodes.cpu, 45);
  design.network.source_gbps = 0.2;
  const Forecast starved = size_farm(design, &Nodes::cpu, {});
  EXPECT_FALSE(keeps_up(starved, {}));
  EXPECT_NEAR(starved.source_link_load, 1, 0.01);
}

TEST(Sizing, TheDefaultFarmTakesTheFullRateFromRawData) {
  const Forecast farm = size_farm({}, &Nodes::cpu, {});
  EXPECT_NEAR(farm.nodes.cpu * 60, 1e7 * Costs{}.core_ms / 1000, 1500);
  EXPECT_GE(farm.load, 0.95);
  EXPECT_EQ(farm.loss, 0);
  EXPECT_TRUE(keeps_up(farm, {}));
}

TEST(Design, IsRefusedOutOfRange) {
  const auto refuses = [](const Design& design, const char* cause) {
    EXPECT_THAT([&] { return simulate(design); }, ThrowsMessage<std::invalid_argument>(HasSubstr(cause)));
  };
  refuses({}, "the nodes");
  refuses(ideal(std::nan("")), "the rate");
  refuses(ideal(1e9), "too much to simulate");
  refuses({.nodes = {.cpu = 1}, .network = {.sources = 263, .links = 262}}, "the sources, which each need a link");
  refuses({.nodes = {.gpu = 30'000}}, "the workers");
  refuses({.nodes = {.cpu = 1}, .slice_collisions = 10}, "shorter than its halo");
}

Measurements measurements_in(const std::string& text) {
  const std::filesystem::path file = testing::TempDir() + "fles-costs-" + std::to_string(::getpid()) + ".json";
  const std::shared_ptr<void> remover(nullptr, [&](void* /*nothing*/) { std::filesystem::remove(file); });
  std::ofstream(file) << text;
  return read_measurements(file);
}

TEST(Measurements, ComeFromABenchmarkOrASummary) {
  const Measurements bench = measurements_in(R"({"format_version": 1, "hits": 900, "collisions": 3, "tables": {
    "cpu_selection": {"rows": [{"work": "tracking"}, {"work": "both", "threads": 4, "collisions_per_s": 2000}]},
    "gpu_selection": {"rows": []}}})");
  EXPECT_EQ(bench.core_ms, 2);
  EXPECT_EQ(bench.gpu_ms, std::nullopt);
  EXPECT_EQ(bench.hits, 300);
  EXPECT_TRUE(bench.core_is_from_hits);
  const Measurements raw = measurements_in(R"({"format_version": 1, "hits": 900, "collisions": 3, "tables": {
    "cpu_selection": {"rows": [{"work": "both", "threads": 4, "collisions_per_s": 2000}]},
    "pipeline": {"rows": [{"backend": "simd", "threads": 4, "work": "fles reco", "collisions_per_s": 1000},
                          {"backend": "cuda", "threads": 4, "work": "fles reco", "collisions_per_s": 5e4},
                          {"backend": "cuda", "threads": 4, "work": "fles farm", "collisions_per_s": 4e4}]},
    "daemons": {"rows": [{"role": "source", "gb_per_s": 0.5, "message_us": 90}]},
    "transport": {"rows": [{"path": "farm, from memory", "gb_per_s": 3}]},
    "scheduler": {"rows": [{"cpu_us_per_slice": 20}, {"cpu_us_per_slice": 50}]}}})");
  EXPECT_EQ(raw.core_ms, 4);
  EXPECT_EQ(raw.gpu_ms, 0.025);
  EXPECT_FALSE(raw.core_is_from_hits);
  EXPECT_THAT(raw.gb_per_s, testing::ElementsAre(0.5, 3, 3, std::nullopt));
  EXPECT_EQ(raw.message_us[kSource], 90);
  EXPECT_EQ(raw.scheduler_hz, 20'000);
  const Measurements summary = measurements_in(
      R"({"tracking_seconds": 3, "selection_seconds": 1, "threads": 2, "events": 1000, "hits": 5e4, "backend": "simd"})");
  EXPECT_EQ(summary.core_ms, 8);
  EXPECT_EQ(summary.hits, 50);
  for (const char* bad : {"", "[]", "{\"tables\": 1}", R"({"tracking_seconds": 1, "events": 0})",
                          R"({"format_version": 1, "hits": 1, "collisions": 1, "tables": {}})"}) {
    EXPECT_THAT([&] { return measurements_in(bad); }, ThrowsMessage<std::runtime_error>(HasSubstr("fles-costs-")));
  }
}

TEST(Report, HasTheSameFiguresAsTextAndJson) {
  const Report report{.design = ideal(5000), .farms = {simulate(ideal(5000))}};
  EXPECT_THAT(to_text(report), testing::ContainsRegex("load_percent +50.0\n"));
  EXPECT_THAT(to_text(report), HasSubstr("1 ms (default"));
  EXPECT_THAT(to_text(report), testing::ContainsRegex("busiest +computing\n"));
  EXPECT_THAT(to_json(report), HasSubstr("The sources share 5000 links"));
  EXPECT_THAT(to_json(report), HasSubstr("\"cpu_nodes\": 10,"));
}

}  // namespace
}  // namespace fles::scheduler::model
