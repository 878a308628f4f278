#include <fmt/core.h>

#include <fstream>

#include "benchmarks/farm_bench.hpp"
#include "benchmarks/peers.hpp"
#include "benchmarks/testbed.hpp"
#include "io/flesnet/mapping.hpp"
#include "services/source/cells.hpp"
#include "services/transport/ledger_messages.hpp"
#include "services/transport/observer.hpp"

namespace fles::bench {
namespace {

// CBM at 10 MHz.
constexpr std::uint32_t kEntrySources = 200;
constexpr std::uint32_t kLinksPerSource = 25;
constexpr std::uint32_t kBuildNodes = 70;
constexpr std::uint32_t kGpuWorkers = 140;
constexpr std::int64_t kBeamTimesliceNs = 128'000'000;
constexpr double kWordsPerNs = 16e9 / 4 / kBeamTimesliceNs;
/// A source announces what it has read of a timeslice in so many steps.
constexpr std::int64_t kStepsPerTimeslice = 4;

/// Each link has a board of its own.
std::string mapping_of_all_links() {
  constexpr std::uint32_t kFirstAddress = 0x1000'0002;
  std::string text = "channel_map = \"2025\"\n";
  for (std::uint32_t link = 0; link < kEntrySources * kLinksPerSource; ++link) {
    text += fmt::format("[[board]]\neq_id = {}\naddress = {}\nside = \"{}\"\nlinks = [0, 1, 2, 3, 4, 5, 6, 7]\n", link,
                        kFirstAddress + (link / 2 << 4U), link % 2 == 0 ? "p" : "n");
  }
  return text;
}

/// What the sources announce as the beam goes on. All have the same.
class EntryNodes {
 public:
  EntryNodes(Peers& peers, WindowGrid grid) : peers_(peers), cells_(grid, std::nullopt) {}

  void announce_until(std::int64_t beam_ns) {
    constexpr std::int64_t kStepNs = kBeamTimesliceNs / kStepsPerTimeslice;
    for (; (steps_ + 1) * kStepNs <= beam_ns; ++steps_) {
      const TimeRange range{steps_ * kStepNs, (steps_ + 1) * kStepNs};
      if (steps_ % kStepsPerTimeslice == 0) cells_.add_timeslice({range.begin_ns, range.begin_ns + kBeamTimesliceNs});
      const proto::Announcement announcement = farm::encode(announcement_of(range));
      for (std::uint32_t id = 0; id < kEntrySources; ++id) {
        proto::Message message = peers_.source(id).envelope;
        *message.mutable_announcement() = announcement;
        peers_.source(id).socket.send(message);
      }
    }
    if (since_report_.seconds() >= 1) report_links(std::exchange(since_report_, {}).seconds());
  }

 private:
  [[nodiscard]] scheduler::Announcement announcement_of(TimeRange range) const {
    const WindowGrid& grid = cells_.grid();
    scheduler::Announcement news{steps_ == 0 ? -kMaxTimeNs : range.begin_ns, range.end_ns};
    news.starts = cells_.starts_of_timeslices(range);
    for (std::int64_t ns = range.begin_ns; ns < range.end_ns; ns = cells_.end_of(ns)) {
      const std::int64_t end_ns = std::min(cells_.end_of(ns), range.end_ns);
      const auto words = static_cast<std::uint64_t>(static_cast<double>(end_ns - ns) * kWordsPerNs / kEntrySources);
      news.counts.push_back({grid.window_at(ns), words + 1, grid.window_at(end_ns - 1) + 1 - grid.window_at(ns)});
    }
    return news;
  }

  void report_links(double seconds) {
    for (std::uint32_t id = 0; id < kEntrySources; ++id) {
      proto::Message message = peers_.source(id).envelope;
      proto::LinkReport& report = *message.mutable_links();
      report.set_seconds(seconds);
      for (std::uint32_t link = id; link < kEntrySources * kLinksPerSource; link += kEntrySources) {
        report.add_links(link);
        report.add_words(static_cast<std::uint64_t>(seconds * 1e9 * kWordsPerNs / kEntrySources / kLinksPerSource));
        report.add_age_seconds(0);
      }
      peers_.source(id).socket.send(message);
    }
  }

  Peers& peers_;
  farm::Cells cells_;
  std::int64_t steps_ = 0;
  Stopwatch since_report_;
};

proto::Hello configure_for_beam(farm::Config& config) {
  proto::Hello hello;
  hello.set_mapping(mapping_of_all_links());
  hello.set_digi_halo_ns(io::flesnet::parse_mapping(hello.mapping(), "the benchmark's mapping").reach_ns());
  hello.set_preferred_hits(std::uint64_t{1} << 30);  // So slices are as large as any worker gets them.
  config.input.mapping = config.input.setup.parent_path() / "mapping.toml";
  std::ofstream(config.input.mapping) << hello.mapping();
  // Only a real source would connect to it.
  config.input.sources.assign(kEntrySources, {{"tcp://127.0.0.1:1"}});
  config.input.from = config.input.sources[0].from;
  config.farm.sources = kEntrySources;
  config.farm.builders = kBuildNodes;
  config.farm.workers = kGpuWorkers;
  config.farm.stores = 4;
  // The peers share one thread, and would be late together.
  config.source.timeout_s = config.farm.timeout_s;
  return hello;
}

}  // namespace

Table scheduler_at_beam(const Input& input, const Options& options) {
  Table table{"beam",
              "The scheduler's daemon with 200 live sources and 5,000 links, at multiples of a 10 MHz beam",
              {"times_the_beam", "slices_per_s", "slices_dropped", "lag_s", "cpu_share"}};
  for (const std::int64_t pace : {1, 3}) {
    Testbed testbed(input, options);
    const proto::Hello hello = configure_for_beam(testbed.config);
    const pid_t scheduler = testbed.start_daemon("scheduler").child.pid();
    std::int64_t cut_ns = 0;
    std::uint64_t orders = 0;
    Peers peers(testbed.config, options, hello, [&](Peers::Peer& /*source*/, const proto::Read& order) {
      ++orders;
      cut_ns = std::max(cut_ns, order.cut_until_ns());
    });
    farm::Observer monitor(testbed.config);
    for (; orders < kEntrySources; testbed.check()) peers.take_turns();

    EntryNodes sources(peers, window_grid(input.setup));
    const double cpu_seconds = cpu_seconds_of(scheduler);
    const Stopwatch watch;
    const auto beam_ns = [&] { return static_cast<std::int64_t>(watch.seconds() * 1e9) * pace; };
    for (; peers.slices() == 0 || watch.seconds() < 10 * options.seconds; testbed.check()) {
      sources.announce_until(beam_ns());
      peers.take_turns(std::chrono::milliseconds(2));
      monitor.update({});
    }
    const double seconds = watch.seconds();
    table.rows.push_back({pace, static_cast<double>(peers.slices()) / seconds,
                          static_cast<std::int64_t>(peers.dropped()),
                          1e-9 * static_cast<double>(beam_ns() - cut_ns) / static_cast<double>(pace),
                          (cpu_seconds_of(scheduler) - cpu_seconds) / seconds});
  }
  return table;
}

}  // namespace fles::bench
