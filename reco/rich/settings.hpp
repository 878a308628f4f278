#pragma once

namespace fles {

/// The cuts of finding rings and matching them with tracks.
struct RingSettings {};

}  // namespace fles
