// What must not change the tracks.

#include <algorithm>
#include <cstring>

#include "reco/backends/choice.hpp"
#include "reco/tracking/chain/chain.hpp"
#include "tests/hit_tables.hpp"
#include "tests/reco/backends.hpp"
#include "tests/reco/scenes.hpp"
#include "tests/reco/score.hpp"

namespace fles::test {
namespace {

FLES_SUITE_ON_EVERY_BACKEND(Invariance);

void append(Tracks& all, const Tracks& slice) {
  for (Track track : slice.tracks) {
    track.first_hit += all.hit_ids.size();
    all.tracks.push_back(track);
  }
  all.hit_ids.insert(all.hit_ids.end(), slice.hit_ids.begin(), slice.hit_ids.end());
  all.flagged.insert(all.flagged.end(), slice.flagged.begin(), slice.flagged.end());
  all.windows += slice.windows;
  all.hits += slice.hits;
  all.hits_masked += slice.hits_masked;
}

/// Runs slices of one to three windows, each with no more hits than it must have.
Tracks run_in_slices(Reconstructor& reconstructor, const Hits& hits, sim::Random& random) {
  const WindowGrid grid = reconstructor.windows();
  const auto [first_ns, last_ns] = std::ranges::minmax(hits.time_ns);
  Tracks all;
  Tracks slice;
  for (std::int64_t begin = grid.core(grid.window_at(first_ns)).begin_ns; begin <= last_ns;) {
    const TimeRange core{begin, begin + grid.length_ns * static_cast<std::int64_t>(1 + random.bits() % 3)};
    reconstructor.run(within(hits, grid.with_halo(core)), core, slice);
    append(all, slice);
    begin = core.end_ns;
  }
  return all;
}

TEST_P(Invariance, ThreadsSlicesAndRowOrderChangeNoByte) {
  for (unsigned seed = 1; seed <= 9; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    sim::Random random(seed);
    Setup setup = sim::make_setup({.strips = 4 + static_cast<int>(random.bits() % 7),
                                   .pixels = seed % 3 == 0 ? 2 : 0,
                                   .last_z = random.uniform(60, 140),
                                   .field = random.uniform(-1.5, 1.5)});
    sim::Gun gun = busy_beam(setup, seed, 25, -1000);
    gun.add_noise(500, 2, {{-20, 20}, {-20, 20}}, {-1000, 2000});
    setup.stations[1].masked_areas = {{{-8, -2}, {0, 6}}};
    const Settings settings = with_finder(seed <= 6 ? Finder::kCa : Finder::kCkf,
                                          windows_of(200 + static_cast<std::int64_t>(random.bits() % 600)));
    const Tracks expected = reconstruct(setup, gun.hits(), settings);
    ASSERT_GT(expected.tracks.size(), 1000U);
    ASSERT_GT(expected.windows, 2U);

    Reconstructor reconstructor(setup, settings, resources(1 + static_cast<int>(seed % 4)));
    const Hits mixed = shuffled(gun.hits(), seed);
    EXPECT_TRUE(same_bytes(reconstructor.run(mixed), expected));
    EXPECT_TRUE(same_bytes(run_in_slices(reconstructor, sorted_by_time(mixed), random), expected));
  }
}

TEST_P(Invariance, RowsOfOneNanosecondMayComeInAnyOrder) {
  // Such rows count as ordered, so nothing sorts them first. All pixel hits of a frame are among them.
  const Setup setup = sim::make_setup({.pixels = 3});
  const Hits hits = changed(busy_beam(setup, 7, 4).hits(), [](Hit& hit) { hit.time = {100, 0.5F}; });
  const Tracks expected = reconstruct(setup, hits);
  ASSERT_GT(expected.tracks.size(), 200U);
  EXPECT_TRUE(same_bytes(reconstruct(setup, shuffled(hits, 1)), expected));
}

TEST_P(Invariance, ClustersMayHaveAnyNumbers) {
  const Setup setup = sim::make_setup();
  const Hits hits = busy_beam(setup, 13, 10).hits();
  const Tracks expected = reconstruct(setup, hits);
  ASSERT_GT(expected.tracks.size(), 400U);
  // Each station and side counts from zero, in the lower or in the upper half of the bits.
  for (const int shift : {0, 32, 48}) {
    std::map<std::pair<int, int>, std::map<std::int64_t, std::int64_t>> numbers;
    const Hits renumbered = changed(hits, [&](Hit& hit) {
      for (const int side : {0, 1}) {
        auto& known = numbers[{hit.station, side}];
        std::int64_t& cluster = side == 0 ? hit.front : hit.back;
        cluster = known.try_emplace(cluster, std::ssize(known)).first->second << shift;
      }
    });
    EXPECT_TRUE(same_bytes(reconstruct(setup, renumbered), expected)) << shift;
  }
}

TEST_P(Invariance, TheAutomaticChoiceWritesTheSameBytes) {
  const Setup setup = sim::make_setup();
  const Hits hits = busy_beam(setup, 8, 30).hits();
  // With this many threads, cores work beside a GPU.
  Reconstructor automatic(setup, windows_of(256), {.threads = 16});
  EXPECT_NE(automatic.backend(), Backend::kAuto);
  EXPECT_TRUE(automatic.description().starts_with(name_of(automatic.backend())));
  EXPECT_TRUE(same_bytes(automatic.run(hits), reconstruct(setup, hits, windows_of(256))));
}

/// The tracks of the hits when they come `delay_ns` later, with their times set back again.
std::map<IdList, Track> tracks_after(Reconstructor& reconstructor, const Hits& hits, std::int64_t delay_ns) {
  const Hits late = delayed(hits, delay_ns);
  Tracks tracks = reconstructor.run(late);
  EXPECT_TRUE(lists_are_sound(tracks, late));
  for (Track& track : tracks.tracks) {
    track.first.time_ns -= delay_ns;
    track.last.time_ns -= delay_ns;
  }
  return by_hits(tracks);
}

TEST_P(Invariance, ACollisionHasTheSameTracksAtAnyTime) {
  const Setup setup = sim::make_setup();
  sim::Gun gun(setup, 9, kRealistic, kWideSpectrum);
  gun.collide(150, 0);
  Reconstructor reconstructor(setup, {}, resources());
  const auto expected = tracks_after(reconstructor, gun.hits(), 0);
  ASSERT_GT(expected.size(), 120U);
  for (const std::int64_t ns : {100'000'000L, 1'700'000'000'000'000'000L, -1'700'000'000'000'000'777L}) {
    EXPECT_TRUE(tracks_after(reconstructor, gun.hits(), ns) == expected) << ns;
  }
}

TEST_P(Invariance, ACollisionOnAWindowsBorderLosesNothing) {
  for (const int pixels : {0, 3}) {
    const Setup setup = sim::make_setup({.pixels = pixels});
    // Slow protons take the longest to cross the stations.
    sim::Gun gun(setup, 10, kRealistic, {.min_momentum = 0.4, .mass = 0.938});
    gun.collide(60, 0);
    Reconstructor reconstructor(setup, {}, resources());
    const std::int64_t length = reconstructor.windows().length_ns;
    const auto expected = tracks_after(reconstructor, gun.hits(), length / 2);
    ASSERT_GT(expected.size(), 50U);
    for (const std::int64_t early : {-12, -4, -1, 0, 1, 2, 3, 5, 8, 12, 20, 1250, 2500}) {
      EXPECT_TRUE(tracks_after(reconstructor, gun.hits(), 3 * length - early) == expected) << pixels << ' ' << early;
    }
  }
}

TEST_P(Invariance, ManyBordersInABusyBeamNeitherLoseNorRepeatTracks) {
  const Setup setup = sim::make_setup();
  const sim::Gun gun = busy_beam(setup, 11, 40);
  const Score few(truth_of(gun), reconstruct(setup, gun.hits(), windows_of(1 << 14)));
  const Score many(truth_of(gun), reconstruct(setup, gun.hits(), windows_of(50)));
  EXPECT_GT(few.efficiency, 0.9);
  EXPECT_NEAR(many.efficiency, few.efficiency, 0.003);
  EXPECT_NEAR(many.clone_rate, few.clone_rate, 0.002);
}

/// Fills all memory with one byte when it is allocated, and again on request.
class PoisoningExecutor final : public Executor {
 public:
  /// With `is_apart`, a CPU is steered like a GPU.
  PoisoningExecutor(std::unique_ptr<Executor> inner, unsigned char poison, bool is_apart)
      : inner_(std::move(inner)), poison_(poison), is_apart_(is_apart) {}

