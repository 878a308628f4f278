#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "reco/data/time.hpp"

namespace fles::inspect {

/// What a file is, and facts about it. A damaged one has those of its whole part, and a fault.
class Description {
 public:
  void set_kind(std::string kind) { kind_ = std::move(kind); }
  void add(std::string name, std::string value) { facts_.emplace_back(std::move(name), std::move(value)); }
  void add(std::string name, std::uint64_t count) { add(std::move(name), std::to_string(count)); }
  void add_fault(const std::string& fault);
  void set_name(std::string name) { name_ = std::move(name); }

  [[nodiscard]] bool empty() const { return kind_.empty(); }
  [[nodiscard]] const std::string& kind() const { return kind_; }
  /// The kind and the first fact.
  [[nodiscard]] std::string headline() const;
  /// A line for each fact. Neither it nor a fault has control characters from the file.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] const std::vector<std::string>& faults() const { return faults_; }

 private:
  std::string name_;
  std::string kind_;
  std::vector<std::pair<std::string, std::string>> facts_;
  std::vector<std::string> faults_;
};

[[nodiscard]] std::string text_of(double number);
[[nodiscard]] std::string text_of(Time time);
[[nodiscard]] inline std::string text_of(std::int64_t number) { return std::to_string(number); }
[[nodiscard]] inline std::string text_of(std::uint64_t number) { return std::to_string(number); }

/// The least and the greatest of some values.
template <class Value>
class Extent {
 public:
  void take(Value value) {
    ends_ = ends_ ? std::pair(std::min(ends_->first, value), std::max(ends_->second, value)) : std::pair(value, value);
  }

  /// Adds nothing if there was no value.
  void add_to(Description& description, std::string name) const {
    if (!ends_) return;
    const auto& [low, high] = *ends_;
    description.add(std::move(name), low == high ? text_of(low) : text_of(low) + " to " + text_of(high));
  }

 private:
  std::optional<std::pair<Value, Value>> ends_;
};

/// With commas between them.
[[nodiscard]] std::string listed(const std::vector<std::string>& items);

}  // namespace fles::inspect
