#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>
#include <zmq.hpp>

namespace fles::io::flesnet {

/// The connections to one producer, which need not be there yet. Each can hold one work item, so a consumer that keeps
/// several timeslices registers as several workers of one group. Failures throw FileError.
class WorkerGroup {
 public:
  struct Item {
    std::uint64_t number = 0;
    std::string bytes{};
    std::shared_ptr<const void> lease{};  ///< Its last owner completes the item, and must not run beside receive().
  };

  /// `address` is "shm://NAME", and `registration` the whole first message.
  WorkerGroup(std::string address, std::string registration, std::size_t workers);

  /// Of those that have come, the one with the lowest number. Waits a tenth of a second, unless is_full() or
  /// is_closed().
  [[nodiscard]] std::optional<Item> receive();
  /// Whether no item can come until one is completed.
  [[nodiscard]] bool is_full() const;
  /// Whether the producer has gone. The next one needs a new WorkerGroup.
  [[nodiscard]] bool is_closed() const;
  /// Waits up to a second for is_closed().
  [[nodiscard]] bool closes_soon();

 private:
  class Worker;

  void wait();
  void read_messages();

  std::string address_;
  std::string registration_;
  zmq::context_t context_;
  std::vector<std::shared_ptr<Worker>> workers_;
  std::vector<Item> arrived_;
  bool is_registered_ = false;
};

}  // namespace fles::io::flesnet
