#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "io/results/result_formats.hpp"
#include "io/setup/menu_file.hpp"
#include "reco/reconstructor.hpp"
#include "services/config/access.hpp"
#include "services/runtime/input.hpp"

namespace fles::farm {

/// The most sources, builders, workers or stores of one farm.
inline constexpr std::uint32_t kMaxDaemons = 100'000;

/// One file configures all daemons of a farm. Each member is a table of that file; docs/reference/farm-configuration.md
/// explains the keys.
struct Config {
  InputChoice input;  ///< The tables [input] and [simulation].

  struct Output {
    std::filesystem::path folder;
    io::ResultFormats formats{};  ///< Of the export that ends `fles farm`. The file has no key for it.
  } output;

  struct Farm {
    std::uint32_t sources = 1;
    std::uint32_t builders = 1;
    std::uint32_t workers = 1;  ///< The run waits for this many. More may join.
    std::uint32_t stores = 1;
    std::optional<std::int64_t> slice_ns{};
    std::string interface = "127.0.0.1";
    int timeout_s = 30;
    int give_up_s = 300;
    bool shared_memory = true;
    std::string log_level = "info";
    std::string log_format = "text";
    bool service = false;                       ///< The daemons stay up between runs.
    std::optional<std::uint64_t> run_number{};  ///< The run of a service that this is for. The file has no key for it.
  } farm;

  struct Scheduler {
    std::string host = "127.0.0.1";
    int port = 5550;

    [[nodiscard]] std::string endpoint() const { return "tcp://" + host + ":" + std::to_string(port); }
  } scheduler;

  struct Source {
    static constexpr std::int64_t kLeastBufferMb = 2;  ///< It must hold a microslice.

    std::uint64_t read_ahead_hits = 131072;
    bool live = false;
    std::optional<double> pace{};  ///< Seconds of beam in a second.
    std::uint64_t buffer_mb = 1024;
    std::optional<double> timeout_s{};
    bool in_place = false;  ///< Timeslices stay in flesnet's shared memory until their results are stored.

    [[nodiscard]] std::uint64_t buffer_bytes() const { return buffer_mb * 1'000'000; }
  } source;

  /// The credit that a daemon offers.
  struct Room {
    std::optional<std::uint32_t> slots{};  ///< Unset: the daemon decides.
    std::uint64_t memory_mb = 4096;
    std::string sub_farm{};

    [[nodiscard]] std::uint64_t bytes() const { return memory_mb * 1'000'000; }
  };
  Room builder{};

  struct Worker {
    Room room{};
    Resources resources;
    Settings settings{};  ///< The file has its finder, and in the table [ckf] that finder's limits.
    int per_host = 1;     ///< So many, with consecutive ids, share the cores of a host.
    bool reconstruct = true;
    int slice_timeout_s = 600;
  } worker;

  struct Monitor {
    std::string host = "127.0.0.1";
    int port = 9464;
    int linger_s = 5;
    std::vector<std::string> names{};                  ///< Further names under which browsers and Prometheus know it.
    std::optional<std::filesystem::path> reference{};  ///< A result with which the modules' occupancy is compared.
  } monitor;

  io::MenuChoice selection{};
  Access access{};

  struct Store {
    std::uint64_t file_mb = 4096;         ///< A file is closed at this size.
    std::uint64_t least_free_mb = 10000;  ///< Less free space raises an alert.
  } store{};

  struct Calibration {
    std::string mode = "off";  ///< Or "propose", or "apply".
    int every_s = 600;
    std::uint64_t sample_rows = 7'000'000;
    int threads = 0;

    [[nodiscard]] bool is_on() const { return mode != "off"; }
  } calibration{};
};

/// Paths in the file are relative to the file. Throws FileError.
[[nodiscard]] Config read_config(const std::filesystem::path& path);

/// The text of a file that gives this configuration from any folder.
[[nodiscard]] std::string to_toml(Config config);

/// Whether the sources drop what the farm cannot take, instead of waiting for it.
[[nodiscard]] bool is_live(const Config& config);

/// As all sources of a run must have it.
[[nodiscard]] std::string describe_reading(const Config& config);

/// As all workers of a run must have it.
[[nodiscard]] std::string describe_finder(const Config::Worker& worker);

/// Sets the scheduler's host and port from "HOST:PORT" or "HOST". Throws std::invalid_argument.
void set_address(Config::Scheduler& scheduler, const std::string& address);

/// Throws if a source of hits or digis would be left without a station, or if several would have to agree on the end of
/// an endless input.
void check_source_count(const Config& config, const Setup& setup);

/// The input and the finder's settings of a text from to_toml(). It opens none of the files that it names.
void read_job(std::string_view text, const std::filesystem::path& origin, InputChoice& input, Settings& settings);

}  // namespace fles::farm
