#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "proto/status.pb.h"

namespace fles::farm {

/// The most links, and the most modules, that a status or the metrics name. If there are more, only faulty ones are.
inline constexpr std::size_t kMostNamed = 64;

[[nodiscard]] proto::LinkTable::State state_of(const proto::LinkHealth::Link& link);

/// Joins the reports of all sources, of which several may read one link. Its times are the seconds of any steady clock.
class LinkBoard {
 public:
  static constexpr double kSecondsUntilSilent = 10;
  static constexpr double kSecondsOfFailing = 60;

  /// Throws FormatError, and changes nothing, for a report that is not whole.
  void add(const proto::LinkReport& report, double seconds);
  /// Sets `links`, and once a second `link_table`. The status must have its state.
  void fill(proto::Status& status, double seconds);

 private:
  struct Link {
    std::uint64_t words = 0;
    std::uint64_t words_at_older_mark = 0;
    std::uint64_t words_at_newer_mark = 0;
    std::uint64_t errors = 0;
    std::optional<double> failed_seconds{};
    std::string reason{};
    double age_seconds = 0;  ///< At `reported_seconds`.
    double reported_seconds = 0;

    [[nodiscard]] double age_at(double seconds) const;
  };

  void move_marks(double seconds);
  [[nodiscard]] proto::LinkHealth::Link describe(std::uint32_t id, const Link& link, double seconds) const;
  void sum_up(proto::LinkTable& table, double seconds);

  std::map<std::uint32_t, Link> links_;
  std::uint64_t words_ = 0;
  double last_report_seconds_ = 0;
  /// Rates are measured from the older.
  double older_mark_seconds_ = 0;
  double newer_mark_seconds_ = 0;
  proto::LinkHealth health_;
  std::optional<double> summed_seconds_;
};

/// Leaves the kMostNamed links that have lost the most time.
void keep_worst_links(proto::Times& times);

}  // namespace fles::farm
