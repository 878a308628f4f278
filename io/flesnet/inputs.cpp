#include "io/flesnet/inputs.hpp"

#include <algorithm>
#include <deque>
#include <optional>
#include <stdexcept>
#include <utility>

#include "io/files/file_error.hpp"
#include "io/flesnet/archive_sequence.hpp"
#include "io/flesnet/ordered_sources.hpp"
#include "io/flesnet/shm/protocol.hpp"
#include "io/flesnet/shm/receiver.hpp"
#include "io/flesnet/subscriber.hpp"

namespace fles::io::flesnet {
namespace {

constexpr std::string_view kCounter = "%n";
constexpr std::size_t kCounterDigits = 4;
/// A sequence ends where this many numbers in a row have no file.
constexpr int kLongestHole = 1000;

std::string with_number(std::string name, std::uint64_t number) {
  std::string digits = std::to_string(number);
  digits.insert(0, kCounterDigits - std::min(kCounterDigits, digits.size()), '0');
  for (auto at = name.find(kCounter); at != std::string::npos; at = name.find(kCounter)) {
    name.replace(at, kCounter.size(), digits);
  }
  return name;
}

class ArchivesByIndex final : public TimesliceSource {
 public:
  explicit ArchivesByIndex(const std::vector<std::string>& inputs) {
    for (const std::string& input : inputs) sequences_.emplace_back(input, findings_);
  }

  [[nodiscard]] bool ended() const override { return ended_; }
  [[nodiscard]] bool of_microslices() const override { return findings_.of_microslices.value_or(false); }

 private:
  const Timeslice* fetch(Losses& /*losses*/) override {
    while (ArchiveSequence* const sequence = earliest()) {
      if (const Timeslice* const record = sequence->next()) return record;
    }
    ended_ = true;
    findings_.throw_damage();
    return nullptr;
  }

  ArchiveSequence* earliest() {
    ArchiveSequence* best = nullptr;
    std::uint64_t lowest = 0;
    for (ArchiveSequence& sequence : sequences_) {
      const std::optional<RecordStart> start = sequence.peek();
      if (!start || (best != nullptr && start->index >= lowest)) continue;
      best = &sequence;
      lowest = start->index;
    }
    return best;
  }

  ArchiveFindings findings_;
  std::deque<ArchiveSequence> sequences_;
  bool ended_ = false;
};

}  // namespace

bool is_publisher(const std::string& input) {
  return input.starts_with("tcp://") || input.starts_with(protocol::kScheme);
}

bool is_sequence(const std::string& input) {
  std::error_code ignored;
  return input.find(kCounter) != std::string::npos && !std::filesystem::exists(input, ignored);
}

bool is_flesnet_input(const std::string& input) {
  if (is_publisher(input) || is_sequence(input)) return true;
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(input, ignored)) return input.ends_with(".tsa") || input.ends_with(".msa");
  std::string head(kSignature.size(), '\0');
  InputFile::open(input)->read(head);
  return head == kSignature;
}

std::vector<std::filesystem::path> files_of(const std::string& input) {
  if (!is_sequence(input)) return {input};
  std::vector<std::filesystem::path> files;
  for (std::uint64_t number = 0, hole = 0; hole < kLongestHole; ++number, ++hole) {
    std::error_code ignored;
    if (std::string name = with_number(input, number); std::filesystem::exists(name, ignored)) {
      files.emplace_back(std::move(name));
      hole = 0;
    }
  }
  if (files.empty()) throw FileError(input, "the sequence has no file, such as " + with_number(input, 0));
  return files;
}

std::unique_ptr<TimesliceSource> open_timeslices(const std::vector<std::string>& inputs, Order order,
                                                 std::uint32_t stride) {
  if (inputs.empty()) throw std::invalid_argument("there is no archive or publisher to read");
  const auto publisher = std::ranges::find_if(inputs, is_publisher);
  if (publisher == inputs.end())
    return order == Order::kByTime ? merge_by_time(inputs) : std::make_unique<ArchivesByIndex>(inputs);
  if (inputs.size() > 1) throw FileError(*publisher, "a publisher cannot be merged with other inputs");
  // Putting them in order holds up to five, besides those that wait behind a gap.
  constexpr std::size_t kHeldForOrder = 8;
  std::unique_ptr<TimesliceSource> live =
      publisher->starts_with(protocol::kScheme)
          ? attach_to_buffer(*publisher, order == Order::kByTime ? kHeldForOrder : 1)
          : subscribe(*publisher);
  return order == Order::kByTime ? put_in_order(std::move(live), stride) : std::move(live);
}

}  // namespace fles::io::flesnet
