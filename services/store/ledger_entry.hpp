#pragma once

#include <string>

#include "io/results/ledger.hpp"
#include "proto/results.pb.h"

namespace fles::farm {

/// "REASON_WORKER_DIED" gives "worker_died". A value of a later version has no name.
[[nodiscard]] std::string word_of(const std::string& name);

/// The time that it answers for. The first slice begins with its core.
[[nodiscard]] TimeRange span_of(const proto::Slice& slice);
[[nodiscard]] bool has_valid_times(const proto::Slice& slice);

/// Both are for a record with a result or a lost slice.
[[nodiscard]] const proto::Slice& slice_of(const proto::Record& record);
/// Throws FormatError.
[[nodiscard]] io::LedgerEntry entry_of(const proto::Record& record);

}  // namespace fles::farm
