#pragma once

#include "io/flesnet/records.hpp"

namespace fles::io::flesnet {

/// Offers timeslices to live consumers, as flesnet does. No call waits longer than a tenth of a second.
/// Failures throw FileError.
class Outlet {
 public:
  Outlet() = default;
  virtual ~Outlet() = default;
  Outlet(const Outlet&) = delete;
  Outlet& operator=(const Outlet&) = delete;

  /// What a consumer names as its input.
  [[nodiscard]] virtual std::string address() const = 0;
  /// Whether a consumer has come.
  [[nodiscard]] virtual bool is_awaited() = 0;
  /// False if a consumer has no room for it yet. Without a consumer, it is dropped.
  [[nodiscard]] virtual bool offer(const Timeslice& timeslice) = 0;
  /// Ends the stream. False while a consumer has not yet taken all of it.
  [[nodiscard]] virtual bool finish() = 0;
};

}  // namespace fles::io::flesnet
