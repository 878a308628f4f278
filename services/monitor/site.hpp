#pragma once

#include <mutex>
#include <optional>
#include <string_view>
#include <utility>

#include "services/monitor/history.hpp"
#include "services/monitor/view.hpp"
#include "services/monitor/web_server.hpp"

namespace fles::farm {

/// All that the monitor serves. Any thread may call it.
class Site {
 public:
  explicit Site(std::optional<proto::Occupancy> reference = {}) : occupancy_(std::move(reference)) {}

  void post(const View& view);
  [[nodiscard]] Response get(std::string_view path) const;

 private:
  [[nodiscard]] bool keeps_figures_at(const proto::Status& status) const;

  mutable std::mutex mutex_;
  View view_;
  bool run_has_ended_ = false;
  History history_;
  RecentOccupancy occupancy_;
  proto::LinkTable links_;
};

}  // namespace fles::farm
