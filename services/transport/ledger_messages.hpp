#pragma once

#include <google/protobuf/repeated_field.h>

#include <cstdint>

#include "proto/wire.pb.h"
#include "scheduler/ledger.hpp"

// The scheduler's types on the wire. What cannot be decoded throws FormatError.
namespace fles::farm {

using SourceList = google::protobuf::RepeatedField<std::uint32_t>;

[[nodiscard]] SourceList list_of(scheduler::SourceMask sources);
[[nodiscard]] scheduler::SourceMask mask_of(const SourceList& sources);

[[nodiscard]] proto::Slice encode(const scheduler::Slice& slice);
[[nodiscard]] proto::Watermark encode(scheduler::Watermark watermark);
[[nodiscard]] proto::Reason encode(scheduler::Reason reason);
[[nodiscard]] proto::Outcome encode(scheduler::Outcome outcome);
/// Without the opening.
[[nodiscard]] proto::Holdings encode(const scheduler::Holdings& holdings);
[[nodiscard]] proto::Committed acknowledgement_of(const scheduler::Entry& entry);

[[nodiscard]] scheduler::Watermark decode(const proto::Watermark& watermark);
[[nodiscard]] scheduler::Reason decode(proto::Reason reason);
[[nodiscard]] scheduler::Holdings decode(const proto::Holdings& holdings);

}  // namespace fles::farm
