#pragma once

#include <string>

#include "io/results/provenance.hpp"
#include "proto/results.pb.h"
#include "services/config/config.hpp"

namespace fles::farm {

/// `setup` is that of the configuration's input. An input that this host cannot read is only named.
[[nodiscard]] proto::Provenance provenance_of(const Config& config, const Setup& setup);

/// Why a run cannot be continued, such as "another setup". Empty if the setup and the input are the same, wherever
/// their files now lie.
[[nodiscard]] std::string difference(const proto::Provenance& earlier, const proto::Provenance& now);

[[nodiscard]] io::Provenance decode(const proto::Provenance& message);

}  // namespace fles::farm
