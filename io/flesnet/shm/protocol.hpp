#pragma once

#include <string>
#include <string_view>

#include "io/files/file_error.hpp"

// How flesnet's distributor and its workers talk. A worker registers once. It then gets one work item at a time, and
// the next when it has completed that. The producer reuses a timeslice's memory when all workers have completed it or
// have gone. Of the workers of one group, only one gets each item. Every message starts with an empty frame.
namespace fles::io::flesnet::protocol {

inline constexpr std::string_view kScheme = "shm://";

inline constexpr std::string_view kRegister = "REGISTER ";   ///< Then stride, offset, queue policy, group and a name.
inline constexpr std::string_view kWorkItem = "WORK_ITEM ";  ///< Then its number, and a frame with a WorkItem.
inline constexpr std::string_view kComplete = "COMPLETE ";   ///< Then the item's number.
inline constexpr std::string_view kHeartbeat = "HEARTBEAT";  ///< It needs no answer.
inline constexpr std::string_view kDisconnect = "DISCONNECT";

/// The distributor's abstract Unix socket for "shm://NAME". Throws FileError.
[[nodiscard]] inline std::string socket_of(const std::string& address) {
  constexpr std::size_t kMaxNameBytes = 100;
  const std::string name = address.substr(kScheme.size());
  if (name.empty() || name.size() > kMaxNameBytes)
    throw FileError(address, "expected shm://NAME, with a name of 1 to " + std::to_string(kMaxNameBytes) + " bytes");
  return "ipc://@" + name;
}

}  // namespace fles::io::flesnet::protocol
