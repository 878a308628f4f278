#pragma once

#include <string>

#include "calib/local_fit.hpp"

namespace fles::calib {

/// Appends a record of positions in Millepede-II's binary format for C, with its rows made independent. The labels are
/// label_of() the constants.
void append_millepede(const Record& record, std::string& bytes);

}  // namespace fles::calib
