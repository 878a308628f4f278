#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "reco/exec/stopwatch.hpp"

namespace fles::io::flesnet {

/// No call on a live input or an Outlet waits longer.
inline constexpr int kLiveWaitMs = 100;

/// An address such as "tcp://node:5556?hwm=2&idle=10". Failures throw FileError.
class LiveAddress {
 public:
  /// `forms` are the parameters besides `idle`, such as "hwm=COUNT".
  LiveAddress(const std::string& text, const std::vector<std::string>& forms);

  /// Without the parameters.
  [[nodiscard]] const std::string& endpoint() const { return endpoint_; }
  [[nodiscard]] std::optional<std::string> word(const std::string& name) const;
  [[nodiscard]] std::optional<std::int64_t> number(const std::string& name, std::int64_t least,
                                                   std::int64_t most) const;

 private:
  std::string text_;
  std::string endpoint_;
  std::map<std::string, std::string> values_;
};

/// flesnet never says that a run has ended. With the parameter `idle`, so many seconds of silence after data do.
class IdleLimit {
 public:
  explicit IdleLimit(const LiveAddress& address);

  void note_data() { since_data_.emplace(); }
  [[nodiscard]] bool is_reached() const { return seconds_ && since_data_ && since_data_->seconds() >= *seconds_; }

 private:
  std::optional<double> seconds_;
  std::optional<Stopwatch> since_data_;
};

}  // namespace fles::io::flesnet