  /// What exists now holds constants, and is spared.
  void forget_blocks() { blocks_.clear(); }
  void poison_again() {
    for (const auto& [address, block] : blocks_) poison(address, block);
  }

  [[nodiscard]] bool shares_host_memory() const override { return !is_apart_ && inner_->shares_host_memory(); }
  [[nodiscard]] void* allocate(Memory memory, std::size_t bytes) override {
    void* const address = inner_->allocate(memory, bytes);
    poison(address, blocks_[address] = {memory, bytes});
    return address;
  }
  void release(Memory memory, void* block) noexcept override {
    blocks_.erase(block);
    inner_->release(memory, block);
  }
  void copy(void* to, const void* from, std::size_t bytes) override { inner_->copy(to, from, bytes); }
  void fill(void* device, unsigned char byte, std::size_t bytes) override { inner_->fill(device, byte, bytes); }
  void launch(const Kernel& kernel, const void* stage, const Launch& where) override {
    inner_->launch(kernel, stage, where);
  }
  void sort(const SortKeys& keys, const Launch& where) override { inner_->sort(keys, where); }
  void wait() override { inner_->wait(); }

 private:
  struct Block {
    Memory memory;
    std::size_t bytes;
  };

  void poison(void* address, const Block& block) {
    if (block.memory == Memory::kHost) {
      std::memset(address, poison_, block.bytes);
    } else {
      inner_->fill(address, poison_, block.bytes);
    }
  }

