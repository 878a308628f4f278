#include <gtest/gtest.h>

#include <array>
#include <random>

#include "io/files/file_error.hpp"
#include "tests/fuzz/targets.hpp"

namespace fles::fuzz {
namespace {

constexpr int kMutantsPerTarget = 1500;

void mutate(std::string& bytes, std::mt19937& random) {
  if (bytes.empty()) return;
  const std::size_t at = random() % bytes.size();
  const std::size_t length = 1U << (random() % 4);
  switch (random() % 8) {
    case 0:
      bytes.resize(at);
      break;
    case 1:
      bytes.erase(at, length);
      break;
    case 2:
      bytes.insert(at, bytes.substr(random() % bytes.size(), length * length));
      break;
    case 3:
    case 4:
      bytes.replace(at, length, length, std::array{'\0', '\x7F', '\xFF', '9'}[random() % 4]);
      break;
    default:
      bytes[at] = static_cast<char>(bytes[at] ^ (1U << (random() % 8)));
  }
}

TEST(Fuzz, ReadersTakeOrRefuseEveryMutant) {
  for (const Target& target : make_targets()) {
    for (const std::string& seed : target.seeds) ASSERT_NO_THROW(target.read(seed)) << target.name;
    std::mt19937 random(1);
    int taken = 0;
    for (int mutant = 0; mutant < kMutantsPerTarget; ++mutant) {
      std::string bytes = target.seeds[mutant % target.seeds.size()];
      for (int change = 0; change <= mutant % 3; ++change) mutate(bytes, random);
      try {
        target.read(bytes);
        ++taken;
      } catch (const io::FileError&) {
        // The right answer to most mutants.
      } catch (const std::exception& error) {
        FAIL() << target.name << ", mutant " << mutant << ": " << error.what();
      }
    }
    EXPECT_GT(taken, kMutantsPerTarget / 100) << "too few mutants reach the end of the reader " << target.name;
  }
}

}  // namespace
}  // namespace fles::fuzz
