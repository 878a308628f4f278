#pragma once

namespace fles {

/// The cuts of following tracks through MuCh, TRD and TOF.
struct DownstreamSettings {};

}  // namespace fles
