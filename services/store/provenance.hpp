#pragma once

#include <string>

#include "io/results/provenance.hpp"
#include "proto/results.pb.h"
#include "services/config/config.hpp"

namespace fles::farm {

/// How sure a run must be to notice that a file has changed. Only a farm reads an input more than once.
enum class Scrutiny { kSample, kClose };

/// It has only the inputs. One that this host cannot read is only named.
[[nodiscard]] proto::Provenance inputs_of(const InputChoice& input, const Setup& setup, Scrutiny scrutiny);

/// `setup` is that of the configuration's input.
[[nodiscard]] proto::Provenance provenance_of(const Config& config, const Setup& setup,
                                              Scrutiny scrutiny = Scrutiny::kClose);

/// As difference(), but of the inputs alone.
[[nodiscard]] std::string difference_of_inputs(const proto::Provenance& earlier, const proto::Provenance& now);

/// The same for one of several sources, which has only some of the inputs.
[[nodiscard]] std::string difference_of_share(const proto::Provenance& earlier, const proto::Provenance& share);
/// Adds what such a source has seen of inputs that `whole` only names.
void add_share(const proto::Provenance& share, proto::Provenance& whole);

/// Why a run cannot be continued, such as "another setup". Empty if the setup and the input are the same, wherever
/// their files now lie.
[[nodiscard]] std::string difference(const proto::Provenance& earlier, const proto::Provenance& now);

[[nodiscard]] io::Provenance decode(const proto::Provenance& message);

/// Adds those that the record carries, if any.
void note_conditions(const proto::Record& record, io::Provenance& provenance);

/// As a provenance has it.
[[nodiscard]] std::uint64_t checksum_of_input(const std::string& name);

}  // namespace fles::farm
