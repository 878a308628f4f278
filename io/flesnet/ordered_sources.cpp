#include "io/flesnet/ordered_sources.hpp"

#include <algorithm>
#include <future>
#include <list>
#include <map>
#include <utility>

#include "io/flesnet/archive_sequence.hpp"
#include "io/flesnet/core_finder.hpp"
#include "io/flesnet/timeslice_order.hpp"

namespace fles::io::flesnet {
namespace {

/// For the timeslices that wait behind a gap. Those of a plain file take only their descriptors.
constexpr std::uint64_t kMostWaitingBytes = std::uint64_t{64} << 20;
constexpr double kLongestLiveWaitSeconds = 1;

/// From the records of one input to its timeslices in order.
class Sorter {
 public:
  explicit Sorter(std::uint64_t most_bytes, std::uint32_t stride = 1) : order_(most_bytes, stride) {}

  /// Null ends the input.
  void add(const Timeslice* record, bool is_microslice, Losses& losses) {
    finished_ = record == nullptr;
    finished_ ? cores_.finish() : cores_.add(*record, is_microslice);
    while (std::optional<Timeslice> timeslice = cores_.take()) order_.add(std::move(*timeslice), losses);
    if (finished_) order_.finish(losses);
  }
  [[nodiscard]] bool finished() const { return finished_; }
  [[nodiscard]] TimesliceOrder& order() { return order_; }

 private:
  CoreFinder cores_;
  TimesliceOrder order_;
  bool finished_ = false;
};

bool are_equal(const Component& one, const Component& other) {
  std::string first;
  std::string second;
  return std::ranges::equal(one.microslices, other.microslices, [&](const Microslice& a, const Microslice& b) {
    return a.descriptor.idx == b.descriptor.idx && a.loaded(first).payload == b.loaded(second).payload;
  });
}

/// Adds the links that `timeslice` lacks. False if the two differ in another.
bool merge_into(Timeslice& timeslice, Timeslice other) {
  const auto link_of = [](const Component& component) {
    return std::pair(component.microslices[0].descriptor.sys_id, component.microslices[0].descriptor.eq_id);
  };
  std::map<std::pair<std::uint8_t, std::uint16_t>, const Component*> known;
  for (const Component& component : timeslice.components) {
    if (!component.microslices.empty()) known.emplace(link_of(component), &component);
  }
  bool agree = true;
  std::erase_if(other.components, [&](const Component& component) {
    const auto twin = component.microslices.empty() ? known.end() : known.find(link_of(component));
    agree &= twin == known.end() || are_equal(*twin->second, component);
    return twin != known.end();
  });
  timeslice.unite(std::move(other));
  return agree;
}

class ArchivesByTime final : public TimesliceSource {
 public:
  explicit ArchivesByTime(const std::vector<std::string>& names) {
    // Most of many inputs are files that follow each other, of which few are open at a time.
    constexpr std::size_t kMostShares = 8;
    for (const std::string& name : names)
      inputs_.push_back({name, {name, findings_}, Sorter(kMostWaitingBytes / std::min(names.size(), kMostShares))});
    of_microslices_ = findings_.of_microslices.value_or(false);
  }

  [[nodiscard]] bool ended() const override { return ended_; }
  [[nodiscard]] bool of_microslices() const override { return of_microslices_; }

 private:
  struct Input {
    std::string name;
    ArchiveSequence records;
    Sorter sorter;
    bool started = false;
    std::optional<Timeslice> head{};
  };

  struct Fetched {
    std::optional<Timeslice> timeslice{};  ///< None at the end.
    Losses losses{};
    std::exception_ptr error{};
  };

  const Timeslice* fetch(Losses& losses) override {
    current_.reset();
    Fetched fetched = ahead_.valid() ? ahead_.get() : fetch_now();
    losses += fetched.losses;
    current_ = std::move(fetched.timeslice);
    ended_ = !current_;
    if (fetched.error) std::rethrow_exception(fetched.error);
    if (!current_) return nullptr;
    if (repays_reading_ahead(*current_)) ahead_ = std::async(std::launch::async, [this] { return fetch_now(); });
    return &*current_;
  }

  /// In a plain file, the descriptors of many components take little memory, but as long to collect as threads take
  /// for their payloads.
  static bool repays_reading_ahead(const Timeslice& timeslice) {
    constexpr std::size_t kLeastComponents = 32;
    if (timeslice.components.size() < kLeastComponents) return false;
    const std::vector<Microslice>& microslices = timeslice.components.front().microslices;
    return !microslices.empty() && microslices.front().file != nullptr;
  }

  Fetched fetch_now() {
    Fetched fetched;
    try {
      fetched.timeslice = merge_next(fetched.losses);
    } catch (...) {
      fetched.error = std::current_exception();
    }
    return fetched;
  }

