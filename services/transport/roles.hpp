#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>

#include "proto/wire.pb.h"

namespace fles::farm {

[[nodiscard]] inline std::string name_of(proto::Role role) {
  switch (role) {
    case proto::ROLE_SOURCE:
      return "source";
    case proto::ROLE_BUILDER:
      return "builder";
    case proto::ROLE_WORKER:
      return "worker";
    case proto::ROLE_STORE:
      return "store";
    default:
      return "observer";
  }
}

[[nodiscard]] inline std::string name_of(proto::Role role, std::uint32_t id) {
  return name_of(role) + " " + std::to_string(id);
}

/// The operator's number, or else the name that was drawn for it.
[[nodiscard]] inline std::string name_of_run(const proto::Opening& opening) {
  return opening.has_number() ? std::to_string(opening.number()) : fmt::format("{:016x}", opening.run());
}

/// Whether others can do the work of one that has failed. The failure of a source or store is that of the run.
[[nodiscard]] inline bool is_replaceable(proto::Role role) {
  return role == proto::ROLE_BUILDER || role == proto::ROLE_WORKER;
}

}  // namespace fles::farm
