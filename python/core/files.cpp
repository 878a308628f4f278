#include <variant>

#include "io/input_reader.hpp"
#include "io/result_reader.hpp"
#include "io/setup/menu_file.hpp"
#include "io/setup/setup_file.hpp"
#include "python/core/bindings.hpp"
#include "python/core/losses.hpp"

namespace fles::python {
namespace {

using Path = std::filesystem::path;
using GuardedInput = Guarded<io::InputReader>;
using GuardedResult = Guarded<io::ResultReader>;

template <class Named>
std::vector<std::string> names_of(const std::vector<Named>& all) {
  std::vector<std::string> names(all.size());
  std::ranges::transform(all, names.begin(), &Named::name);
  return names;
}

io::MenuFile read_menu(const std::optional<Path>& path, const std::optional<std::string>& keep) {
  const std::optional<Keep> kept = keep_of(keep);
  return io::read_menu({path, kept});
}

/// Hits that came without times get their events back.
nb::dict hit_columns(Hits hits, const InputEvents& events) {
  if (!events.in_use()) return columns_of(std::move(hits));
  std::vector<std::uint64_t> numbers(hits.size());
  for (std::size_t row = 0; row < hits.size(); ++row) {
    Hit hit = hits[row];
    InputEvents::toggle_cluster_mark(hit, events.index_at(hit.time.ns));
    std::tie(hits.front[row], hits.back[row], numbers[row]) =
        std::tuple(hit.front, hit.back, events.number_at(hit.time.ns));
  }
  nb::dict columns = columns_of(std::move(hits));
  for (const char* const name : {"t_ns", "t_fraction", "dt"}) nb::del(columns[name]);
  columns["event"] = array_of(std::move(numbers));
  return columns;
}

nb::object read_input(GuardedInput& input, std::size_t rows) {
  std::optional<io::InputRows> taken = input.with([&](io::InputReader& reader) { return reader.read(rows); });
  if (!taken) return nb::none();
  std::vector<LossFields> losses(taken->losses.size());
  std::ranges::transform(taken->losses, losses.begin(), fields_of_loss);
  return nb::make_tuple(hit_columns(std::move(taken->hits), taken->events), columns_of(std::move(taken->digis)),
                        losses);
}

nb::object values_of(io::ResultColumn column) {
  const auto convert = []<class Value>(std::vector<Value>& values) -> nb::object {
    if constexpr (std::is_same_v<Value, std::string>) {
      nb::list texts;
      for (const std::string& text : values) texts.append(text_of(text));
      return texts;
    } else {
      return array_of(std::move(values));
    }
  };
  nb::object values = std::visit(convert, column.values);
  if (column.offsets.empty()) return values;
  return nb::make_tuple(values, array_of(std::move(column.offsets)));
}

nb::dict read_result(GuardedResult& result, const std::string& table, const std::vector<std::string>& names,
                     std::size_t first, std::size_t rows) {
  io::ResultRows taken = result.with([&](io::ResultReader& reader) { return reader.read(table, names, first, rows); });
  nb::dict columns;
  for (auto& [name, column] : taken.columns) columns[text_of(name)] = values_of(std::move(column));
  return columns;
}

}  // namespace

std::optional<Keep> keep_of(const std::optional<std::string>& name) {
  const std::optional<Keep> keep = name ? io::keep_named(*name) : std::nullopt;
  if (name && !keep) throw std::invalid_argument("keep is 'all' or 'selected', and not '" + *name + "'");
  return keep;
}

void bind_files(nb::module_& core) {
  using nb::literals::operator""_a;
  nb::class_<Setup>(core, "Setup", "A detector. read_setup() makes one.")
      .def_prop_ro(
          "target",
          [](const Setup& setup) { return setup.has_target ? std::optional(setup.target.position) : std::nullopt; })
      .def_prop_ro("station_z", [](const Setup& setup) {
        std::vector<double> places;
        for (std::size_t s = 0; s < setup.station_count(); ++s)
          places.push_back(s < setup.stations.size() ? setup.stations[s].z : setup.layer_at(s)->z);
        return places;
      });
  core.def("read_setup", &io::read_setup, "path"_a, WithoutGil(), "Read a setup.toml with the files that it names.");

  nb::class_<io::MenuFile>(core, "Menu", "Decays and trigger lines. read_menu() makes one.")
      .def_ro("text", &io::MenuFile::text)
      .def_prop_ro("channels", [](const io::MenuFile& file) { return names_of(file.menu.channels); })
      .def_prop_ro("lines", [](const io::MenuFile& file) { return names_of(file.menu.lines); });
  core.def("read_menu", &read_menu, "path"_a = nb::none(), nb::kw_only(), "keep"_a = nb::none(), WithoutGil(),
           "Read a menu, or without a path the default one.");

  nb::class_<GuardedInput>(core, "InputReader")
      .def("__init__",
           [](GuardedInput* place, const std::vector<Path>& from, const Setup& setup, const Path& mapping,
              const Path& downstream) {
             const nb::gil_scoped_release released;
             new (place) GuardedInput(io::InputFiles{{from.begin(), from.end()}, mapping, downstream}, setup);
           })
      .def("has_digis", [](GuardedInput& input) { return input.with(std::mem_fn(&io::InputReader::has_digis)); })
      .def("losses", [](GuardedInput& input) { return input.with(std::mem_fn(&io::InputReader::losses)); })
      .def("read", &read_input);

  nb::class_<GuardedResult>(core, "ResultReader")
      .def(nb::init<const Path&>())
      .def("tables", [](GuardedResult& result) { return result.with(std::mem_fn(&io::ResultReader::tables)); })
      .def("columns",
           [](GuardedResult& result, const std::string& table) {
             return result.with([&](const io::ResultReader& reader) { return reader.columns(table); });
           })
      .def("read", &read_result);
}

}  // namespace fles::python
