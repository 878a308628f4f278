#pragma once

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace fles {

/// Sums the time that each stage takes, over all threads and GPU streams. See Resources::profile.
class Profile {
 public:
  struct Entry {
    std::string name;
    std::uint64_t calls;
    double seconds;
  };

  void add(std::string_view name, double seconds) {
    const std::scoped_lock lock(mutex_);
    auto entry = std::find_if(entries_.begin(), entries_.end(), [&](const Entry& e) { return e.name == name; });
    if (entry == entries_.end()) entry = entries_.insert(entry, {std::string(name), 0, 0});
    ++entry->calls;
    entry->seconds += seconds;
  }

  /// The entries in the order of their first calls. The profile starts again from nothing.
  [[nodiscard]] std::vector<Entry> take() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(entries_, {});
  }

 private:
  std::mutex mutex_;
  std::vector<Entry> entries_;
};

}  // namespace fles
