// A program that reads a setup, a menu, an input and its result through the installed library.

#include <cstdio>
#include <exception>
#include <io/input_reader.hpp>
#include <io/result_reader.hpp>
#include <io/setup/menu_file.hpp>
#include <io/setup/setup_file.hpp>
#include <reco/selector.hpp>

int main() try {
  const fles::Setup setup = fles::io::read_setup("set/setup.toml");
  const fles::Menu menu = fles::io::read_menu({.file = "out/menu.toml"}).menu;
  fles::Hits hits;
  for (fles::io::InputReader input({{"set"}}, setup); const auto rows = input.read(1000);)
    hits.append(rows->hits, 0, rows->hits.size());
  const fles::Events events = fles::Selector(setup, menu).run(fles::Reconstructor(setup).run(hits));

  const fles::io::ResultRows stored = fles::io::ResultReader("out").read("tracks", {"px", "user_azimuth"});
  std::printf("%zu tracks, and %zu stored ones\n", events.at_vertex.size(), stored.size);
  return stored.size == events.at_vertex.size() && stored.get<float>("px").at(7) == events.at_vertex[7].px ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
