#include <algorithm>

#include "benchmarks/farm_bench.hpp"
#include "benchmarks/peers.hpp"
#include "benchmarks/testbed.hpp"
#include "services/store/provenance.hpp"

namespace fles::bench {
namespace {

constexpr std::uint32_t kBuilders = 16;
constexpr std::int64_t kWindowsAhead = 4096;

/// A source that has a hit in every window.
Peers::OnRead endless_source(WindowGrid grid) {
  return [grid, windows = std::int64_t{0}](Peers::Peer& source, const proto::Read& order) mutable {
    if (windows - kWindowsAhead > grid.window_at(std::max<std::int64_t>(order.cut_until_ns(), 0))) return;
    proto::Message message = source.envelope;
    proto::Announcement& announcement = *message.mutable_announcement();
    announcement.set_since_ns(windows == 0 ? -kMaxTimeNs : grid.core(windows).begin_ns);
    for (std::int64_t count = 0; count < kWindowsAhead; ++count) {
      announcement.add_windows(windows++);
      announcement.add_hits(1);
      announcement.add_lengths(1);
    }
    announcement.set_complete_until_ns(grid.core(windows).begin_ns);
    source.socket.send(message);
  };
}

}  // namespace

Table scheduler_rate(const Input& input, const Recording& recording, const Options& options) {
  Table table{"scheduler",
              "The scheduler's daemon among peers that answer at once",
              {"workers", "slices_per_s", "cpu_us_per_slice"}};
  for (const std::uint32_t workers : {10U, 1000U}) {
    Testbed testbed(input, options);
    // The scheduler notes the input's checksum, but reads no hit.
    testbed.write_hits(recording, 1);
    farm::Config& config = testbed.config;
    config.farm.builders = kBuilders;
    config.farm.workers = workers;
    config.farm.slice_ns = 1;
    const pid_t scheduler = testbed.start_daemon("scheduler").child.pid();
    proto::Hello hello;
    *hello.mutable_input() = farm::inputs_of(config.input, input.setup, farm::Scrutiny::kClose);
    Peers peers(config, options, hello, endless_source(window_grid(input.setup)));
    const auto run_for = [&](double seconds) {
      const std::uint64_t before = peers.slices();
      const Stopwatch watch;
      for (; peers.slices() < before + std::uint64_t{Peers::kWorkerSlots} * workers || watch.seconds() < seconds;
           testbed.check()) {
        peers.take_turns();
      }
      return static_cast<double>(peers.slices() - before);
    };
    run_for(0);
    const double cpu_seconds = cpu_seconds_of(scheduler);
    const Stopwatch watch;
    const double slices = run_for(4 * options.seconds);
    table.rows.push_back(
        {std::int64_t{workers}, slices / watch.seconds(), 1e6 * (cpu_seconds_of(scheduler) - cpu_seconds) / slices});
  }
  return table;
}

}  // namespace fles::bench