  std::unique_ptr<Executor> inner_;
  unsigned char poison_;
  bool is_apart_;
  std::map<void*, Block> blocks_;
};

void expect_poison_to_change_no_byte(const Resources& resources, Finder finder, bool is_apart) {
  const Setup setup = sim::make_setup({.pixels = 2});
  const Hits hits = sorted_by_time(busy_beam(setup, 12, 20).hits());
  // A small budget leaves less to fill.
  const Settings settings = with_finder(finder, windows_of(512, {.combinations = 1 << 18}));
  const Tracks expected = Reconstructor(setup, settings, {Backend::kScalar, 1}).run(hits);
  ASSERT_GT(expected.tracks.size(), 1000U);

  const Plan plan(setup, settings);
  const SliceRows slice = lay_out_slice(hits, plan.grid, {-kMaxTimeNs, kMaxTimeNs});
  const std::vector<WindowRows>& windows = slice.windows;
  ASSERT_GT(windows.size(), 3U);
  // As floats these are NaN, huge and zero; as indices, none, far out of range and the first.
  for (const unsigned char poison : {0xFF, 0x7F, 0x00}) {
    PoisoningExecutor executor(std::move(choose_backend(plan, resources).slots[0].executor), poison, is_apart);
    Chain chain(plan, executor);
    executor.forget_blocks();
    Tracks tracks;
    chain.run({.hits = &hits}, std::span(windows).first(2), tracks);
    for (const WindowRows& window : std::span(windows).subspan(2)) {
      executor.poison_again();
      Tracks more;
      chain.run({.hits = &hits}, {&window, 1}, more);
      append(tracks, more);
    }
    count_cores(plan, hits, slice, tracks);
    EXPECT_TRUE(same_bytes(tracks, expected)) << name_of(finder) << ' ' << int{poison};
  }
}

TEST_P(Invariance, WhatBuffersHeldBeforeChangesNoByte) {
  for (const Finder finder : {Finder::kCa, Finder::kCkf}) {
    for (const bool is_apart : {false, true}) expect_poison_to_change_no_byte(resources(1), finder, is_apart);
  }
}

TEST_P(Invariance, AGpuTakesFewerWindowsWhereHitsMakeManyCombinations) {
  const Setup setup = sim::make_setup();
  sim::Gun gun(setup, 5, kRealistic, kWideSpectrum);
  gun.collide(5, 256);
  for (int window = 1; window < 13; ++window) gun.collide(800, window * 512 + 256);
  const Hits hits = sorted_by_time(gun.hits());
  const Settings settings = windows_of(512, {.combinations = 1 << 18});
  const Tracks expected = Reconstructor(setup, settings, {Backend::kSimd, 1}).run(hits);
  ASSERT_GT(expected.tracks.size(), 5000U);

  const Plan plan(setup, settings);
  const SliceRows slice = lay_out_slice(hits, plan.grid, {-kMaxTimeNs, kMaxTimeNs});
  PoisoningExecutor executor(std::move(choose_backend(plan, resources(1)).slots[0].executor), 0xFF, true);
  Chain chain(plan, executor);
  const std::size_t before = chain.batch_size(slice.windows, hits.size());
  Tracks tracks;
  chain.run({.hits = &hits}, slice.windows, tracks);
  count_cores(plan, hits, slice, tracks);
  EXPECT_TRUE(same_bytes(tracks, expected));
  EXPECT_LE(chain.batch_size(slice.windows, hits.size()), before / 2 + 1);

  for (int batch = 0; batch < 64; ++batch) {
    chain.clear();
    chain.add({.hits = &hits}, std::span(slice.windows).first(1));
  }
  EXPECT_EQ(chain.batch_size(slice.windows, hits.size()), before) << "it has not recovered";
}

}  // namespace
}  // namespace fles::test
