#pragma once

namespace fles {

/// Everything that changes the tracks. The defaults suit any setup.
struct Settings {};

}  // namespace fles
