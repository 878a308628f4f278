#pragma once

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <list>

#include "io/hits/hit_reader.hpp"
#include "io/hits/hit_writer.hpp"
#include "io/setup/setup_file.hpp"
#include "services/config/config.hpp"
#include "tests/io/fixtures.hpp"
#include "tests/services/farm/harness.hpp"

namespace fles::farm::test {

using io::test::contents;
using io::test::kSample;

inline const Arguments kFullFarm{"--sources", "3", "--builders", "2", "--workers", "3"};

inline std::size_t rows_in(const std::filesystem::path& table) { return std::ranges::count(contents(table), '\n') - 1; }

class FarmTest : public testing::Test {
 protected:
  /// The sample's first collision once at each of the times, with ids and clusters of its own.
  [[nodiscard]] Hits collisions_at(const std::vector<std::int64_t>& times) const {
    Hits collision;
    io::HitReader(kSample / "hits.csv.zst", setup).read(collision, 1000);
    Hits hits;
    for (const std::int64_t ns : times) {
      const auto offset = static_cast<std::int64_t>(hits.size()) * 1000;
      for (std::size_t row = 0; row < collision.size(); ++row) {
        Hit hit = collision[row];
        hit.id = hits.size();
        hit.time.ns += ns - collision.time_ns[collision.size() / 2];
        hit.front += offset;
        hit.back += offset;
        hits.push_back(hit);
      }
    }
    return sorted_by_time(hits);
  }

  /// Of one hit each.
  void write_many_windows() const {
    Hit hit = collisions_at({0})[0];
    Hits hits;
    for (hit.id = 0; hit.id < 200'000; ++hit.id, hit.time.ns += window_ns) hits.push_back(hit);
    io::write_hits(hits_file, hits);
  }

  /// So many slices that the run is still going when a test acts on it.
  [[nodiscard]] Arguments endless_farm() const {
    write_many_windows();
    return job("farm", "farm") + kFullFarm + Arguments{"--slice-ns", "1"};
  }

  [[nodiscard]] Arguments job(const std::string& command, const std::string& out) const {
    return {command,       "--setup", setup_file, hits_file,   "--out",
            scratch / out, "--menu",  menu_file,  "--backend", "simd"};
  }

  static void run(const Arguments& arguments) {
    Process process(arguments);
    EXPECT_EQ(process.wait(), 0);
    EXPECT_EQ(process.errors(), "");
  }

  /// What a failing command says.
  [[nodiscard]] std::string error_of(Process& process) const {
    EXPECT_GT(process.wait(), 0);
    return scratch.relative(process.errors());
  }

  [[nodiscard]] std::string error_of(const Arguments& arguments) const {
    Process process(arguments);
    return error_of(process);
  }

  void expect_same_tables(const std::string& first, const std::string& second) const {
    EXPECT_TRUE(io::test::invariant_part(scratch / first) == io::test::invariant_part(scratch / second));
  }

  /// Returns the farm's summary.
  std::string expect_farm_equals_reco(const Arguments& options) const {
    if (!std::filesystem::exists(scratch / "reco")) run(job("reco", "reco"));
    run(job("farm", "farm") + kFullFarm + options);
    expect_same_tables("farm", "reco");
    return contents(scratch / "farm/summary.json");
  }

  /// The example configuration on this test's files and ports.
  [[nodiscard]] Config example_config() const {
    Config config = read_config(FLES_SOURCE_DIR "/config/farm.toml");
    config.input = {kSample / "setup.toml", {kSample / "hits.csv.zst"}};
    config.output.folder = scratch / "farm";
    config.selection.file = menu_file;
    config.scheduler.port = port.number();
    config.monitor.port = 0;
    config.worker.resources.backend = Backend::kSimd;
    return config;
  }

  Process& start(const std::string& daemon, const Config& config, const Arguments& options = {},
                 const std::string& faults = {}) {
    const std::string file = scratch.write(fmt::format("farm-{}.toml", files++), to_toml(config));
    return daemons.emplace_back(Arguments{daemon, "--config", file} + options, faults);
  }

  void start_all(const std::string& daemon, std::uint32_t count, const Config& config) {
    for (std::uint32_t id = 0; id < count; ++id) {
      start(daemon, config, {"--id", std::to_string(id)}).wait_for_output("Waiting for the run");
    }
  }

  void start_members(const Config& config) {
    start_all("worker", config.farm.workers, config);
    start_all("store", config.farm.stores, config);
    start_all("builder", config.farm.builders, config);
    start_all("source", config.farm.sources, config);
  }

  io::test::Scratch scratch;
  std::filesystem::path setup_file = kSample / "setup.toml";
  std::filesystem::path menu_file = io::test::kSampleMenu;
  std::filesystem::path hits_file = scratch / "hits.csv";
  fles::Setup setup = io::read_setup(setup_file);
  std::int64_t window_ns = window_grid(setup).length_ns;
  ReservedPort port;
  int files = 0;
  std::list<Process> daemons;
};

}  // namespace fles::farm::test
