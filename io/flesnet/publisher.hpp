#pragma once

#include <memory>
#include <string>
#include <vector>

#include "io/flesnet/outlet.hpp"

namespace fles::io::flesnet {

/// Binds a publisher like flesnet's to each "tcp://HOST:PORT". Throws FileError.
[[nodiscard]] std::vector<std::unique_ptr<Outlet>> open_publishers(const std::vector<std::string>& addresses);

}  // namespace fles::io::flesnet