  std::optional<Timeslice> merge_next(Losses& losses) {
    Input* const first = earliest(losses);
    if (first == nullptr) {
      findings_.throw_damage();
      return std::nullopt;
    }
    Timeslice merged = std::exchange(first->head, std::nullopt).value();
    const TimeRange core = merged.core;
    if (core.begin_ns == core.end_ns) return merged;
    if (core.begin_ns < taken_until_ns_ && merged.has_exact_core) refuse(first->name, last_name_, core);
    for (Input& other : inputs_) {
      if (!other.head || other.head->core.begin_ns != core.begin_ns) continue;
      if (!merge_into(merged, std::exchange(other.head, std::nullopt).value())) refuse(other.name, first->name, core);
    }
    taken_until_ns_ = core.end_ns;
    last_name_ = first->name;
    return merged;
  }

  [[noreturn]] static void refuse(const std::string& one, const std::string& other, TimeRange core) {
    throw FileError(one, "it has other data than " + other + " for the time around " + std::to_string(core.begin_ns) +
                             " ns; give inputs of different runs one at a time");
  }

  /// Null at the end.
  Input* earliest(Losses& losses) {
    Input* best = nullptr;
    const auto consider = [&](Input& input) {
      input.started = true;
      while (!input.head && !(input.head = input.sorter.order().take()) && !input.sorter.finished())
        input.sorter.add(input.records.next(), of_microslices(), losses);
      if (input.head && (best == nullptr || input.head->core.begin_ns < best->head.value().core.begin_ns))
        best = &input;
    };
    inputs_.remove_if([&](Input& input) {
      if (input.started) consider(input);
      return input.started ? !input.head : !input.records.peek();
    });
    // The records of an input stay out of memory until its time is near.
    for (Input* next = nullptr; (next = next_to_start(best)) != nullptr;) consider(*next);
    return best;
  }

  Input* next_to_start(const Input* best) {
    // The first record of a file may have come early by so many.
    constexpr std::uint64_t kEarlySteps = 4;
    Input* next = nullptr;
    for (Input& input : inputs_) {
      if (input.started) continue;
      const RecordStart start = input.records.peek().value();
      if (best != nullptr && start.index > best->head.value().index + kEarlySteps &&
          start.time_ns.value_or(kMaxTimeNs) >= best->head.value().core.end_ns)
        continue;
      if (next == nullptr || start.index < next->records.peek().value().index) next = &input;
    }
    return next;
  }

  ArchiveFindings findings_;
  std::list<Input> inputs_;
  bool of_microslices_;
  std::int64_t taken_until_ns_ = 0;
  std::string last_name_;
  // The thread that reads ahead uses only what stands above these.
  std::optional<Timeslice> current_;
  bool ended_ = false;
  std::future<Fetched> ahead_;  ///< Last, so that it ends first.
};

class PublisherInOrder final : public TimesliceSource {
 public:
  PublisherInOrder(std::unique_ptr<TimesliceSource> publisher, std::uint32_t stride)
      : publisher_(std::move(publisher)), sorter_(kMostWaitingBytes, stride) {}

  [[nodiscard]] bool ended() const override { return ended_; }
  [[nodiscard]] bool of_microslices() const override { return false; }
  [[nodiscard]] bool stop() override { return stopped_ = true; }

 private:
  const Timeslice* fetch(Losses& losses) override {
    TimesliceOrder& order = sorter_.order();
    while (!(current_ = order.take()) && !sorter_.finished()) {
      // Gaps and flags are counted once the timeslices are in order.
      Losses unordered;
      const Timeslice* const record = stopped_ ? nullptr : publisher_->next(unordered);
      losses.messages_undecodable += unordered.messages_undecodable;
      losses.producers_lost += unordered.producers_lost;
      if (record != nullptr || stopped_ || publisher_->ended()) sorter_.add(record, false, losses);
      order.limit_waiting(kLongestLiveWaitSeconds, losses);
      if (record != nullptr || sorter_.finished()) continue;
      // The timeslice that the others wait for cannot come while they are held.
      current_ = order.take(publisher_->is_full());
      return current_ ? &*current_ : nullptr;
    }
    ended_ = !current_;
    return current_ ? &*current_ : nullptr;
  }

  std::unique_ptr<TimesliceSource> publisher_;
  Sorter sorter_;
  std::optional<Timeslice> current_;
  bool stopped_ = false;
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<TimesliceSource> merge_by_time(const std::vector<std::string>& inputs) {
  return std::make_unique<ArchivesByTime>(inputs);
}

std::unique_ptr<TimesliceSource> put_in_order(std::unique_ptr<TimesliceSource> publisher, std::uint32_t stride) {
  return std::make_unique<PublisherInOrder>(std::move(publisher), stride);
}

}  // namespace fles::io::flesnet
