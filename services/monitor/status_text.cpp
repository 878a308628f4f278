#include "services/monitor/status_text.hpp"

#include <fmt/core.h>

#include <cmath>
#include <map>

#include "services/monitor/histogram.hpp"
#include "services/runtime/text.hpp"
#include "services/transport/roles.hpp"

namespace fles::farm {
namespace {

using proto::Status;

/// Three digits and an SI prefix.
std::string brief(double value) {
  if (value < 999.5) return value == std::floor(value) ? fmt::format("{:.0f}", value) : fmt::format("{:.3g}", value);
  std::string_view prefixes = "kMGTPE";
  for (value /= 1000; value >= 999.5 && prefixes.size() > 1; value /= 1000) prefixes.remove_prefix(1);
  return fmt::format("{:.3g} {}", value, prefixes.front());
}

std::string heading_of(const View& view) {
  const Status& status = view.status;
  const auto seconds = static_cast<std::uint64_t>(status.run_seconds());
  std::string name = run_of(status);
  if (status.has_run_number()) name = std::to_string(status.run_number()) + (name.empty() ? "" : " (" + name + ")");
  std::string text = fmt::format("Run {}{}{}, {}:{:02}:{:02}\n", name, name.empty() ? "" : ": ", state_of(status),
                                 seconds / 3600, seconds / 60 % 60, seconds % 60);
  if (const std::string url = page_url(status); !url.empty()) text += "Live page: " + url + "\n";
  for (const std::string& notice : notices_of(view)) text += "! " + notice + "\n";
  return text;
}

std::string totals_text(const Status& status, const History& history) {
  constexpr std::array<std::string_view, History::kNames.size()> kLabels{"Collisions", "Selected", "Tracks", "Hits",
                                                                         "Input bytes"};
  const History::Totals totals = History::totals_of(status);
  const auto rates = history.rates();
  std::string text = fmt::format("{:<14}{:>16}{:>12}\n", "", "total", "a second");
  for (std::size_t i = 0; i < totals.size(); ++i) {
    text += fmt::format("{:<14}{:>16}{:>12}\n", kLabels[i], totals[i], brief(rates[i]));
  }
  return text;
}

std::string slices_of(const Status& status) {
  std::map<std::string_view, std::uint64_t> slices;
  for (const LedgerRow& row : ledger_of(status)) slices[row.outcome] += row.slices;
  std::string text = fmt::format("Slices: {} done, {} dropped, {} failed, {} retried, {} open\n", slices["done"],
                                 slices["dropped"], slices["failed"], status.slices_retried(), status.slices_open());
  const double live = status.times().live_seconds();
  if (const double all = live + status.times().lost_seconds(); all > 0) {
    text += fmt::format("Live time: {:.2f}% of {:.3g} s of beam\n", 100 * live / all, all);
    if (status.times().lost_seconds() > 0 && status.times().rows_offered() > 0)
      text += fmt::format("Live beam: {:.2f}% of the data\n", 100 * live_beam_fraction(status));
  }
  if (entries(status.latency()) > 0) text += fmt::format("Mean latency: {:.3g} s\n", mean(status.latency()));
  return text;
}

std::string links_text(const proto::LinkHealth& health) {
  if (health.links() == 0) return {};
  const proto::LinkHealth::Spread& rates = health.bytes_per_second();
  return fmt::format("Links: {}, {} silent, {} failing; bytes a second from {} to {}, median {}\n", health.links(),
                     health.silent(), health.failing(), brief(rates.least()), brief(rates.most()),
                     brief(rates.median()));
}

std::string resources_of(const Status::Daemon& daemon) {
  if (!daemon.report().has_disk_free_bytes()) return printable(daemon.engine().description());
  return fmt::format("{:.1f} GB free", static_cast<double>(daemon.report().disk_free_bytes()) / 1e9);
}

std::string daemons_of(const Status& status) {
  constexpr std::string_view kRow = "{:<14}{:<10}{:>8}{:>10}{:>10}{:>10}{}\n";
  std::string text =
      fmt::format(kRow, "Daemon", "State", "Slots", "Slices", "Sent, B", "Busy, s", "  Back end or disk");
  for (const Status::Daemon& daemon : status.daemons()) {
    const proto::Report& report = daemon.report();
    const Status::Credit& credit = daemon.credit();
    const std::string resources = resources_of(daemon);
    text += fmt::format(kRow, name_of(report.role(), report.id()), state_of(daemon),
                        daemon.has_credit() ? fmt::format("{}/{}", credit.slots_used(), credit.slots()) : "",
                        report.slices(), brief(static_cast<double>(report.bytes_sent())),
                        fmt::format("{:.1f}", report.busy_seconds()), resources.empty() ? "" : "  " + resources);
  }
  return text;
}

}  // namespace

std::string status_text(const View& view, const History& history) {
  const Status& status = view.status;
  return heading_of(view) + "\n" + totals_text(status, history) + "\n" + slices_of(status) +
         links_text(status.links()) + "\n" + daemons_of(status);
}

std::string page_url(const Status& status) {
  const std::string& url = status.metrics_url();
  return printable(url.substr(0, url.rfind('/') + 1));
}

}  // namespace fles::farm
