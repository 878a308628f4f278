#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "services/config/config.hpp"
#include "services/transport/rights.hpp"

namespace fles::farm {

/// Puts questions to the scheduler from outside any run.
class Caller {
 public:
  explicit Caller(const Config& config);

  /// Gets the ticket first if it lacks that. Nothing if no answer comes within a second. Throws if the scheduler turns
  /// the link away, is of another version, or is another user's and would hand out files.
  [[nodiscard]] std::optional<proto::Message> ask(proto::Message question);
  [[nodiscard]] std::uint64_t ticket() const { return ticket_; }

 private:
  void connect();

  std::string endpoint_;
  Link link_;
  RightsCheck rights_;
  std::optional<Socket> socket_;
  std::uint64_t ticket_ = 0;
  std::uint64_t questions_ = 0;
  int unanswered_ = 0;
};

}  // namespace fles::farm
