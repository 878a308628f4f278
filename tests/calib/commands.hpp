#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "io/text/table_reader.hpp"
#include "tests/cli/process.hpp"

namespace fles::io::test {

using testing::HasSubstr;

/// A test of the real program.
class Commands : public testing::Test {
 protected:
  [[nodiscard]] Outcome attempt(Words words) const {
    words.insert(words.begin(), FLES_PROGRAM);
    return run_process(words, scratch);
  }
  /// Returns what it has printed.
  std::string fles(const Words& words) const {  // NOLINT(modernize-use-nodiscard)
    const Outcome outcome = attempt(words);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.out;
  }
  [[nodiscard]] nlohmann::json json_of(const Words& words) const { return nlohmann::json::parse(fles(words)); }
  [[nodiscard]] static std::vector<double> column_of(const std::filesystem::path& file, const std::string& name) {
    std::vector<double> values;
    for (TableReader table(file, {name}); table.next_row();) values.push_back(table.get_or(0, 0.0));
    return values;
  }

  Scratch scratch;
  std::filesystem::path set = scratch / "set", aligned = scratch / "aligned", out = scratch / "out";
};

}  // namespace fles::io::test
