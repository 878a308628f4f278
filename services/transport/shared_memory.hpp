#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "services/transport/socket.hpp"

// Daemons of one host and user pass on the places of frames instead of their bytes.
//
// A block is an anonymous file in memory, which others open through /proc. So it has no name to leave behind, and is
// gone with the last process that holds it. A reader holds a shared lock on it, which ends with that process at the
// latest. The writer reuses a block only if it gets the lock to itself, and then counts up the block's generation. So a
// message that comes too late is known for what it is.
//
// Frames may also lie in a producer's buffer. A small block, the loan, then stands for their timeslice: the source
// gives that back once it gets the loan's lock to itself. If the source dies, the producer takes the timeslice back at
// once. So whoever has read such frames must ask afterwards whether they were still intact.

namespace fles::farm {

/// False if the source of any of its loans has died.
[[nodiscard]] bool is_intact(const Payload& payload);

/// A daemon's blocks, its own and those of others. One thread uses it, but any may give up a Payload.
class SharedMemory {
 public:
  explicit SharedMemory(bool enabled);

  /// For a request. Peers with the same one can share memory. It is empty if this daemon cannot.
  [[nodiscard]] const std::string& domain() const { return domain_; }

  /// Memory to fill. It must not change once it has been offered.
  [[nodiscard]] std::shared_ptr<std::byte> allocate(std::size_t bytes);

  /// Keeps `owners` for as long as the result lasts, or any peer reads the frames that were offered meanwhile. They
  /// keep a timeslice in the `buffer`, which is mapped from `descriptor`. Null if too many are kept already.
  [[nodiscard]] std::shared_ptr<const void> borrow(proto::Bytes buffer, int descriptor,
                                                   const std::vector<std::shared_ptr<const void>>& owners);

  /// For a peer in `peer_domain`: names in `message` the frames that lie in blocks, and leaves them empty.
  [[nodiscard]] Payload offer(Payload payload, const std::string& peer_domain, proto::Message& message) const;

  /// The reverse. Throws FormatError if the blocks are gone. If they cannot be opened at all, it also says why, and
  /// leaves its domain.
  [[nodiscard]] Payload take(const Received& received);

  /// Call it often. It lets go of the blocks that have not been used for a while.
  void tidy();

 private:
  struct Loan {
    std::shared_ptr<SharedBlock> block{};  ///< Null without a domain.
    std::weak_ptr<const void> in_use{};
    std::vector<std::shared_ptr<const void>> owners{};  ///< Empty: it is free for the next timeslice.
  };

  void end_loans();
  [[nodiscard]] std::shared_ptr<SharedBlock> find(const proto::SharedFrames::Block& described, std::uint32_t process);
  void give_up(const std::string& cause);

  std::string domain_;
  std::map<const std::byte*, std::shared_ptr<SharedBlock>> by_address_;
  std::vector<Loan> loans_;
  int misses_ = 0;  ///< Blocks in a row that were not there.
};

}  // namespace fles::farm
