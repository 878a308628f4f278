#pragma once

#include <mutex>
#include <string_view>

#include "services/monitor/history.hpp"
#include "services/monitor/view.hpp"
#include "services/monitor/web_server.hpp"

namespace fles::farm {

/// All that the monitor serves. Any thread may call it.
class Site {
 public:
  void post(const View& view);
  [[nodiscard]] Response get(std::string_view path) const;

 private:
  mutable std::mutex mutex_;
  View view_;
  History history_;
};

}  // namespace fles::farm
