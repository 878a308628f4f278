#include "services/store/result_file.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>

#include "tests/io/fixtures.hpp"
#include "tests/services/store/full_disk.hpp"

namespace fles::farm {
namespace {

using io::test::contents;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;
using Numbers = std::vector<std::uint64_t>;

std::vector<std::string> copies_of(std::span<const proto::Bytes> frames) {
  std::vector<std::string> copies;
  for (const proto::Bytes frame : frames)
    copies.emplace_back(reinterpret_cast<const char*>(frame.data()), frame.size());
  return copies;
}

TEST(Packing, GivesBackFramesOfAnyShape) {
  FramePacker packer;
  FrameUnpacker unpacker;
  for (unsigned seed = 0; seed < 60; ++seed) {
    std::mt19937 random(seed);
    std::vector<std::string> texts(seed % 5);
    proto::Frames frames;
    for (std::string& text : texts) {
      const std::size_t stride = 1 + random() % 40;
      const std::size_t noisy = random() % (stride + 1);
      text.resize(stride * (random() % 3 == 0 ? random() % 3 : random() % 1500));
      for (std::size_t at = 0; at < text.size(); ++at) {
        text[at] = static_cast<char>(at % stride < noisy ? random() : at % stride);
      }
      frames.push_back(proto::bytes_of(text));
    }
    Column<std::byte> packed;
    packer.pack(frames, packed);
    ASSERT_EQ(copies_of(unpacker.unpack(packed)), texts) << seed;
    EXPECT_THROW(static_cast<void>(unpacker.unpack(proto::Bytes(packed).first(random() % (packed.size() - 9)))),
                 proto::FormatError);
  }
}

TEST(Packing, StoresLittleMoreThanTheNoiseOfItsRows) {
  constexpr std::size_t kRows = 2000;
  constexpr std::size_t kStride = 272;
  std::mt19937 random(1);
  std::string rows(kRows * kStride, '\0');
  for (std::size_t at = 0; at < rows.size(); ++at) rows[at] = static_cast<char>(at % 2 == 0 ? random() : at % kStride);
  Column<std::byte> packed;
  FramePacker().pack(std::array{proto::bytes_of(rows)}, packed);
  EXPECT_LT(packed.size(), rows.size() * 0.51);
}

class ResultFileTest : public testing::Test {
 protected:
  static void append(ResultFileWriter& file, std::uint64_t number) {
    proto::Record record;
    record.mutable_result()->mutable_slice()->set_number(number);
    // Whole records that end in zeros must not pass for torn ones.
    const std::string zeros(number, '\0');
    file.append(record, std::array{proto::bytes_of(std::to_string(number)), proto::bytes_of(zeros)});
  }

  /// The sizes of the file before and after each record.
  Numbers write(std::uint64_t records) const {
    ResultFileWriter file(path);
    Numbers sizes{file.size()};
    for (std::uint64_t number = 0; number < records; ++number) {
      append(file, number);
      sizes.push_back(file.size());
    }
    return sizes;
  }

  [[nodiscard]] Numbers read() const {
    Numbers numbers;
    for (ResultFileReader file(path); !file.at_end();) {
      const std::uint64_t number = numbers.emplace_back(file.read().result().slice().number());
      EXPECT_THAT(copies_of(file.frames()), ElementsAre(std::to_string(number), std::string(number, '\0')));
    }
    return numbers;
  }

  [[nodiscard]] std::string error_of_resuming() const {
    return scratch.error_of([&] { return ResultFileWriter(path, [](const proto::Record&) {}).size(); });
  }

  io::test::Scratch scratch;
  std::filesystem::path path = scratch / "store-0.fles";
};

TEST_F(ResultFileTest, GoesOnAfterItsLastWholeRecordWhereverItWasCut) {
  const Numbers sizes = write(2);
  const std::string whole = contents(path);
  for (std::size_t cut = 0; cut <= whole.size(); cut += cut < 60 || cut + 3 > whole.size() ? 1 : 3) {
    // After a loss of power, a file may have its length but not its data.
    scratch.write("store-0.fles", whole.substr(0, cut) + std::string(cut % 2 == 0 ? 0 : 5000, '\0'));
    Numbers expected(std::count_if(sizes.begin() + 1, sizes.end(), [&](auto size) { return size <= cut; }));
    std::iota(expected.begin(), expected.end(), 0);
    ASSERT_EQ(read(), expected) << cut;

    Numbers seen;
    ResultFileWriter file(path, [&](const proto::Record& record) { seen.push_back(record.result().slice().number()); });
    EXPECT_EQ(seen, expected);
    for (std::uint64_t number = seen.size(); number < 2; ++number) append(file, number);
    ASSERT_EQ(contents(path), whole) << cut;
  }
}

TEST_F(ResultFileTest, TakesNoDamageForATornTail) {
  const Numbers sizes = write(3);
  const std::string whole = contents(path);
  const auto expect_refused = [&](const std::string& damaged) {
    scratch.write("store-0.fles", damaged);
    EXPECT_THAT(error_of_resuming(), StartsWith("store-0.fles: "));
    EXPECT_EQ(contents(path), damaged);
  };
  for (std::size_t place = 0; place < whole.size(); ++place) {
    SCOPED_TRACE(place);
    std::string damaged = whole;
    damaged[place] = static_cast<char>(damaged[place] ^ (1 << (place + 2) % 8));
    expect_refused(damaged);
  }
  expect_refused(std::string(whole).replace(sizes[1], sizes[2] - sizes[1], sizes[2] - sizes[1], '\0'));
  expect_refused(std::string(whole).erase(sizes[1], sizes[2] - sizes[1]));
  EXPECT_EQ(error_of_resuming(),
            "store-0.fles: at byte " + std::to_string(sizes[1]) + ", the head of a record is damaged");
}

TEST_F(ResultFileTest, StaysWholeOnAFullDisk) {
  ResultFileWriter file(path);
  append(file, 0);
  const std::string before = contents(path);
  for (const std::uint64_t room : {0, 1, 32, 100}) {
    const test::FullDisk full(before.size() + room);
    EXPECT_THAT(scratch.error_of([&] { append(file, 1); }), StartsWith("store-0.fles: cannot write: "));
    EXPECT_EQ(contents(path), before);
  }
  append(file, 2);
  file.sync();
  EXPECT_THAT(read(), ElementsAre(0, 2));
}

TEST_F(ResultFileTest, ContinuesNoFileThatIsInUseOrNotItsOwn) {
  EXPECT_EQ(error_of_resuming(), "no error");
  {
    const ResultFileWriter first(path);
    EXPECT_THAT(error_of_resuming(), HasSubstr("another farm is writing"));
  }
  scratch.write("store-0.fles", contents(path).replace(8, 1, "\4"));
  EXPECT_THAT(error_of_resuming(), HasSubstr("has version 4"));
  scratch.write("store-0.fles", contents(FLES_SOURCE_DIR "/tests/services/farm/store-v1/store-0.fles"));
  EXPECT_THAT(error_of_resuming(), HasSubstr("version 1 cannot be continued"));
  scratch.write("store-0.fles", "notes");
  EXPECT_THAT(error_of_resuming(), HasSubstr("not a store's file"));
}

}  // namespace
}  // namespace fles::farm
