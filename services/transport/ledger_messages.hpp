#pragma once

#include <google/protobuf/repeated_field.h>

#include <cstdint>

#include "proto/wire.pb.h"
#include "scheduler/ledger.hpp"
#include "scheduler/policy.hpp"

// The scheduler's types on the wire. What cannot be decoded throws FormatError.
namespace fles::farm {

using SourceList = google::protobuf::RepeatedField<std::uint32_t>;

[[nodiscard]] SourceList list_of(const scheduler::Sources& sources);
[[nodiscard]] scheduler::Sources set_of(const SourceList& sources);

[[nodiscard]] proto::Slice encode(const scheduler::Slice& slice);
[[nodiscard]] proto::Watermark encode(scheduler::Watermark watermark);
[[nodiscard]] proto::Reason encode(scheduler::Reason reason);
[[nodiscard]] proto::Outcome encode(scheduler::Outcome outcome);
/// Without the opening.
[[nodiscard]] proto::Holdings encode(const scheduler::Holdings& holdings);
/// Without the epoch and the version.
[[nodiscard]] proto::Handover encode(const scheduler::Handover& handover);
[[nodiscard]] proto::Announcement encode(const scheduler::Announcement& announcement);
[[nodiscard]] proto::Committed acknowledgement_of(const scheduler::Entry& entry);

[[nodiscard]] scheduler::Watermark decode(const proto::Watermark& watermark);
[[nodiscard]] scheduler::Reason decode(proto::Reason reason);
[[nodiscard]] scheduler::Holdings decode(const proto::Holdings& holdings);
[[nodiscard]] scheduler::Handover decode(const proto::Handover& handover);
[[nodiscard]] scheduler::Announcement decode(const proto::Announcement& message);

}  // namespace fles::farm
