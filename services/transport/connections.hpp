#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "services/transport/socket.hpp"

namespace fles::farm {

/// Sockets to the daemons of one role. Orders name the endpoints, so a daemon that has moved is followed.
class Connections {
 public:
  Connections(Socket::Intake intake, Link link) : intake_(intake), link_(std::move(link)) {}

  /// What still waits for the daemon's former endpoint is dropped.
  [[nodiscard]] Socket& to(std::size_t id, const std::string& endpoint) {
    if (const auto known = by_id_.find(id); known != by_id_.end() && known->second.first == endpoint) {
      return known->second.second;
    }
    return by_id_.insert_or_assign(id, std::pair(endpoint, Socket::connect(endpoint, intake_, link_)))
        .first->second.second;
  }

  void list(std::vector<Socket*>& sockets) {
    for (auto& [id, connection] : by_id_) sockets.push_back(&connection.second);
  }

 private:
  Socket::Intake intake_;
  Link link_;
  std::map<std::size_t, std::pair<std::string, Socket>> by_id_;
};

}  // namespace fles::farm
