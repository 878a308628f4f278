#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <utility>

#include "reco/exec/stopwatch.hpp"
#include "services/transport/socket.hpp"

namespace fles::farm {

struct Rights {
  std::string holder;   ///< Such as "the user anna".
  std::string refusal;  ///< Why it may only watch. Empty if it may control the farm.
};

/// Tells who has sent a message over a link, and what they may do.
class RightsCheck {
 public:
  explicit RightsCheck(Link link) : link_(std::move(link)) {}

  /// Nothing if the connection has closed. A closed one may also be taken for another, so what is granted must go back
  /// over the same connection.
  [[nodiscard]] std::optional<Rights> of(const Sender& sender);

 private:
  [[nodiscard]] std::optional<uid_t> user_of(int descriptor);

  Link link_;
  /// The owners of this host's TCP connections, by their own and their peer's address.
  std::map<std::pair<std::string, std::string>, uid_t> owners_;
  Stopwatch age_;
};

}  // namespace fles::farm
